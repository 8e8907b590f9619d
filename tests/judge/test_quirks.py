"""Models that only stream, filters whose words we do not know, and errors as providers document them."""

import json
from datetime import UTC, datetime

import pytest

from clawbond.judge.errors import (
    AnswerCutOff,
    ContentRefused,
    InvalidAnswer,
    ModelAccountError,
    ModelError,
    ModelUnavailable,
)
from clawbond.judge.refusal import Cause, from_reply
from clawbond.net import Reply
from tests.judge.stub import LIKE, LIKED, Owner, Response, Seen, Stub, question, refuses, says

STREAM_ONLY = "This model only support stream mode, please enable the stream parameter to access the model."


def delta(finish: str | None = None, **parts: object) -> dict[str, object]:
    return {"choices": [{"delta": parts, "finish_reason": finish}]}


def events(*chunks: object, end: str = "data: [DONE]\r\n\r\n") -> Response:
    lines = "".join(f"data: {json.dumps(chunk, ensure_ascii=False)}\r\n\r\n" for chunk in chunks)
    return Response(
        f": keep-alive\r\n\r\n{lines}{end}".encode(), headers={"Content_Type": "text/event-stream"}
    )


STREAMED = events(
    delta(content=None, reasoning_content='也许\u2028{"post":"p2","action":"read"}'),
    delta(content=LIKE[:9]),
    delta("stop", content=LIKE[9:]),
    {"choices": [], "usage": {"prompt_tokens": 70, "completion_tokens": 30}},
)


@pytest.mark.parametrize(
    "words",
    [
        STREAM_ONLY,
        "current user api does not support http call",
        "parameter.enable_thinking only support stream call",
    ],
)
def test_a_model_that_only_streams_is_asked_so_from_then_on(owner: Owner, stub: Stub, words: str) -> None:
    stub.will(lambda seen: STREAMED if seen.body.get("stream") else refuses(400, words))

    for _ in range(2):
        asker = owner.beat(extra_body={"enable_thinking": True})
        assert asker.ask(question()) == LIKED

    assert [seen.body.get("stream") for seen in stub.seen] == [None, True, True]
    assert stub.seen[-1].body["enable_thinking"] and stub.seen[-1].body["stream_options"]
    assert (asker.input_tokens, asker.output_tokens) == (70, 30)


def test_refused_stream_options_are_left_out(owner: Owner, stub: Stub) -> None:
    stub.will(refuses(400, STREAM_ONLY), refuses(400, "Unknown field stream_options"), STREAMED)

    assert owner.beat().ask(question()) == LIKED
    assert stub.seen[-1].body["stream"] and "stream_options" not in stub.seen[-1].body


def test_an_upstream_error_does_not_turn_streaming_on(owner: Owner, stub: Stub) -> None:
    stub.will(refuses(400, "The upstream server said no"), says(LIKE))

    assert owner.beat().ask(question()) == LIKED
    assert "stream" not in stub.seen[-1].body


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (events(delta(content=LIKE), end='data: {"cho'), ModelUnavailable),
        (events(delta(content=LIKE), {"error": {"code": "data_inspection_failed"}}), ContentRefused),
        (events(delta("sensitive", content=LIKE)), ContentRefused),
        (events(delta("length", reasoning_content=LIKE)), AnswerCutOff),
        (refuses(429, "您的账户已被锁定,请联系客服解锁"), ModelAccountError),
        (refuses(429, "您的 GLM Coding Plan 套餐已到期"), ModelAccountError),
        (refuses(429, "Account balance exhausted"), ModelAccountError),
        (refuses(429, "您当前使用该 API 的并发数过高"), ModelUnavailable),
        (refuses(400, "输入或生成内容可能包含不安全或敏感内容"), ContentRefused),
        (refuses(400, "Prompt 超长"), ContentRefused),
        (Response({"error": {"message": "Access denied", "code": "Arrearage"}}, 400), ModelAccountError),
        (refuses(400, "Input or output data may contain inappropriate content."), ContentRefused),
        (refuses(403, "safety_check_failed"), ContentRefused),
    ],
)
def test_failure_is_sorted_after_one_request(
    owner: Owner, stub: Stub, response: Response, kind: type
) -> None:
    stub.will(response)

    with pytest.raises(ModelError) as caught:
        owner.beat().ask(question())

    assert (type(caught.value), len(stub.seen)) == (kind, 1)


def test_an_unfamiliar_400_that_depends_on_the_content_blames_the_content(owner: Owner, stub: Stub) -> None:
    def filtering(seen: Seen) -> Response:
        return refuses(400, "E4417") if "Buy followers" in str(seen.body) else says(LIKE)

    stub.will(filtering)
    asker = owner.beat()

    for _ in range(3):
        with pytest.raises(ContentRefused, match="E4417"):
            asker.ask(question())

    assert asker.ask(question(material={"p1": "Hello"})) == LIKED
    assert stub.formats()[-1] == "json_schema"
    assert len(owner.ledger.calls) == len(stub.seen)


def test_a_400_that_does_not_depend_on_the_material_blames_no_item(owner: Owner, stub: Stub) -> None:
    stub.will(lambda seen: refuses(400, "E4417") if "Pick a post" in str(seen.body) else says(LIKE))

    with pytest.raises(ModelUnavailable, match="refused every form"):
        owner.beat().ask(question())


def test_glms_box_marks_round_the_answer_are_overlooked(owner: Owner, stub: Stub) -> None:
    stub.will(says(f"<think>{{}}</think><|begin_of_box|>{LIKE}<|end_of_box|>"))

    assert (owner.beat().ask(question()), len(stub.seen)) == (LIKED, 1)


QUOTA = "You exceeded your current quota, please check your plan and billing details."


def gemini(*limits):
    violations = [{"quotaId": f"GenerateRequestsPer{limit}PerProjectPerModel-FreeTier"} for limit in limits]
    details = [{"violations": violations}, {"retryDelay": "7s"}]
    return [{"error": {"code": 429, "message": QUOTA, "status": "RESOURCE_EXHAUSTED", "details": details}}]


def wrapped(raw):
    return {"error": {"message": "Provider returned error", "metadata": {"raw": raw}}}


@pytest.mark.parametrize(
    ("status", "body", "error", "words"),
    [
        (429, {"error": {"message": f"{QUOTA} https://help.aliyun.com/"}}, ModelUnavailable, "busy"),
        (429, {"error": {"message": QUOTA, "code": "insufficient_quota"}}, ModelAccountError, "Top it up"),
        (429, gemini("Minute"), ModelUnavailable, "busy"),
        (429, gemini("Minute", "Day"), ModelAccountError, "no quota left for today"),
        (429, wrapped(json.dumps(gemini("Minute"))), ModelUnavailable, "busy"),
        (429, {"error": {"code": "organization_usage_limit_exceeded"}}, ModelAccountError, "Raise the limit"),
        (429, {"error": {"code": "credit_balance_exhausted"}}, ModelAccountError, "Top it up"),
        (
            400,
            wrapped("The model `o3` has been deprecated"),
            ModelAccountError,
            "not found",
        ),
        (400, {"error": {"message": "Content Exists Risk: 'perday'"}}, ContentRefused, "Exists Risk"),
        (502, wrapped(r'failed for "{\"content\": \"余额不足\"}"'), ModelUnavailable, "failed for"),
        (
            403,
            {"error": {"code": "AccountOverdueError", "type": "Forbidden"}},
            ModelAccountError,
            "Top it up",
        ),
        (400, {"error": {"message": "You have reached your API usage limits."}}, ModelAccountError, "quota"),
        (
            429,
            {"error": {"details": {"error_code": "enforced_spend_limit_reached"}}},
            ModelAccountError,
            "quota",
        ),
        (429, {"error": {"code": "project_spend_limit_exceeded"}}, ModelAccountError, "quota"),
        (400, wrapped('{"error": {"message": "Content Exists Risk"}}'), ContentRefused, "Exists Risk"),
        (400, wrapped("the prompt is too long"), ContentRefused, "too long"),
        (502, wrapped('upstream failed for {"messages": "余额不足"}'), ModelUnavailable, "upstream"),
    ],
)
def test_limits_and_wrapped_errors_are_read_for_what_they_are(owner, stub, status, body, error, words):
    stub.will(Response(body, status))
    with pytest.raises(error, match=words) as raised:
        owner.beat().ask(question())
    assert (type(raised.value), len(stub.seen)) == (error, 1)


@pytest.mark.parametrize(
    ("host", "message", "cause"),
    [
        ("dashscope.aliyuncs.com", QUOTA, Cause.OUTAGE),
        ("dashscope-intl.aliyuncs.com", f"{QUOTA} Feel free to ask for more.", Cause.OUTAGE),
        ("dashscope.aliyuncs.com", "Free allocated quota exceeded.", Cause.BALANCE),
        ("api.openai.com", QUOTA, Cause.BALANCE),
    ],
)
def test_the_same_words_mean_a_minutes_limit_only_at_dashscope(host, message, cause):
    body = json.dumps({"error": {"message": message, "code": "insufficient_quota"}}).encode()
    assert from_reply(Reply(429, {}, body), datetime.now(UTC), host).cause is cause


def test_geminis_delay_is_waited_for(owner, stub):
    stub.will(Response(gemini("Minute"), 429), says(LIKE))
    for _ in range(2):
        with pytest.raises(ModelUnavailable):
            owner.beat().ask(question())
    owner.clock.advance(seconds=8)
    assert (owner.beat().ask(question()), len(stub.seen)) == (LIKED, 2)


def test_a_spending_limit_is_told_once_and_the_dm_waits(rig):
    rig.settings(language="en")
    rig.dm()
    body = {"error": {"code": "project_spend_limit_exceeded"}}
    rig.faults.add("status", host="model", status=429, body=body, times=3)
    rig.beats(3, then=30)
    assert ("".join(rig.told).count("Raise the limit"), rig.dms) == (1, [])
    rig.beat()
    assert len(rig.dms) == 1


def test_a_model_that_always_thinks_is_asked_for_little_of_it(owner, stub):
    def answer(seen):
        return refuses(400, "该模型始终思考") if seen.body["thinking"]["type"] == "disabled" else says(LIKE)

    stub.will(answer)
    for _ in range(2):
        assert owner.beat(extra_body={"thinking": {"type": "disabled"}}).ask(question()) == LIKED
    assert [seen.body.get("reasoning_effort") for seen in stub.seen] == [None, "low", "low"]
    assert len(set(stub.formats())) == 1


@pytest.mark.parametrize("read", [2050, 1026, 1502])
def test_an_answer_to_a_prompt_that_was_cut_is_discarded(owner, stub, read):
    long = question(material={"p1": "检索" * 3000})
    stub.will(says(LIKE, usage={"prompt_tokens": 3300}), says(LIKE, usage={"prompt_tokens": read}))
    assert owner.beat().ask(long) == LIKED
    with pytest.raises(ModelAccountError, match="OLLAMA_CONTEXT_LENGTH"):
        owner.beat().ask(long)


def test_a_reply_that_failed_its_schema_is_asked_for_once_more_unchanged(owner, stub):
    failed = Response(
        {"content": [{"type": "text", "text": '{"po'}], "stop_reason": "schema_enforcement_failed"}
    )
    stub.will(
        failed, Response({"content": [{"type": "text", "text": LIKE}], "stop_reason": "end_turn"}), failed
    )
    assert owner.beat(api="anthropic").ask(question()) == LIKED
    assert stub.seen[0].body == stub.seen[1].body
    # It counts against the item: taken for an outage, the same prompt would be paid for at every beat.
    with pytest.raises(InvalidAnswer):
        owner.beat(api="anthropic").ask(question())
    assert len(stub.seen) == 4
