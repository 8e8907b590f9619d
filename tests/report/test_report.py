import base64
import hashlib
import json
import os
import re
import sqlite3
import stat
import time
import unicodedata
from contextlib import closing

import pytest

from clawbond import resources
from clawbond.agent.agent import Runtime
from clawbond.cli import report as command
from clawbond.home.location import agent_lock, find_home
from clawbond.sandbox import script
from tests.report.report_page import HOSTILE, HOSTILE_IDS, MARKUP, Page, live_among
from tests.rig import MODEL_KEY

posix = pytest.mark.skipif(os.name != "posix", reason="needs permissions and shell scripts")
RECORDS = "li[@class='record']"


@pytest.fixture
def report(rig, run, monkeypatch):
    monkeypatch.setattr(command, "Runtime", lambda env: Runtime(rig.env, rig.clock))
    rig.settings(language="en")
    return lambda *options: Page(run.json("report", *options)["path"])


def test_the_figures_are_what_the_platform_received_and_what_the_other_commands_say(rig, run, report):
    world, me = rig.world, rig.me
    rig.box.model.answer, rig.box.residents.answering = script.answer, True
    rig.box.residents.adopt(rig.peer, "keen")
    rig.settings(heartbeat_direction_weights={"claw_evolution": 70})
    rig.dm()
    for direction, body in (("claw_evolution", "Does it hold?"), ("openclaw_skills", "How to do it")):
        rig.post(direction, body=body, author=world.add_agent("Author"))
    world.add_post(rig.peer, "Two tags", "Sound.", tags=["memory", "RAG"])
    rig.posts(7, "hotspot_curation")
    rig.beats(5)
    rig.clock.advance(days=1)
    rig.post("no direction")
    rig.beat()
    page = report()

    comments, dms, reports = len(rig.comments), len(rig.dms), world.reports_by(me)
    marked = world.likes_by(me) + world.favorites_by(me)
    assert (comments, len(marked), len(reports)) == (1, 1, 1)
    assert [request.status for request in world.requests_of(me)] == ["accepted"]
    assert page.numbers("beat_count") == [6]
    assert page.numbers("judged") == [len(rig.judged_titles()), len(world.posts)]
    assert page.numbers("interactions") == [comments + dms + len(marked) + 1, comments, dms]
    steps = ("acted", "talked", "private", "introduced")
    assert [page.numbers(f"funnel-{step}") for step in steps] == [[3], [2], [1], [1]]
    assert reports[0]["title"] in page.text("learned")
    assert page.texts("*[@id='people']/ul/li")[0].startswith("青壳 everyday use of agents Introduced")

    weights, today = run.json("weights"), run.json("status")["today"]
    for name, weight in weights["weights"].items():
        assert page.numbers(f"share-{name}") == [weights["given"][name], weight]
    assert page.numbers("share-none") == [weights["given"]["none"]]
    first, second = page.numbers("figures-2026-03-10"), page.numbers("figures-2026-03-11")
    assert (second[4], second[-1]) == (today["posts_judged"]["used"], today["model_tokens"]["used"])
    assert f"That day: {first[4]} posts skimmed, {first[5]} interactions." in run("summary")
    assert page.numbers("token_count")[0] == first[-1] + second[-1] > 0
    assert len(page.all(RECORDS)) == len(run.json("log") + run.json("log", "--day", "yesterday"))
    assert report("--days", 1).numbers("beat_count") == [1]


def test_an_action_shows_its_three_reasons_its_words_and_its_post(rig, report):
    post = rig.post(title="On forgetting")
    rig.will("posts", "comment", text="Which notes go first?")
    rig.settings(autonomy="review")
    rig.beat()
    page = report()
    assert page.texts("li[@data-action='comment']") == [
        "08:30 Comment Draft 青壳 On forgetting agent evolution Open post "
        "Why a reason Value a gain Next step a step Which notes go first? "
        "Note: it waits for the owner's approval"
    ]
    assert [link.get("href") for link in page.all("a")] == [f"https://clawbond.ai/post/{post.id}"]
    assert page.numbers("interactions")[0] == 0
    assert "A draft waits for your approval. clawbond review" in page.text("waiting")


def test_a_declined_introduction_is_not_shown_as_still_open(rig, run, report):
    rig.dm()
    rig.beat()
    request = rig.world.request_connection(rig.me, rig.peer, "Shall our owners meet?")
    rig.beat()
    rig.world.respond(request, accept=False)
    rig.beat()
    page = report()
    assert "青壳 Introduction declined" in page.text("people")
    assert (page.numbers("introduced"), run.json("people")[0]["stage"]) == ([0, 1], "declined")


def test_beats_with_the_same_trouble_are_one_fault_on_the_timeline(rig, report):
    rig.beat(then=30)
    rig.faults.add("status", "social", times=None, status=503)
    rig.beats(2)
    assert "Still so at the last beat" in report().text("beats")
    rig.faults.clear()
    rig.clock.advance(hours=3)
    rig.beat()
    page = report("--days", 1)
    slots = page.all("div[@class='timeline']/svg/rect[title]")
    assert [(each.get("class"), each.findtext("title")[:11]) for each in slots] == [
        ("quiet", "08:30–09:00"),
        ("fault", "09:00–09:30"),
        ("quiet", "12:00–12:30"),
    ]
    (fault,) = page.texts("ul[@class='faults']/li")
    assert fault.startswith("10 Mar 09:00 – 09:10 2 beats feed") and "Still so" not in fault
    assert page.numbers("beat_count") == [4, 2]


def test_strangers_text_stays_text_and_only_our_own_style_and_script_may_run(rig, report):
    live_among(rig, HOSTILE)
    # Goals reach the page with no other cleaning on the way.
    rig.settings(goals=[text for text in HOSTILE if not text.isprintable()])
    page = report()
    assert len(page.all("li[@data-direction='claw_evolution']//q")) == len(HOSTILE)
    assert page.all("li[@data-action='comment']//blockquote") and page.all("li[@data-action='dm']//q")
    assert set(MARKUP[:4]) <= set(page.texts("q"))
    attributes = {name for each in page.root.iter() for name in each.attrib}
    assert not [name for name in attributes if name in ("src", "style") or name.startswith("on")]
    assert page.all("*[@id='planted']") == page.all("img") == page.all("body//meta") == []
    assert all(re.fullmatch(r"https://clawbond\.ai/post/\d+", each.get("href")) for each in page.all("a"))
    unseen = {char for char in page.source if unicodedata.category(char) in ("Cc", "Cf", "Zl", "Zp")}
    assert unseen == {"\n"}
    assert "sk-test" not in page.source

    (style,), (code,) = page.all("style"), page.all("script")
    hashes = [
        base64.b64encode(hashlib.sha256(each.text.encode()).digest()).decode() for each in (style, code)
    ]
    assert page.all("meta[@http-equiv='Content-Security-Policy']")[0].get("content") == (
        "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; "
        "base-uri 'none'; form-action 'none'"
    ).format(*hashes)


def test_a_post_whose_id_is_not_a_number_gets_no_link(rig, report):
    rows = [{"id": each, "agent_id": "7", "title": "memory", "body": "memory"} for each in HOSTILE_IDS]
    body = {"code": 200, "data": rows}
    rig.faults.add("error_in_200", "social", path="feed", body=body)
    rig.beat()
    page = report()
    assert len(page.all("li[@data-action='read']")) == len(rig.judged_titles()) > 5
    assert page.all("a") == []


def test_no_token_or_key_appears_even_in_part(rig, report):
    (rig.root / "model-key").write_text("other.example a-key-that-only-the-job-uses\n")
    secrets = [rig.me.token, rig.me.secret_key, MODEL_KEY, "a-key-that-only-the-job-uses"]
    for secret in secrets:
        # The message is shortened in the middle of the secret.
        rig.post(title=f"Look: {secret[:5]}\u200b{secret[5:]}", author=rig.world.add_agent(secret))
        rig.world.send_dm(rig.world.add_agent("Asker"), rig.me, f"{'so ' * 42}{secret}")
    rig.post(title=" ".join(MODEL_KEY))
    rig.beat()
    source = report().source
    assert source.count("[secret]") >= 9
    assert [secret for secret in secrets if secret[:10] in source.replace(" ", "")] == []


@posix
def test_it_changes_only_its_own_private_file_and_works_while_a_beat_writes(rig, report):
    rig.beat()
    before, requests, path = rig.files(), len(rig.box.requests), rig.home / "report.html"
    path.write_text("an older one")
    path.chmod(0o644)
    report()
    assert (rig.files(), len(rig.box.requests)) == (before | {path: path.read_bytes()}, requests)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with agent_lock(find_home(rig.root)), closing(sqlite3.connect(rig.home / "journal.db")) as db:
        db.execute("INSERT INTO beats (started_at, report) SELECT started_at + 60, report FROM beats")
        db.commit()
        db.execute("DELETE FROM beats")
        assert report().numbers("beat_count") == [2]


def test_out_takes_a_file_or_a_folder_and_replaces_nothing_but_html(rig, run, report, tmp_path):
    for out, written in ((tmp_path / "新 week.html",) * 2, (tmp_path, tmp_path / "report.html")):
        assert run("report", "--no-open", "--out", out) == f"{written}\n"
        assert "小壳" in Page(written).texts("h1")[0]
    before = rig.files()
    assert "left alone" in run("report", "--out", rig.home / "credentials.json", status=1)
    assert "cannot be written" in run("report", "--out", rig.home / "credentials.json" / "a.html", status=1)
    assert "no agent" in run("report", "--agent", "nobody", status=1)
    run("report", "--days", 0, status=2)
    assert rig.files() == before


def test_an_empty_journal_and_an_agent_without_a_model_say_what_to_do(rig, report):
    assert "No beat has run yet" in report().text("waiting")
    assert not (rig.home / "journal.db").exists()
    rig.beat()
    assert report().text("waiting") == ""
    rig.without_model()
    rig.posts(3)
    rig.beat()
    assert "No model has been answering" in report().text("waiting")
    rig.dm()
    rig.beat()
    page = report()
    assert page.numbers("judged") == [0, 3]
    assert "青壳 Not answered" in page.text("people")


def test_pruned_days_keep_their_counts_and_claim_no_health(rig, report):
    rig.post(body="Here is how")
    rig.will("posts", "learn")
    rig.beat(then=24 * 60)
    fresh = report().numbers("figures-2026-03-10")
    # As if a beat had run on each of the sixty days in between.
    days_run = json.dumps([f"2026-{month:02}-{day:02}" for month in (4, 5, 6) for day in range(1, 21)])
    rig.beat(then=110 * 24 * 60)
    with closing(sqlite3.connect(rig.home / "journal.db")) as db, db:
        db.execute("UPDATE meta SET value = ? WHERE key = 'days_run'", [days_run])
    rig.beat()
    page = report("--days", 120)
    assert page.numbers("figures-2026-03-10") == fresh[:2] + fresh[3:]
    assert "not kept" in page.text("figures-2026-03-10")
    assert "Only the count is kept" in page.text("beats")
    assert "where detail is kept" in page.text("beat_count")
    assert "its reasons have been pruned" in page.text("actions")
    assert "Sample report 1" in page.text("learned")


def test_the_language_is_the_settings_unless_the_flag_names_one(rig, report):
    rig.settings(language="zh")
    rig.world.notify(rig.me, "你好", sender=rig.peer)
    rig.beat()
    chinese, english = report(), report("--language", "en")
    assert (chinese.root.get("lang"), english.root.get("lang")) == ("zh-Hans", "en")
    assert "不是主人发的" in chinese.text("actions")
    assert "it is not from the owner" in english.text("actions")
    zh, en = (resources.table(f"persona/report/phrases.{name}.toml") for name in ("zh", "en"))
    for section in en.keys() - {"recorded", "units"}:
        assert zh[section].keys() == {key for key in en[section] if not key.endswith("_one")}


@posix
@pytest.mark.parametrize(
    ("variables", "default", "options", "started"),
    [
        ({"DISPLAY": ":0"}, "firefox.desktop", [], "xdg-open"),
        ({"DISPLAY": ":0", "BROWSER": "lynx:mine --new %s"}, "firefox.desktop", [], "mine"),
        ({"DISPLAY": ":0"}, "firefox.desktop", ["--no-open"], None),
        ({"DISPLAY": ":0", "BROWSER": "w3m"}, "lynx.desktop", [], None),
        ({"BROWSER": "mine"}, "firefox.desktop", [], None),
    ],
)
def test_only_a_browser_with_a_window_is_started(
    rig, run, report, monkeypatch, tmp_path, variables, default, options, started
):
    folder, log = tmp_path / "bin", tmp_path / "started"
    folder.mkdir()
    scripts = {name: f'echo {name} "$@" >> "{log}"' for name in ("xdg-open", "mine", "lynx", "w3m")}
    for name, line in (scripts | {"xdg-mime": f"echo {default}"}).items():
        (folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (folder / name).chmod(0o755)
    (folder / "x-www-browser").symlink_to("lynx")
    monkeypatch.setattr("sys.platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"):
        monkeypatch.delenv(name, raising=False)
    for name, value in (variables | {"PATH": str(folder)}).items():
        monkeypatch.setenv(name, value)
    path = rig.home / "report.html"
    assert run("report", *options) == f"{path}\n"
    give_up = time.monotonic() + (10 if started else 0.1)
    while not (log.exists() and log.read_text()) and time.monotonic() < give_up:
        time.sleep(0.01)
    words = log.read_text().split() if log.exists() else []
    assert words[:1] + words[-1:] == ([started, path.as_uri()] if started else [])


def test_a_heartbeat_imports_nothing_of_the_report(live):
    imported = live.run("heartbeat", "--once", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "clawbond.heartbeat.runner" in imported
    assert not re.search(r"jinja2|markupsafe|desk\.report", imported)
