"""Choosing the model that summarises conversations, and naming it for the owner's consent."""

from dataclasses import replace

from clawbond.errors import SetupError
from clawbond.judge.choice import KEY_VARIABLE, NAME_VARIABLE, URL_VARIABLE, Model, choose_model
from clawbond.judge.model import ModelSettings
from clawbond.judge.providers import host_of, provider_at, read_key
from clawbond.memory.place import Place
from clawbond.memory.setting_keys import FlushModel, flush_variables
from clawbond.memory.settings import MemorySettings


def model_in_force(place: Place, settings: MemorySettings, agent_id: str | None = None) -> Model | None:
    """Return that agent's model, or None if nothing is sent. Raises for a half-configured one."""
    if settings.local_only:
        return None
    chosen, env = dedicated_model(settings)
    model = choose_model(chosen, env=env, key_file=place.key_file, openclaw=place.openclaw, agent_id=agent_id)
    given = [name for name in (URL_VARIABLE, NAME_VARIABLE) if name in env]
    if model and any(env[name] != place.env.get(name, "").strip() for name in given):
        # Memory's own model came by the general variables, which the owner has not set to it.
        return replace(model, cure="memory's model and its key (`clawbond memory config`)")
    return model


def name_and_host(model: Model) -> str:
    return model.description.rpartition(", from ")[0]


def other_agents_differ(place: Place, model: Model) -> bool:
    """Return whether some of OpenClaw's agents may use another model than the default agent's."""
    agents = place.openclaw.agents.values() if model.description.endswith("OpenClaw's config") else []
    return len(agents) > 1 and any(entry.get("model") for entry in agents)


OWN_KEY_VARIABLE = "CLAWBOND_MEMORY_API_KEY"


def dedicated_model(own: MemorySettings) -> tuple[ModelSettings, dict[str, str]]:
    """Build the settings and environment for `choose_model`, so that it uses no other host's key.

    `SESSION_MEMORY_LLM_*` comes first, then memory's settings; with neither, the general model stays.
    """
    place, env = own.place, dict(own.place.env)
    general = {name: env.pop(name, "").strip() for name in (URL_VARIABLE, NAME_VARIABLE, KEY_VARIABLE)}
    url, name, api, key = own.model_base_url, own.model, own.model_api, env.get(OWN_KEY_VARIABLE, "")
    if flush := FlushModel.named_by(flush_variables(env)):
        url, name, api, key = flush
    # The address goes by the environment: with one in the settings, a key in the key file that names
    # no host, and belongs to the heartbeat's model, would be sent to it.
    settings = ModelSettings(
        api=api if url else None,
        max_output_tokens=own.model_max_output_tokens,
        timeout_seconds=own.model_timeout_seconds,
        extra_body=own.model_extra_body or {},
        kept_in="memory's settings (`clawbond memory config`)",
    )
    if not (url or name):
        # A name or a key without an address completes the heartbeat's settings, which are not ours.
        return settings, env | general if general[URL_VARIABLE] else env
    if not (url and name):
        given, missing = ("model_base_url", "model") if url else ("model", "model_base_url")
        raise SetupError(
            f"Memory's `{given}` is set, but not its `{missing}`. Run: clawbond memory config {missing} VALUE"
        )
    if not key.strip() and _same_host(general[URL_VARIABLE], url):
        key = general[KEY_VARIABLE]
    provider = provider_at(url)
    if provider and provider.needs_key and not (key or read_key(place.key_file, url, settings_url=None)):
        variable = "SESSION_MEMORY_LLM_API_KEY" if flush else OWN_KEY_VARIABLE
        raise SetupError(
            f"Memory's model at {provider.name} needs a key. "
            f"Set {variable}, or add the line `{host_of(url)} KEY` to {place.key_file} (mode 600)."
        )
    return settings, env | {URL_VARIABLE: url, NAME_VARIABLE: name, KEY_VARIABLE: key.strip()}


def _same_host(one: str, other: str) -> bool:
    try:
        return bool(one) and host_of(one) == host_of(other)
    except ValueError:
        return False
