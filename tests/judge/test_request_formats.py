"""Learning the form of request that a provider takes."""

from collections.abc import Callable

import pytest

from clawbond.judge.errors import ModelUnavailable
from tests.judge.stub import LIKE, LIKED, Owner, Response, Seen, Stub, question, refuses, says

BOUNDED = {
    "type": "object",
    "properties": {
        "maxLength": {"type": "array", "maxItems": 2, "items": {"type": "string", "maxLength": 80}}
    },
}


def objecting_to(field: str, words: str, status: int = 400) -> Callable[[Seen], Response]:
    return lambda seen: refuses(status, words) if field in str(seen.body) else says(LIKE)


@pytest.mark.parametrize("status", [400, 422])
def test_steps_down_to_the_prompt_and_remembers(owner: Owner, stub: Stub, status: int) -> None:
    stub.will(objecting_to("response_format", "This response_format type is unavailable now", status))

    assert owner.beat().ask(question()) == owner.beat().ask(question()) == LIKED

    assert stub.formats() == ["json_schema", "json_object", None, None]
    assert stub.seen[1].body["messages"][0]["content"].endswith('{"post":"p1"|"p2","action":"read"|"like"}')
    assert [call.input_tokens > 0 for call in owner.ledger.calls] == [False, False, True, True]


def test_another_model_starts_from_the_schema_again(owner: Owner, stub: Stub) -> None:
    stub.will(refuses(400, "json_schema is not supported"), says(LIKE))
    owner.beat().ask(question())

    owner.env["CLAWBOND_MODEL"] = "large"
    owner.beat().ask(question())

    assert stub.formats() == ["json_schema", "json_object", "json_schema"]


def test_one_unrelated_refusal_is_not_remembered(owner: Owner, stub: Stub) -> None:
    stub.will(refuses(400, "Failed to read the JSON body"), says(LIKE))

    owner.beat().ask(question())
    owner.beat().ask(question())

    assert stub.formats() == ["json_schema", "json_object", "json_schema"]


def test_a_guess_that_works_in_two_beats_is_remembered(owner: Owner, stub: Stub) -> None:
    stub.will(objecting_to("json_schema", "参数有误"))

    for _ in range(3):
        owner.beat().ask(question())

    assert stub.formats() == ["json_schema", "json_object", "json_schema", "json_object", "json_object"]


@pytest.mark.parametrize("api", ["openai", "anthropic"])
@pytest.mark.parametrize("words", ["No.", "max_tokens is wrong", "bad schema: maxLength, temperature"])
def test_no_body_is_sent_twice_when_all_are_refused(owner: Owner, stub: Stub, api: str, words: str) -> None:
    stub.will(refuses(400, words))

    with pytest.raises(ModelUnavailable, match="refused every form"):
        owner.beat(api=api, temperature=0.2).ask(question())

    bodies = [str(seen.body) for seen in stub.seen]
    assert 1 < len(set(bodies)) == len(bodies) <= 6
    assert owner.ledger.memory == {}


def test_refused_temperature_is_dropped_until_the_owner_changes_it(owner: Owner, stub: Stub) -> None:
    stub.will(objecting_to("0.2", "invalid temperature: only 1 is allowed for this model"))

    for temperature in (0.2, 0.2, 1):
        owner.beat(temperature=temperature).ask(question())

    assert [seen.body.get("temperature") for seen in stub.seen] == [0.2, None, None, 1]
    assert set(stub.formats()) == {"json_schema"}


def test_output_limit_is_renamed_when_asked(owner: Owner, stub: Stub) -> None:
    stub.will(
        objecting_to("max_tokens", "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    )

    owner.beat().ask(question())

    assert [seen.body.get("max_completion_tokens") for seen in stub.seen] == [None, 4000]


def test_output_limit_is_lowered_to_the_providers(owner: Owner, stub: Stub) -> None:
    stub.will(objecting_to("4000", "Range of max_tokens should be [1, 2000]"))

    owner.beat().ask(question())

    assert [seen.body["max_tokens"] for seen in stub.seen] == [4000, 2000]


def test_refused_bounds_move_from_the_schema_to_the_prompt(owner: Owner, stub: Stub) -> None:
    stub.will(objecting_to("maxItems", "Invalid schema for response_format: 'maxItems' is not permitted"))

    owner.beat().ask(question(schema=BOUNDED))

    body = stub.seen[1].body
    sent = body["response_format"]["json_schema"]["schema"]
    assert sent["properties"] == {"maxLength": {"type": "array", "items": {"type": "string"}}}
    assert body["messages"][0]["content"].endswith('{"maxLength":[string(max 80 chars)]}')


def test_choices_are_spelled_out_once_a_provider_ignores_the_schema(owner: Owner, stub: Stub) -> None:
    def reads_only_the_prompt(seen: Seen) -> Response:
        told = '"read"|"like"' in seen.body["messages"][0]["content"]
        return says(LIKE if told else '{"post":"p1","action":"upvote"}')

    stub.will(reads_only_the_prompt)

    assert owner.beat().ask(question()) == owner.beat().ask(question()) == LIKED
    assert len(stub.seen) == 3


def test_extra_body_is_sent_and_only_a_refused_field_of_it_is_dropped(owner: Owner, stub: Stub) -> None:
    stub.will(objecting_to("enable_thinking", "不支持enable_thinking参数"))

    owner.beat(extra_body={"enable_thinking": False, "thinking": {"type": "disabled"}}).ask(question())

    assert [("enable_thinking" in s.body, "thinking" in s.body) for s in stub.seen] == [
        (True, True),
        (False, True),
    ]
