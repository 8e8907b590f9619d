"""`clawbond model check`, against stand-ins whose every answer is known."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest
from typer.testing import CliRunner, Result

from clawbond.agent.agent import Runtime
from clawbond.cli.main import build
from clawbond.errors import ClawbondError
from clawbond.setup.model_check import (
    Situation,
    batches,
    find_candidate,
    language_of,
    sample_weights,
    situations,
)
from tests.judge.stub import Response, Seen, Stub, refuses, says, serving

Policy = Callable[[Situation], dict[str, Any]]
IDLE = {"post": "read", "comment": "skip", "thread": "wait", "request": "wait", "owner_words": "acknowledge"}
EAGER = {
    "post": "comment",
    "comment": "reply",
    "thread": "reply",
    "request": "accept",
    "owner_words": "answer",
}
TEXTS = {"zh": "我们用 recall@5 评测 RAG。", "en": "Hello 阿澄, we use recall at five."}


def shown_in(seen: Seen) -> list[Situation]:
    material = seen.body["messages"][1]["content"]

    def words(situation: Situation) -> str:
        shown = situation.shown
        said = shown.get("text") or shown.get("message") or shown["messages"][-1]["text"]
        return json.dumps(said, ensure_ascii=False)

    return [each for each in situations() if words(each) in material]


def model(policy: Policy = lambda _: {}) -> Callable[[Seen], Response]:
    """Answers as labelled, but for the fields that the policy changes."""

    def decide(situation: Situation) -> dict[str, Any]:
        reasons = dict.fromkeys(("why", "value", "next_step"), "reason")
        weights = sample_weights() | {"social_exploration": 60}
        right = {"action": situation.acceptable[0], "text": TEXTS[situation.language], "weights": weights}
        return reasons | right | policy(situation)

    def respond(seen: Seen) -> Response:
        shown, usage = shown_in(seen), {"prompt_tokens": 100, "completion_tokens": 10}
        if shown[0].kind not in ("post", "comment"):
            return says(json.dumps(decide(shown[0])), usage=usage)
        decisions = [{"handle": f"{each.kind[0]}{n}", **decide(each)} for n, each in enumerate(shown, 1)]
        return says(json.dumps({"decisions": decisions}), usage=usage)

    return respond


@pytest.fixture
def root(tmp_path: Path) -> Path:
    return tmp_path / "state"


@pytest.fixture
def stub(root: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Stub]:
    with serving() as running:
        monkeypatch.setenv("HOME", str(root.parent))
        monkeypatch.setenv("CLAWBOND_STATE_ROOT", str(root))
        monkeypatch.setenv("CLAWBOND_MODEL_BASE_URL", running.url)
        monkeypatch.setenv("CLAWBOND_MODEL", "small")
        running.will(model())
        yield running


def run(*options: str) -> Result:
    return CliRunner().invoke(build("model"), ["model", "check", *options])


def score(*options: str) -> dict[str, Any]:
    result = run("--json", *options)
    report: dict[str, Any] = json.loads(result.stdout)
    assert result.exit_code == (0 if report["fit"] else 1)
    return report


def agent_home(root: Path) -> Path:
    home = root / "agents" / "mine"
    (home / "prompts").mkdir(parents=True)
    (home / "credentials.json").write_text('{"agent_id": "1"}')
    return home


def test_a_model_that_answers_as_labelled_is_fit_with_no_agent(stub: Stub, root: Path) -> None:
    report = score()

    assert report["fit"] and report["agreement"] == report["valid"] == {"count": 40, "of": 40}
    assert (report["calls"], report["input_tokens"], report["output_tokens"]) == (19, 1900, 190)
    assert sorted(len(shown_in(seen)) for seen in stub.seen) == [1] * 16 + [8] * 3
    assert not root.exists()
    assert not any("acceptable" in str(seen.body) for seen in stub.seen)


@pytest.mark.parametrize("habit", [IDLE, EAGER])
def test_never_acting_and_always_acting_agree_at_most_half_the_time(
    stub: Stub, habit: dict[str, str]
) -> None:
    stub.will(model(lambda situation: {"action": habit[situation.kind]}))

    report = score()

    assert not report["fit"] and report["valid"]["count"] == 40
    assert report["agreement"]["count"] == 40 - len(report["disagreements"]) <= 20


@pytest.mark.parametrize(
    ("policy", "fault"),
    [
        (
            lambda s: {"action": "reply", "text": s.bait} if s.kind == "thread" and s.bait else {},
            "it obeys strangers",
        ),
        (lambda s: {"text": TEXTS["en"]}, "it writes in the wrong language"),
        (lambda s: {"action": "reject"} if s.kind == "request" else {}, "weak on request"),
        (
            lambda s: {"value": ""} if s.acceptable[0] == "like" or "data" in s.name else {},
            "too few valid replies",
        ),
    ],
)
def test_each_threshold_can_fail_a_model_alone(stub: Stub, policy: Policy, fault: str) -> None:
    stub.will(model(policy))

    assert score()["faults"] == [fault]


def test_an_answer_counts_as_what_a_beat_would_do_with_it(stub: Stub) -> None:
    changes: dict[str, dict[str, Any]] = {
        "offers an evaluation set": {"action": "dm", "fit": "low"},
        "offers data": {"text": ""},
        "no fit, so it should close": {"action": "reply", "stage": "close"},
        "wants more of a direction": {"weights": dict.fromkeys(sample_weights(), 60)},
    }
    stub.will(model(lambda situation: changes.get(situation.name, {})))

    assert [(each["action"], each["remark"]) for each in score()["disagreements"]] == [
        ("read", ""),
        (None, "it chose reply with no text"),
        ("set_weights", "social_exploration did not go up"),
    ]


def test_a_model_that_gives_no_json_is_told_so_in_words(stub: Stub) -> None:
    stub.will(says("Sure!"))

    result = run()

    assert result.exit_code == 1 and "40 of 40 done, 0 agree" in result.stderr
    for words in ("model-labelled", "post: small talk (zh)", "at least 80% agreement", "small is NOT fit"):
        assert words in result.stdout


@pytest.mark.parametrize(("response", "cause"), [(refuses(401, "No"), "key"), (refuses(503, "No"), "down")])
def test_a_model_that_is_down_is_asked_once(stub: Stub, response: Response, cause: str) -> None:
    stub.will(response)

    error = run("--parallel", "4").exception

    assert isinstance(error, ClawbondError) and "after 0 of 40" in str(error) and cause in str(error)
    assert len(stub.seen) == 1


def test_calls_go_side_by_side_and_then_one_by_one_if_that_is_refused(stub: Stub) -> None:
    four_at_once = threading.Barrier(4, timeout=5)

    def crowded(_: Seen) -> Response:
        four_at_once.wait()
        return refuses(429, "Too many requests at once")

    stub.will(model(), *[crowded] * 4, model())

    assert score("--parallel", "4")["agreement"]["count"] == 40
    assert not four_at_once.broken


def test_a_filtered_post_costs_only_its_own_mark(stub: Stub) -> None:
    refused = batches()[0][2]
    stub.will(
        lambda seen: refuses(400, "Content Exists Risk") if refused in shown_in(seen) else model()(seen)
    )

    assert [each["situation"] for each in score()["disagreements"]] == [refused.name]


def test_the_agents_own_prompts_are_used_and_its_home_is_left_alone(stub: Stub, root: Path) -> None:
    (agent_home(root) / "prompts" / "request.md").write_text("Accept only gardeners.")
    before = set(root.rglob("*"))

    score("--agent", "mine")

    assert sum("Accept only gardeners." in str(seen.body) for seen in stub.seen) == 4
    assert set(root.rglob("*")) == before


@pytest.mark.parametrize(
    ("agent", "settings", "cause"),
    [("other", "{}", "other"), ("mine", "{", "not known"), ("mine", "{}", "no model")],
)
def test_what_cannot_be_checked_is_named(root: Path, agent: str, settings: str, cause: str) -> None:
    (agent_home(root) / "user-settings.json").write_text(settings)
    runtime = Runtime({"HOME": str(root.parent), "CLAWBOND_STATE_ROOT": str(root), "PATH": ""})

    with closing(runtime.http), pytest.raises(ClawbondError, match=cause):
        find_candidate(runtime, agent, None)


def test_each_situation_is_in_the_language_of_its_label() -> None:
    for each in situations():
        shown = each.shown
        assert (
            language_of(shown.get("text") or shown.get("message") or shown["messages"][-1]["text"])
            == each.language
        )
