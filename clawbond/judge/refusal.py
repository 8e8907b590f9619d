"""Classifying providers' error replies, and explaining them to the owner.

Statuses alone don't tell: a spent balance comes as 400, 402, 403 or 429, and a content filter as 400,
403 or 500. So the words count too.
"""

import json
import re
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from clawbond.judge.errors import (
    ContentRefused,
    InvalidAnswer,
    ModelAccountError,
    ModelError,
    ModelUnavailable,
)
from clawbond.judge.model import Model
from clawbond.net import NetworkError, NotConnected, Reply


class Cause(Enum):
    UNREACHABLE = auto()
    OUTAGE = auto()
    KEY = auto()
    BALANCE = auto()
    SPEND_LIMIT = auto()
    SPENT_TODAY = auto()
    LOCKED = auto()
    NO_SUCH_MODEL = auto()
    FILTER = auto()
    TOO_LONG = auto()
    BAD_REQUEST = auto()
    RESEND = auto()
    """The provider gave up on this one reply, and the same request may well succeed."""
    ROUTE = auto()
    """The route is unusable, and the message names the cure."""


class Refusal(Exception):
    """One request brought no reply from the model. Its words are the provider's, not yet masked."""

    def __init__(
        self,
        cause: Cause,
        words: str,
        *,
        status: int = 0,
        retry_after: float | None = None,
        billed: bool = False,
    ) -> None:
        super().__init__(f"HTTP {status}: {words}".removesuffix(": ") if status else words)
        self.cause, self.words, self.retry_after = cause, words, retry_after
        self.billed = billed
        """Whether the model may have worked on the request all the same."""


_WORDS = {
    Cause.BALANCE: r"insufficient.{0,20}(balance|quota|credit|funds)|balance is (too low|insufficient)|arrear"
    r"|exceeded.{0,14}current.quota|billing.hard.limit|freetieronly|balance.exhausted"
    r"|余额不足|欠费|额度(不足|已用)|套餐已到期",
    Cause.LOCKED: r"account.{0,40}\b(locked|inactive)|账[户号].{0,12}(锁定|非活动|不存在)",
    Cause.FILTER: r"content.(exists.risk|filter|policy|management)|data.?inspection|inappropriate content"
    r"|(?<!case.)(?<!in)sensitive|high risk|moderation|safety.(check|policy|system)|敏感|不安全",
    Cause.TOO_LONG: r"context.(length|size|window)|(prompt|input).{0,20}(too.long|exceeds)|input length"
    r"|model token limit|超长|(输入|上下文).{0,12}(过长|超过|超出)",
    Cause.NO_SUCH_MODEL: r"model.{0,80}(not.found|not.exist)|(unknown|invalid|no such).model"
    r"|not a valid model|not found the model|supported (api )?model names|模型不存在",
    Cause.KEY: r"(invalid|incorrect|missing|no).(x-)?api.?key|api.?key.{0,30}(invalid|not valid)"
    r"|authentication|not authorized|unauthorized|login fail|鉴权|身份验证",
}


class Quirk(NamedTuple):
    """A provider's error that the general words would misread."""

    words: str
    statuses: tuple[int, ...]
    cause: Cause
    source: str
    only_at: str = ""
    """Looked for in the host and the words, where other providers mean something else by them."""


_ALIBABA = "dashscope|aliyun|alibabacloud"
_QWEN = "https://help.aliyun.com/en/model-studio/error-code-start"
_GEMINI = "https://github.com/diegosouzapw/OmniRoute/issues/9504"
# The first that fits counts.
QUIRKS = (
    Quirk(r"free.{0,20}(quota|tier)|免费额度", (403, 429), Cause.BALANCE, _QWEN, only_at=_ALIBABA),
    # Qwen's and Gemini's limits for a minute speak of a quota. Only Gemini's quotaId tells its two apart.
    Quirk(r"insufficient_quota|current.quota", (429,), Cause.OUTAGE, _QWEN, only_at=_ALIBABA),
    Quirk(r"PerDay", (429,), Cause.SPENT_TODAY, _GEMINI),
    Quirk(r"PerMinute", (429,), Cause.OUTAGE, _GEMINI),
    Quirk(
        r"AccountOverdue|overdue balance",
        (403,),
        Cause.BALANCE,
        "https://github.com/coze-dev/coze-studio/issues/2195",
    ),
    Quirk(
        r"API.usage.limits|enforced_spend_limit_reached",
        (400, 429),
        Cause.SPEND_LIMIT,
        "https://platform.claude.com/docs/api/rate-limits",
    ),
    Quirk(
        r"(spend|organization_usage)_limit_exceeded",
        (429,),
        Cause.SPEND_LIMIT,
        "https://help.openai.com/en/articles/6614457-troubleshooting-api-usage-and-spend-limits",
    ),
    Quirk(
        r"model\s\S+ has been deprecated",
        (400, 404),
        Cause.NO_SUCH_MODEL,
        "https://github.com/anomalyco/opencode/issues/38665",
    ),
)
_GEMINIS_DELAY = re.compile(rb'"retryDelay":\s*"(\d{1,4}(?:\.\d+)?)s"')
_ECHO = re.compile(r"""['"](?:input|messages|prompt|content)\\*['"]\s*:|input_value=""")
_STATUSES = {
    400: Cause.BAD_REQUEST,
    403: Cause.KEY,
    404: Cause.NO_SUCH_MODEL,
    405: Cause.NO_SUCH_MODEL,
    413: Cause.TOO_LONG,
    422: Cause.BAD_REQUEST,
    451: Cause.FILTER,
}


def from_network(error: NetworkError) -> Refusal:
    if isinstance(error, NotConnected):
        return Refusal(Cause.UNREACHABLE, str(error))
    return Refusal(Cause.OUTAGE, str(error), billed=True)


def from_reply(reply: Reply, now: datetime, host: str = "") -> Refusal:
    """Classify a reply that holds no completion, whatever its status."""
    body = reply.json()
    text = reply.body[:2000].decode("utf-8", "replace") if body is None else " ".join(_words_in(body))
    words = "a web page, not an API's reply" if text.lstrip().startswith("<") else text
    # Validators quote the request back, and a stranger's post must not pass for the provider's words.
    words = _ECHO.split(words)[0].strip()
    cause = _cause_of(words, reply.status, host)
    if 300 <= reply.status < 400:
        cause, words = Cause.NO_SUCH_MODEL, "a redirect, which a key does not follow"
    elif reply.status < 300 and not words:
        words = "no completion in the reply"
    delay = _GEMINIS_DELAY.search(reply.body)
    wait = reply.retry_after(now) or (float(delay[1]) if delay else None)
    return Refusal(cause, words, status=reply.status, retry_after=wait)


def from_words(words: str) -> Refusal:
    """Classify a provider's error as OpenClaw reports it, with any status among the words."""
    status = re.search(r"(?:^|HTTP |: |\()([45][0-9][0-9])(?:[ :)]|$)", words)
    cause = _cause_of(words, int(status[1]) if status else 0)
    return Refusal(Cause.OUTAGE if cause is Cause.BAD_REQUEST else cause, words)


def _cause_of(words: str, status: int, host: str = "") -> Cause:
    if status in (401, 402):
        return Cause.KEY if status == 401 else Cause.BALANCE
    for quirk in QUIRKS:
        # A gateway may pass an error on under a status of its own, or under none.
        fits = status in quirk.statuses or status < 300 or status in (500, 502)
        if fits and re.search(quirk.words, words, re.I) and re.search(quirk.only_at, f"{host} {words}", re.I):
            return quirk.cause
    # A busy or failing provider may speak of a limit or of its own filter being down, and blame no item.
    causes = [Cause.BALANCE, Cause.LOCKED] if status == 429 or status > 500 else list(_WORDS)
    named = next((cause for cause in causes if re.search(_WORDS[cause], words, re.IGNORECASE)), None)
    return named or _STATUSES.get(status, Cause.OUTAGE)


def _words_in(value: object, depth: int = 0) -> list[str]:
    """Collect an error's messages and codes, in the shapes that providers and frameworks use."""
    if isinstance(value, str):
        return [value[:2000]]
    if isinstance(value, dict):
        keys = ("error", "base_resp", "detail", "message", "msg", "status_msg", "loc", "param", "code")
        causes = ("details", "error_code", "violations", "quotaId")
        value = [*map(value.get, keys + causes), _wrapped(value.get("metadata"))]
    if depth > 9 or not isinstance(value, list):
        return []
    return [word for item in value[:20] for word in _words_in(item, depth + 1)]


def _wrapped(metadata: object) -> object:
    """Return the provider's own error, which OpenRouter passes on as JSON or prose in `metadata.raw`.

    Source: https://github.com/reVrost/go-openrouter/pull/21
    """
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    try:
        return json.loads(raw) if isinstance(raw, str) else raw
    except (ValueError, RecursionError):
        return raw


_ERRORS: dict[Cause, tuple[type[ModelError], str]] = {
    Cause.UNREACHABLE: (
        ModelUnavailable,
        "{model} cannot be reached ({words}). The next beat tries again; "
        "if it lasts, check that it is running, and check the network and {cure}.",
    ),
    Cause.OUTAGE: (
        ModelUnavailable,
        "{model} is down, busy or slow ({words}). A later beat tries again; "
        "if it is only slow, raise `model_timeout_seconds` in {settings}.",
    ),
    Cause.BAD_REQUEST: (
        ModelUnavailable,
        "{model} refused every form of the request ({words}). "
        "Check `model_api` and `model_extra_body` in {settings}, and {cure}.",
    ),
    Cause.KEY: (ModelAccountError, "The key for {model} was refused ({words}). Check {cure}."),
    Cause.BALANCE: (
        ModelAccountError,
        "The account for {model} has no balance or quota left ({words}). Top it up, or choose another model.",
    ),
    Cause.SPEND_LIMIT: (
        ModelAccountError,
        "The account for {model} has reached its spending limit, so it has no quota left ({words}). "
        "Raise the limit at its provider, or choose another model.",
    ),
    Cause.SPENT_TODAY: (
        ModelAccountError,
        "The account for {model} has no quota left for today ({words}). "
        "Work goes on when its provider renews it; for more, take a larger plan or another model.",
    ),
    Cause.RESEND: (
        InvalidAnswer,
        "{model} twice gave a reply that could not be used ({words}). "
        "If that happens often, choose a more capable model.",
    ),
    Cause.LOCKED: (
        ModelAccountError,
        "The account for {model} is locked or inactive ({words}). Ask its provider, or choose another model.",
    ),
    Cause.NO_SUCH_MODEL: (ModelAccountError, "{model} was not found at its address ({words}). Check {cure}."),
    Cause.ROUTE: (ModelAccountError, "{model} cannot be used. {words}."),
    Cause.FILTER: (ContentRefused, "The provider of {model} will not take this content ({words})."),
    Cause.TOO_LONG: (
        ContentRefused,
        "This is too long for {model} ({words}). If that happens often, give it a larger context, "
        "or lower `model_max_output_tokens` in {settings}.",
    ),
}


def explain(cause: Cause, words: str, model: Model) -> ModelError:
    """Build the error that names cause and cure. `words` must be one line, with secrets masked."""
    kind, message = _ERRORS[cause]
    places = {"cure": model.cure, "settings": model.settings.kept_in}
    return kind(message.format(model=model.name, words=words.rstrip("."), **places))
