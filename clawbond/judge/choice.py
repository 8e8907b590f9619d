"""Choosing the model: the environment's, else the settings', else OpenClaw's own."""

import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from clawbond.errors import SetupError
from clawbond.judge.direct import ChatModel, MessagesModel
from clawbond.judge.errors import NoModelRoute
from clawbond.judge.model import Api, Model, ModelSettings
from clawbond.judge.providers import host_of, provider_at, read_key
from clawbond.judge.request_format import RequestFormat
from clawbond.judge.through_openclaw import CommandModel, GatewayModel, upgrade_or_set
from clawbond.openclaw import routes
from clawbond.openclaw.config import OpenClaw
from clawbond.openclaw.program import find_program

__all__ = ["Model", "ModelSettings", "choose_model"]

URL_VARIABLE = "CLAWBOND_MODEL_BASE_URL"
NAME_VARIABLE = "CLAWBOND_MODEL"
KEY_VARIABLE = "CLAWBOND_MODEL_API_KEY"
_PRIVATE_HEADER = re.compile("auth|key|token|secret", re.I)
_RESERVED = {"model", "messages", "system", "stream", "response_format", "tools", "functions", "mcp_servers"}


def choose_model(
    settings: ModelSettings,
    *,
    env: Mapping[str, str],
    key_file: Path,
    openclaw: OpenClaw,
    agent_id: str | None = None,
) -> Model | None:
    """Build the configured model, or return None. Makes no request and starts no process.

    Where the model is OpenClaw's, it is that of the agent `agent_id`, or of the default agent.

    Raises `SetupError` for a half-made configuration, `NoModelRoute` (a kind of it) where OpenClaw's
    model cannot be borrowed safely, and `DamagedFile` for OpenClaw's config.
    """
    if taken := sorted(_RESERVED & set(settings.extra_body)):
        raise SetupError(f"`model_extra_body` may not set `{taken[0]}`. Remove it from {settings.kept_in}.")
    return _owners_model(settings, env, key_file) or _openclaws_model(settings, openclaw, agent_id)


def _owners_model(settings: ModelSettings, env: Mapping[str, str], key_file: Path) -> Model | None:
    url, name, key = (env.get(each, "").strip() for each in (URL_VARIABLE, NAME_VARIABLE, KEY_VARIABLE))
    settings_url = (settings.base_url or "").strip()
    if settings_url:
        _check_address(settings_url, f"`model_base_url` in {settings.kept_in}")
    if url:
        _check_address(url, URL_VARIABLE)
        source, where = "the environment", f"{URL_VARIABLE} and {NAME_VARIABLE}"
    else:
        url, name = settings_url, name or (settings.model or "").strip()
        source, where = settings.kept_in, f"`model_base_url` and `model` in {settings.kept_in}"
    if not (url or name or key):
        return None
    if not url:
        given = "name" if name else f"key ({KEY_VARIABLE})"
        raise SetupError(
            f"A model's {given} is set, but not its address. "
            f"Set {URL_VARIABLE} and {NAME_VARIABLE}, or {where}."
        )
    if not name:
        raise SetupError(f"A model's address is set, but not its name. Set both {where}.")
    cure = f"{where}, and the key in {KEY_VARIABLE if key else key_file}"
    key = key or read_key(key_file, url, settings_url=settings_url) or ""
    provider = provider_at(url)
    if not key and provider and provider.needs_key:
        raise SetupError(
            f"{provider.name} needs a key. Set {KEY_VARIABLE}, or put it in {key_file} (mode 600)."
        )
    # `model_api` describes the settings' address, which the environment may have replaced.
    api = (settings.api if url == settings_url or not settings_url else None) or _api_at(url)
    return _direct(settings, url, name, api, key, {}, source, cure)


def _openclaws_model(settings: ModelSettings, openclaw: OpenClaw, agent_id: str | None) -> Model | None:
    name = routes.primary_model(openclaw, agent_id)
    if name is None:
        return None
    cure = f"the model and its provider in {openclaw.config_path}"
    if route := routes.provider_route(openclaw, name):
        _check_address(route.base_url, f"The `baseUrl` of {name} in {openclaw.config_path}")
        headers = ({"Authorization": f"Bearer {route.key}"} if route.bearer else {}) | route.headers
        api: Api = "anthropic" if route.anthropic else "openai"
        source = "OpenClaw's config"
        return _direct(settings, route.base_url, route.model, api, route.key, headers, source, cure)
    program, by_command = find_program(openclaw), None
    # An agent that has a folder but has left the config is unknown to `--agent`, and has the default model.
    is_default = agent_id in (None, openclaw.default_agent_id)
    shares_model = name == routes.primary_model(openclaw)
    other = None if is_default or (shares_model and agent_id not in openclaw.agents) else agent_id
    if program and (program.version is None or program.version >= routes.ISOLATED_SINCE):
        by_command = CommandModel(
            name=name,
            description=f"{name} through `openclaw infer`, from OpenClaw's config",
            address=str(openclaw.config_path),
            secrets=(),
            settings=settings,
            cure=cure,
            format=RequestFormat("prompt"),
            program=program,
            agent_id=other,
        )
    # llm-task answers with the default agent's model and log-in.
    if other is None and (gateway := routes.gateway_route(openclaw, program)):
        return GatewayModel(
            name=name,
            description=f"{name} through llm-task at {host_of(gateway.url)}, from OpenClaw's config",
            address=gateway.url,
            secrets=(gateway.token,) if gateway.token else (),
            settings=settings,
            cure=cure,
            format=RequestFormat("prompt"),
            fallback=by_command,
            token=gateway.token,
        )
    if by_command:
        return by_command
    obstacle = (
        f"this version of OpenClaw may show the model your private files. {upgrade_or_set(settings)}"
        if program
        else f"`{openclaw.command}` was not found. "
        f"Put it on PATH, or set `model_base_url` and `model` in {settings.kept_in}."
    )
    raise NoModelRoute(
        f"OpenClaw's model {name} cannot be borrowed: its config gives no key that we can use, and {obstacle}"
    )


def _direct(
    settings: ModelSettings,
    url: str,
    name: str,
    api: Api,
    key: str,
    headers: Mapping[str, str],
    source: str,
    cure: str,
) -> Model:
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise SetupError(f"The model's key holds a space or a character that no key has. Check {cure}.")
    provider = provider_at(url)
    if provider and provider.api != api:
        provider = None
    if api == "anthropic":
        sent = {"anthropic-version": "2023-06-01", **({"x-api-key": key} if key else {})}
    else:
        sent = {"Authorization": f"Bearer {key}"} if key else {}
    private = [value for header, value in headers.items() if _PRIVATE_HEADER.search(header)]
    return (MessagesModel if api == "anthropic" else ChatModel)(
        name=name,
        description=f"{name} at {host_of(url)}, from {source}",
        address=url,
        secrets=tuple(filter(None, [key, urlsplit(url).password, *private])),
        settings=settings,
        cure=cure,
        format=provider.format if provider else RequestFormat(),
        headers={header.lower(): value for header, value in {**sent, **headers}.items()},
        extra_body={**(provider.extra_body if provider else {}), **settings.extra_body},
    )


def _api_at(url: str) -> Api:
    """Guess the API from the address. Several providers offer Anthropic's under a path of that name."""
    provider = provider_at(url)
    if "anthropic" in urlsplit(url).path.split("/")[-2:]:
        return "anthropic"
    return provider.api if provider else "openai"


def _check_address(url: str, what: str) -> None:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        sound = False
    if not sound or " " in url:
        raise SetupError(f"{what} is not a web address. Write it like https://api.deepseek.com.")
