"""Resolving OpenClaw's model, and the routes to it that expose no tools or private files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from clawbond.openclaw.config import OpenClaw, as_dict, as_list, dig
from clawbond.openclaw.program import Program, Version, parse_version

ISOLATED_SINCE: Version = (2026, 9, 6)
"""The oldest release in which we saw `llm-task` and `infer` send nothing but the prompt.

In 2026.3.28, `llm-task` also sends MEMORY.md and USER.md.
"""
_GATEWAY_PORT = 18789
_ANTHROPIC = "anthropic-messages"
_OPENAI = "openai-completions"
# What OpenClaw writes where the real key is in its own store, and its subscription tokens.
_NOT_A_KEY = re.compile(r"secretref-|__OPENCLAW_|oauth:|sk-ant-oat|.*-oauth$")
_VARIABLE_NAME = re.compile(r"\$([A-Z][A-Z0-9_]*)|([A-Z][A-Z0-9_]*_(?:KEY|TOKEN))")


@dataclass(frozen=True)
class ProviderRoute:
    """The provider itself, with the key that OpenClaw's config gives for it."""

    base_url: str
    model: str
    anthropic: bool
    bearer: bool
    """Whether the key goes in `Authorization` even on Anthropic's protocol."""
    key: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)


@dataclass(frozen=True)
class GatewayRoute:
    """An address of the gateway on this machine."""

    url: str
    token: str | None = field(repr=False)


def primary_model(openclaw: OpenClaw, agent_id: str | None = None) -> str | None:
    """Return that agent's model, or the default agent's, as `provider/model`."""
    entries = [openclaw.agents.get(agent_id or openclaw.default_agent_id)]
    entries.append(dig(openclaw.config, "agents", "defaults"))
    for entry in entries:
        written = openclaw.text(dig(entry, "model")) or openclaw.text(dig(entry, "model", "primary"))
        if written:
            name, profile = split_profile(written)
            return full_name(name, entries, dig(openclaw.config, "models", "providers")) + profile
    return None


def provider_route(openclaw: OpenClaw, model: str) -> ProviderRoute | None:
    """Build a direct route. None if the config lacks the address or key, or the API is unknown."""
    if split_profile(model)[1]:
        return None  # That profile's key is in OpenClaw's own store.
    name, _, model_id = model.partition("/")
    provider = provider_named(name, dig(openclaw.config, "models", "providers"))
    entry = next((m for m in as_list(dig(provider, "models")) if dig(m, "id") == model_id), None)
    base_url = openclaw.text(dig(entry, "baseUrl") or dig(provider, "baseUrl"))
    api = dig(entry, "api") or dig(provider, "api") or _OPENAI
    key = _secret(openclaw, dig(provider, "apiKey"))
    if not (model_id and base_url and key) or dig(provider, "auth") in ("oauth", "aws-sdk"):
        return None
    if api == "ollama":
        base_url, api = base_url.rstrip("/").removesuffix("/v1") + "/v1", _OPENAI
    if api not in (_OPENAI, _ANTHROPIC):
        return None
    headers = {}
    for written in (dig(provider, "headers"), dig(entry, "headers")):
        for header, value in as_dict(written).items():
            if (resolved := _secret(openclaw, value)) is None:
                return None
            headers[header] = resolved
    bearer = dig(provider, "authHeader") is True
    return ProviderRoute(base_url, model_id, api == _ANTHROPIC, bearer, key, headers)


def gateway_route(openclaw: OpenClaw, program: Program | None) -> GatewayRoute | None:
    """Build the `llm-task` route, if it is enabled and every sign of the version says it is private."""
    config = openclaw.config
    signs = [parse_version(dig(config, "meta", "lastTouchedVersion")), program.version if program else None]
    if min(filter(None, signs), default=(0, 0, 0)) < ISOLATED_SINCE:
        return None
    if dig(config, "plugins", "entries", "llm-task", "enabled") is not True:
        return None
    return local_gateway(openclaw, "/tools/invoke")


def local_gateway(openclaw: OpenClaw, path: str) -> GatewayRoute | None:
    """Build a route to that path, if the gateway is on this machine and we can read its token."""
    gateway = dig(openclaw.config, "gateway")
    if dig(gateway, "mode") == "remote" or dig(gateway, "tls", "enabled"):
        return None
    port = str(openclaw.variables.get("OPENCLAW_GATEWAY_PORT") or dig(gateway, "port") or _GATEWAY_PORT)
    if not re.fullmatch(r"[0-9]{1,5}", port):
        return None
    # The token carries an operator's full rights, so the host is never taken from the config.
    url = f"http://127.0.0.1:{port}{path}"
    mode = dig(gateway, "auth", "mode")
    if mode == "none":
        return GatewayRoute(url, None)
    kind = "password" if mode == "password" else "token"
    token = _secret(openclaw, dig(gateway, "auth", kind))
    token = token or openclaw.variables.get(f"OPENCLAW_GATEWAY_{kind.upper()}")
    return GatewayRoute(url, token) if token else None


def _secret(openclaw: OpenClaw, written: object) -> str | None:
    """Resolve a key given as text or by a variable. Only OpenClaw can follow other references."""
    if dig(written, "source") == "env":
        return openclaw.variables.get(str(dig(written, "id")))
    text = openclaw.text(written)
    if text and (variable := _VARIABLE_NAME.fullmatch(text)):
        text = openclaw.variables.get(variable[1] or variable[2])
    return None if not text or _NOT_A_KEY.match(text) else text


# A date or a quantisation after an @ belongs to the model's own id.
_OWN_SUFFIX = re.compile(r"\d{8}|i?q\d+(_[a-z0-9]+)*|\d+bit", re.IGNORECASE)


def split_profile(written: str) -> tuple[str, str]:
    """Split `acme/small@work` into the model and `@work`, which picks a log-in and may be empty."""
    _, *suffixes = written.rpartition("/")[2].split("@")
    while suffixes and _OWN_SUFFIX.fullmatch(suffixes[0]):
        del suffixes[0]
    profile = "".join(f"@{suffix}" for suffix in suffixes)
    return written.removesuffix(profile), profile


def full_name(name: str, agents: Sequence[object], providers: object) -> str:
    """Resolve an alias or a bare name to `provider/model`, where the config tells.

    `agents` are the entries whose `models` may give aliases, the one that wins first.
    """
    aliases = [
        (str(dig(details, "alias") or "").lower(), full)
        for agent in agents
        for full, details in as_dict(dig(agent, "models")).items()
    ]
    if aliased := next((full for alias, full in aliases if alias == name.lower()), None):
        return aliased
    provider, qualified, model = name.partition("/")
    if not qualified:
        offering = [key for key, entry in as_dict(providers).items() if name in _model_ids(entry)]
        return f"{offering[0]}/{name}" if len(offering) == 1 else name
    if not model or model in _model_ids(provider_named(provider, providers)):
        return name
    its_own = [(alias, full) for alias, full in aliases if full.lower().startswith(f"{provider.lower()}/")]
    return next((full for alias, full in its_own if alias == model.lower()), name)


def provider_named(name: str, providers: object) -> object:
    """Find an entry of `models.providers` by its name, in any letter case."""
    return next((entry for key, entry in as_dict(providers).items() if key.lower() == name.lower()), None)


def _model_ids(provider: object) -> list[object]:
    return [dig(model, "id") for model in as_list(dig(provider, "models"))]
