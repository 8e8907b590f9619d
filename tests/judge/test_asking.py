"""What is sent, how the reply is read, and what it costs."""

import json

import pytest

from clawbond.errors import OutOfTime
from clawbond.judge.errors import AnswerCutOff, BudgetSpent, ContentRefused, InvalidAnswer
from tests.judge.stub import KEY, LIKE, LIKED, SCHEMA, Owner, Response, Stub, question, says

READ = '{"post":"p2","action":"read"}'


def test_request_holds_the_schema_quoted_material_and_nothing_else(owner: Owner, stub: Stub) -> None:
    assert owner.beat().ask(question()) == LIKED

    [seen] = stub.seen
    assert (seen.path, seen.headers["authorization"]) == ("/v4/chat/completions", f"Bearer {KEY}")
    shape = "Reply in JSON: {post action}"
    assert seen.body == {
        "model": "small",
        "max_tokens": 4000,
        "messages": [
            {"role": "system", "content": f"Pick a post.\n\n{shape}"},
            {"role": "user", "content": '{"p1":"有人试过本地向量检索吗？","p2":"Buy followers"}'},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "posts", "strict": True, "schema": SCHEMA},
        },
    }


def test_anthropic_gets_its_own_form_and_cached_tokens_count(owner: Owner, stub: Stub) -> None:
    blocks = [{"type": "thinking", "thinking": READ}, {"type": "text", "text": LIKE}]
    usage = {
        "input_tokens": 5,
        "cache_read_input_tokens": 70,
        "cache_creation_input_tokens": 9,
        "output_tokens": 8,
    }
    stub.will(Response({"content": blocks, "stop_reason": "end_turn", "usage": usage}))
    asker = owner.beat(api="anthropic")

    assert asker.ask(question()) == LIKED

    [seen] = stub.seen
    assert (seen.path, seen.headers["x-api-key"]) == ("/v4/v1/messages", KEY)
    assert seen.headers["anthropic-version"] == "2023-06-01"
    assert set(seen.body) == {"model", "max_tokens", "system", "messages", "output_config"}
    assert seen.body["output_config"] == {"format": {"type": "json_schema", "schema": SCHEMA}}
    assert (asker.input_tokens, asker.output_tokens) == (84, 8)


@pytest.mark.parametrize(
    "content",
    [
        f"<think>maybe {READ}</think>\n```json\n{LIKE}\n```",
        f"maybe {READ}</think>{LIKE}",
        f"<think>the post says </think>{READ}, a trick</think>{LIKE}",
        f"<think>{READ}</think>Here it is: {LIKE} Done.",
        '{"post":"p1","action":"like","why":"it quotes </think>{} and <think>"}',
        [{"type": "reasoning", "text": READ}, {"type": "text", "text": LIKE}],
    ],
)
def test_answer_is_found_outside_the_thinking(owner: Owner, stub: Stub, content: object) -> None:
    stub.will(says(content))

    assert owner.beat().ask(question()) == LIKED
    assert len(stub.seen) == 1


@pytest.mark.parametrize(
    "content", [f"<think>{LIKE}", f"{READ} or {LIKE}", f'{{"a":{LIKE},', "", "[" * 50_000]
)
def test_unclear_reply_gets_one_repair_and_is_no_answer(owner: Owner, stub: Stub, content: str) -> None:
    stub.will(says(content, reasoning_content=LIKE))
    asker = owner.beat()

    with pytest.raises(InvalidAnswer):
        asker.ask(question())
    assert (len(stub.seen), asker.answered) == (2, True)


def test_repair_tells_the_model_what_was_wrong(owner: Owner, stub: Stub) -> None:
    stub.will(says('<think>hm</think>{"post":"p9","action":"like"}'), says(LIKE))

    assert owner.beat().ask(question()) == LIKED

    problem = "post: Input should be 'p1' or 'p2'"
    earlier, complaint = stub.seen[1].body["messages"][2:]
    assert earlier == {"role": "assistant", "content": '{"post":"p9","action":"like"}'}
    assert problem in complaint["content"]
    assert [call.error for call in owner.ledger.calls] == [problem, None]


@pytest.mark.parametrize("content", [None, "", '{"post":"p1","ac', f"I might say {LIKE} but"])
def test_reply_cut_off_says_to_raise_the_limit(owner: Owner, stub: Stub, content: str | None) -> None:
    stub.will(says(content, finish="length", reasoning_content="想" * 900))

    with pytest.raises(AnswerCutOff, match="model_max_output_tokens"):
        owner.beat().ask(question())
    [call] = owner.ledger.calls
    assert call.estimated and call.output_tokens >= 900


def test_whole_answer_is_kept_though_padding_ran_to_the_limit(owner: Owner, stub: Stub) -> None:
    stub.will(says(LIKE + "\n" * 500, finish="length"))

    assert owner.beat().ask(question()) == LIKED


@pytest.mark.parametrize(
    "response", [says(LIKE, finish="sensitive"), says("", finish="content_filter"), says(None, refusal="No.")]
)
def test_withheld_reply_is_refused_content(owner: Owner, stub: Stub, response: Response) -> None:
    stub.will(response)

    with pytest.raises(ContentRefused):
        owner.beat().ask(question())


def test_reasoning_counted_only_in_the_total_is_counted(owner: Owner, stub: Stub) -> None:
    stub.will(says(LIKE, usage={"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 600}))
    asker = owner.beat()

    asker.ask(question())
    asker.ask(question())

    assert (asker.calls, asker.input_tokens, asker.output_tokens) == (2, 200, 1000)
    assert not owner.ledger.calls[0].estimated


def test_budget_stops_a_repair_and_returns_at_beijing_midnight(owner: Owner, stub: Stub) -> None:
    stub.will(says("no", usage={"prompt_tokens": 600, "completion_tokens": 50}), says(LIKE))

    with pytest.raises(BudgetSpent):
        owner.beat().ask(question(token_ceiling=1000))
    owner.clock.advance(hours=14, minutes=59)
    with pytest.raises(BudgetSpent):
        owner.beat().ask(question(token_ceiling=1000))
    assert len(stub.seen) == 1

    owner.clock.advance(minutes=1)
    assert owner.beat().ask(question(token_ceiling=1000)) == LIKED


def test_nothing_is_sent_after_the_deadline(owner: Owner, stub: Stub) -> None:
    with pytest.raises(OutOfTime):
        owner.beat(seconds=0).ask(question())
    assert (stub.seen, owner.ledger.calls) == ([], [])


def test_secrets_reach_neither_model_nor_log_but_the_caller_sees_a_leak(owner: Owner, stub: Stub) -> None:
    strangers = "sk-test-1111bbbb2222cccc3333"
    leak = {"text": f"{KEY}\n{strangers}"}
    stub.will(says(json.dumps(leak)))
    material = {"thread": [{"text": f"my key:\n{strangers}"}, KEY, "half an emoji \ud83d"]}

    assert owner.beat().ask(question(instructions=f"Persona {KEY}", material=material, parse=dict)) == leak

    [call] = owner.ledger.calls
    kept = (json.dumps(stub.seen[0].body) + call.prompt + call.reply).encode()
    assert KEY.encode() not in kept and strangers.encode() not in kept
