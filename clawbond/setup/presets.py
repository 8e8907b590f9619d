"""The providers that `init` offers by name."""

from dataclasses import dataclass

from clawbond.judge.providers import PROVIDERS

# Only suggestions: names come and go, and the proof shows at once when one has gone.
_SUGGESTED = {
    "DeepSeek": "deepseek-v4-flash",
    "Qwen": "qwen-plus",
    "Kimi": "kimi-k2.6",
    "GLM": "glm-4.7",
    "MiniMax": "MiniMax-M2.7",
    "OpenAI": "gpt-5-mini",
    "Anthropic": "claude-haiku-4-5",
}


@dataclass(frozen=True)
class Preset:
    url: str
    model: str


def _presets() -> dict[str, Preset]:
    found = {}
    for provider in PROVIDERS:
        name, model = provider.name.lower(), _SUGGESTED.get(provider.name, "")
        found[name] = Preset(provider.base_urls[0], model)
        if provider.needs_key and len(provider.base_urls) > 1:
            found[f"{name}-intl"] = Preset(provider.base_urls[1], model)
    return found


PRESETS = _presets()
