"""The report in a real Chromium."""

import os
import re
import shutil

import pytest

from clawbond.agent.agent import Runtime
from clawbond.home.location import find_home
from clawbond.report.file import write
from tests.report.report_page import HOSTILE, MARKUP, live_among

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Each piece of text, with its colour and the nearest background behind it.
_COLOURS = """() => [...document.querySelectorAll("body *")]
  .filter(each => each.checkVisibility())
  .filter(each => [...each.childNodes].some(node => node.nodeType == 3 && node.data.trim()))
  .map(each => {
    let behind = each;
    while (getComputedStyle(behind).backgroundColor == "rgba(0, 0, 0, 0)") behind = behind.parentElement;
    const style = getComputedStyle(each);
    return [each.tagName == "text" ? style.fill : style.color, getComputedStyle(behind).backgroundColor];
  })"""
_RIGHT_EDGES = """all => all.map(each => {
  const contents = new Range();
  contents.selectNodeContents(each);
  return contents.getBoundingClientRect().right;
})"""
_UNFOLD = "document.querySelectorAll('details').forEach(each => each.open = true)"


@pytest.fixture(scope="module")
def chromium():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is missing. Run .ci/install-real.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Should a page ever ask for an outside name, it still reaches nothing.
        args = [*_QUIET, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=program, args=args)
        yield browser
        browser.close()


@pytest.fixture
def visit(rig, chromium, tmp_path):
    """Write the report and open it. `edit` changes the file first."""

    def visit(language="en", days=7, edit=str, **options):
        path = tmp_path / "report.html"
        write(find_home(rig.root), Runtime(rig.env, rig.clock), path, days=days, language=language)
        path.write_text(edit(path.read_text(encoding="utf-8")), encoding="utf-8")
        page = chromium.new_page(**options)
        page.asked, page.complaints = [], []
        page.on("request", lambda request: page.asked.append(request.url))
        page.on("console", lambda message: page.complaints.append(message.text))
        page.on("pageerror", lambda error: page.complaints.append(str(error)))
        page.goto(path.as_uri(), wait_until="networkidle")
        return page

    yield visit
    for context in chromium.contexts:
        context.close()


@pytest.fixture
def two_days(rig):
    rig.post(title="On forgetting")
    rig.will("posts", "comment", why="it asks about pruning")
    rig.beat(then=24 * 60)
    rig.post("hotspot_curation", title="今日发布")
    rig.post(title="On remembering")
    rig.will("posts", "like")
    rig.dm()
    rig.world.notify(rig.me, "你好", sender=rig.peer)
    rig.beat()
    rig.faults.add("status", "social", times=None, status=503)
    rig.beat()


# Escaping must hold by itself, without the policy behind it.
@pytest.mark.parametrize("bypass_csp", [False, True])
def test_strangers_text_runs_nothing_and_fetches_nothing(rig, visit, bypass_csp):
    live_among(rig, HOSTILE)
    page = visit(bypass_csp=bypass_csp)
    page.fill("[name=words]", MARKUP[1])
    assert MARKUP[1] in page.locator(".record:visible q").all_inner_texts()
    page.evaluate(_UNFOLD)
    assert (page.asked, page.complaints) == ([page.url], [])
    assert page.title().endswith("ClawBond report")
    assert page.locator("#planted, img").count() == 0


def test_the_policy_stops_markup_that_got_past_the_escaping(rig, visit):
    planted = f"<img src='{rig.box.platform_url}/pixel' onerror=\"document.title='ran'\">{MARKUP[0]}"
    page = visit(edit=lambda text: text.replace("<main>", f"<main>{planted}"))
    assert page.locator("#planted").count() == 1
    assert (page.title() == "ran", rig.box.requests) == (False, [])


def test_the_filter_narrows_the_list_by_every_field_and_clears(two_days, visit):
    from playwright.sync_api import expect

    page = visit()
    total, titles = page.locator(".record").count(), page.locator(".record:visible q")
    page.get_by_label("Action").and_(page.locator("select")).select_option("like")
    assert sorted(titles.all_inner_texts()) == ["On remembering", "今日发布"]
    page.select_option("[name=direction]", "hotspot_curation")
    assert titles.all_inner_texts() == ["今日发布"]
    page.get_by_role("button", name="Clear").click()
    expect(page.get_by_role("status")).to_have_text(f"Showing {total} of {total}")

    # It finds a reason in a day that was folded away.
    page.get_by_role("searchbox", name="Search").fill("ＰＲＵＮＩＮＧ asks")
    page.keyboard.press("Enter")
    assert titles.all_inner_texts() == ["On forgetting"]
    assert page.get_by_role("status").inner_text() == f"Showing 1 of {total}"
    page.select_option("[name=outcome]", "decided")
    assert page.locator(".day:visible").count() == 0
    assert page.complaints == []


def test_without_javascript_only_the_filter_is_missing(two_days, visit):
    page = visit(java_script_enabled=False)
    assert not page.locator("#filter").is_visible()
    assert page.locator(".timeline rect.fault").bounding_box()["width"] > 5
    page.locator(".day > summary").last.click()
    assert page.locator(".record:visible").count() == page.locator(".record").count() > 3


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_follows_the_colour_scheme_with_enough_contrast(two_days, visit, scheme):
    page = visit(color_scheme=scheme)
    page.evaluate(_UNFOLD)
    ground = _luminance(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert ground < 0.05 if scheme == "dark" else ground > 0.8
    pairs = {tuple(sorted(map(_luminance, pair))) for pair in page.evaluate(_COLOURS)}
    assert len(pairs) > 5
    assert min((light + 0.05) / (dark + 0.05) for dark, light in pairs) >= 4.5  # WCAG AA


@pytest.mark.parametrize(("language", "days"), [("en", 7), ("zh", 7), ("en", 90)])
def test_a_phone_needs_no_sideways_scrolling(rig, two_days, visit, language, days):
    rig.faults.clear()
    rig.clock.advance(hours=2)
    live_among(rig, MARKUP)
    page = visit(language, days, viewport={"width": 375, "height": 667}, is_mobile=True)
    page.evaluate(_UNFOLD)
    page.locator("q", has_text="W" * 100).wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    # Nor is anything merely cut off at the edge.
    assert max(page.locator(".record, .entries").evaluate_all(_RIGHT_EDGES)) <= 375


def test_the_demo_leaves_a_page_that_says_where_it_came_from(live, chromium, tmp_path):
    path = tmp_path / "demo.html"
    done = live.run("demo", "--scripted-model", "--language", "en", "--report", path)
    assert (done.returncode, done.stdout.split()[-1]) == (0, str(path))
    with chromium.new_page() as page:
        page.goto(path.as_uri())
        assert "scripted stand-in" in page.locator("header").inner_text()
        assert page.locator("#beat_count .figure").inner_text() == str(done.stdout.count("=== Heartbeat at"))
        assert page.locator("a").count() == 0


def _luminance(colour):
    channels = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
