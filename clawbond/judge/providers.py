"""Known providers' defaults, which save a refused request, and the file of their keys.

Thinking is switched off where a provider allows it, since it can cost more than a whole day's budget.
`model_extra_body` overrides that.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from clawbond.errors import SetupError
from clawbond.files import PRIVATE, read_text, replace
from clawbond.judge.model import Api
from clawbond.judge.request_format import RequestFormat


@dataclass(frozen=True)
class Provider:
    name: str
    base_urls: tuple[str, ...]
    """The usual one first, then the one for accounts outside China."""
    api: Api = "openai"
    format: RequestFormat = field(default_factory=RequestFormat)
    extra_body: Mapping[str, object] = field(default_factory=dict)
    needs_key: bool = True


_NO_THINKING = {"thinking": {"type": "disabled"}}

PROVIDERS = (
    # Its JSON Output guide offers json_object alone, and thinking is on by default.
    Provider(
        "DeepSeek", ("https://api.deepseek.com",), format=RequestFormat("object"), extra_body=_NO_THINKING
    ),
    # Model Studio takes json_schema on few models, and many refuse JSON or a plain reply while thinking.
    Provider(
        "Qwen",
        (
            "https://dashscope.aliyuncs.com/compatible-mode/v1",
            "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        ),
        format=RequestFormat("object"),
        extra_body={"enable_thinking": False},
    ),
    # K2.6 takes no temperature, and resellers' references call max_tokens deprecated.
    Provider(
        "Kimi",
        ("https://api.moonshot.cn/v1", "https://api.moonshot.ai/v1"),
        format=RequestFormat(limit_field="max_completion_tokens"),
        extra_body=_NO_THINKING,
    ),
    # Its structured output guide shows json_object only.
    Provider(
        "GLM",
        ("https://open.bigmodel.cn/api/paas/v4", "https://api.z.ai/api/paas/v4"),
        format=RequestFormat("object"),
        extra_body=_NO_THINKING,
    ),
    # No JSON mode is documented. Its OpenAI API page has reasoning_split, to keep thinking out of the text.
    Provider(
        "MiniMax",
        ("https://api.minimaxi.com/v1", "https://api.minimax.io/v1"),
        format=RequestFormat("prompt", limit_field="max_completion_tokens"),
        extra_body={"reasoning_split": True},
    ),
    Provider("Ollama", ("http://localhost:11434/v1", "http://127.0.0.1:11434/v1"), needs_key=False),
    # Its reasoning models refuse max_tokens.
    Provider(
        "OpenAI", ("https://api.openai.com/v1",), format=RequestFormat(limit_field="max_completion_tokens")
    ),
    # Its schema rules refuse bounds on strings and arrays.
    Provider(
        "Anthropic", ("https://api.anthropic.com",), api="anthropic", format=RequestFormat(bounds=False)
    ),
)


def provider_at(base_url: str) -> Provider | None:
    host = host_of(base_url)
    return next((known for known in PROVIDERS if host in map(host_of, known.base_urls)), None)


def host_of(url: str) -> str:
    """Return the host and any port, without a user name or password."""
    return urlsplit(url).netloc.rpartition("@")[2].lower()


_NO_HOST = ""


def read_key(path: Path, base_url: str, *, settings_url: str | None) -> str | None:
    """Read the key for that host. One that names no host belongs to the address in the settings."""
    keys = _read(path)
    host = host_of(base_url)
    key = keys.get(host) or (keys.get(_NO_HOST) if settings_url and host_of(settings_url) == host else None)
    if key and os.name == "posix" and path.stat().st_mode & 0o077:
        raise SetupError(f"Other users can read the model's key. Run: chmod 600 {path}")
    return key


def save_key(path: Path, base_url: str, key: str) -> None:
    """Save that host's key beside the others, as a line `HOST KEY`."""
    keys = {**_read(path), host_of(base_url): key.strip()}
    if path.exists():
        path.chmod(PRIVATE)
    lines = (f"{host} {value}".strip() + "\n" for host, value in keys.items())
    replace(path, "".join(lines).encode(), mode=PRIVATE)


def _read(path: Path) -> dict[str, str]:
    try:
        lines = (read_text(path) or "").splitlines()
    except OSError as error:
        raise SetupError(
            f"{path} cannot be read ({error.strerror}). It must be a file of your own."
        ) from None
    rows = [line.split() for line in lines if line.strip() and not line.startswith("#")]
    if any(len(row) > 2 for row in rows):
        raise SetupError(f"Each line of {path} must be a key, or a host and its key.")
    return {row[0].lower() if len(row) == 2 else _NO_HOST: row[-1] for row in rows}
