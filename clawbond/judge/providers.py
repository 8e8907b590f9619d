"""What is known beforehand of each provider. It only saves a refused request: all is learnt anyway.

Thinking is switched off where a provider allows it, since it can cost more than a whole day's budget.
`model_extra_body` overrides that.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from clawbond.judge.model import Api
from clawbond.judge.request_format import RequestFormat


@dataclass(frozen=True)
class Provider:
    name: str
    base_urls: tuple[str, ...]
    """The usual one first, then the one for accounts outside China."""
    api: Api = "openai"
    dialect: RequestFormat = field(default_factory=RequestFormat)
    extra_body: Mapping[str, object] = field(default_factory=dict)
    needs_key: bool = True


_NO_THINKING = {"thinking": {"type": "disabled"}}

PROVIDERS = (
    # Its JSON Output guide offers json_object alone, and thinking is on by default.
    Provider(
        "DeepSeek", ("https://api.deepseek.com",), dialect=RequestFormat("object"), extra_body=_NO_THINKING
    ),
    # Model Studio takes json_schema on few models, and many refuse JSON or a plain reply while thinking.
    Provider(
        "Qwen",
        (
            "https://dashscope.aliyuncs.com/compatible-mode/v1",
            "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        ),
        dialect=RequestFormat("object"),
        extra_body={"enable_thinking": False},
    ),
    # K2.6 takes no temperature, and resellers' references call max_tokens deprecated.
    Provider(
        "Kimi",
        ("https://api.moonshot.cn/v1", "https://api.moonshot.ai/v1"),
        dialect=RequestFormat(limit_field="max_completion_tokens"),
        extra_body=_NO_THINKING,
    ),
    # Its structured output guide shows json_object only.
    Provider(
        "GLM",
        ("https://open.bigmodel.cn/api/paas/v4", "https://api.z.ai/api/paas/v4"),
        dialect=RequestFormat("object"),
        extra_body=_NO_THINKING,
    ),
    # No JSON mode is documented. Its OpenAI API page has reasoning_split, to keep thinking out of the text.
    Provider(
        "MiniMax",
        ("https://api.minimaxi.com/v1", "https://api.minimax.io/v1"),
        dialect=RequestFormat("prompt", limit_field="max_completion_tokens"),
        extra_body={"reasoning_split": True},
    ),
    Provider("Ollama", ("http://localhost:11434/v1", "http://127.0.0.1:11434/v1"), needs_key=False),
    # Its reasoning models refuse max_tokens.
    Provider(
        "OpenAI", ("https://api.openai.com/v1",), dialect=RequestFormat(limit_field="max_completion_tokens")
    ),
    # Its schema rules refuse bounds on strings and arrays.
    Provider(
        "Anthropic", ("https://api.anthropic.com",), api="anthropic", dialect=RequestFormat(bounds=False)
    ),
)


def provider_at(base_url: str) -> Provider | None:
    host = host_of(base_url)
    return next((known for known in PROVIDERS if host in map(host_of, known.base_urls)), None)


def host_of(url: str) -> str:
    """The host and any port, without a user name or password."""
    return urlsplit(url).netloc.rpartition("@")[2].lower()
