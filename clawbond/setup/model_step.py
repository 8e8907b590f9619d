"""The step of `init` that finds or asks for the model. Nothing is saved until the model has answered."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from clawbond.errors import ClawbondError, SetupError
from clawbond.home.location import key_file
from clawbond.judge.choice import KEY_VARIABLE, NAME_VARIABLE, URL_VARIABLE
from clawbond.judge.model import Model
from clawbond.judge.providers import PROVIDERS, host_of, provider_at, read_key, save_key
from clawbond.net import NetworkError
from clawbond.openclaw.config import as_dict, as_list, dig
from clawbond.setup import model_probe
from clawbond.setup.context import Setup, is_address
from clawbond.text import sanitize_line
from clawbond.translation import translate

# Only suggestions: names come and go, and the probe shows at once when one has gone.
_SUGGESTED = {
    "DeepSeek": "deepseek-flash",
    "Qwen": "qwen-plus",
    "Kimi": "kimi-k2.6",
    "GLM": "glm-4.7",
    "MiniMax": "MiniMax-M2.7",
    "OpenAI": "gpt-6.1-terra",
    "Anthropic": "claude-haiku-4-5",
}


class Preset(NamedTuple):
    url: str
    model: str


# A provider's second address, where it has one, is for users outside China.
PRESETS = {
    provider.name.lower() + suffix: Preset(url, _SUGGESTED.get(provider.name, ""))
    for provider in PROVIDERS
    for suffix, url in zip(("", "-intl") if provider.needs_key else ("",), provider.base_urls, strict=False)
}
_NONE, _OTHER, _OPENAI = "none", "other", "openai"
# Its list does not say what a model can do or costs, so only these sizes of chat model count, best first.
_OPENAI_SIZES = ("-terra", "-mini", "-luna", "", "-sol", "-nano")


@dataclass(frozen=True)
class _Candidate:
    url: str
    name: str
    key: str = field(repr=False)


def set_up_model(setup: Setup) -> None:
    flags, ui = setup.flags, setup.ui
    ui.heading("model.heading")
    if flags.provider == _NONE:
        ui.say("model.left")
        return
    by_flags = flags.provider or flags.model_url or flags.model or flags.model_key
    has_model = False
    try:
        has_model = _use(setup, _from_flags(setup)) if by_flags else _use_found(setup)
    except ClawbondError as error:
        if not ui.interactive:
            raise SetupError(
                f"{error} The agent is saved: run `{setup.rerun}` once that is mended."
            ) from None
        ui.say("model.failed", reason=error)
    if not has_model and ui.interactive:
        has_model = _ask_until_one_answers(setup)
    if not has_model:
        ui.say("model.left" if _is_configured(setup) else "model.none")


def _use_found(setup: Setup) -> bool:
    """Offer the model that a beat would use now, and tell whether the owner took it."""
    settings, env = setup.settings, setup.env
    model = model_probe.find_model(settings, env, key_file(setup.root))
    if model is None or not setup.ui.confirm(
        "model.found", default=True, model=translate(model.description, setup.ui.language)
    ):
        return False
    _probe(setup, model)
    # What only this terminal knows would be gone in the next one.
    url = env.get(URL_VARIABLE, "").strip()
    if is_address(url) and not (settings.model_base_url or settings.model):
        setup.save(model_base_url=url, model=model.name)
    if key := env.get(KEY_VARIABLE, "").strip():
        _save_key(setup, model.address, key)
    return True


def _is_configured(setup: Setup) -> bool:
    try:
        return model_probe.find_model(setup.settings, setup.env, key_file(setup.root)) is not None
    except ClawbondError:
        return True


def _from_flags(setup: Setup) -> _Candidate:
    flags, settings = setup.flags, setup.settings
    preset = PRESETS.get(flags.provider or "")
    url = flags.model_url or (preset.url if preset else settings.model_base_url)
    if not url:
        raise SetupError("The model needs an address. Give --provider or --model-url.")
    return _complete(setup, flags.provider or "", _Candidate(url, flags.model or "", flags.model_key or ""))


def _ask_until_one_answers(setup: Setup) -> bool:
    ui = setup.ui
    options = {name: host_of(preset.url) for name, preset in PRESETS.items()}
    options |= {_OTHER: ui.words("model.other"), _NONE: ui.words("model.later")}
    choice, last = ui.choose("model.which", options), _Candidate("", "", "")
    while choice != _NONE:
        try:
            last = _ask_about(setup, choice, last)
            return _use(setup, last)
        except ClawbondError as error:
            ui.say("model.failed", reason=error)
        choice = ui.choose_again("model.again", options, default=choice)
    return False


def _ask_about(setup: Setup, choice: str, last: _Candidate) -> _Candidate:
    """Ask for the address, name and key. The last try is the default, its key only for the same host."""
    preset = PRESETS.get(choice)
    if preset:
        url = preset.url
    else:
        url = setup.ui.ask_until(
            "model.address",
            lambda text: text if is_address(text) else None,
            otherwise="model.not_an_address",
            default=last.url or setup.settings.model_base_url or "",
        )
    return _complete(
        setup, choice, _Candidate(url, "", ""), last if host_of(last.url) == host_of(url) else None
    )


def _complete(setup: Setup, provider: str, given: _Candidate, tried: _Candidate | None = None) -> _Candidate:
    """Ask for the name and the key, where they were not given."""
    url, key, settings, tried = given.url, given.key, setup.settings, tried or _Candidate("", "", "")
    preset = PRESETS[provider].model if provider in PRESETS else ""
    default = tried.name or (settings.model if settings.model_base_url == url else "") or preset
    if not given.name and (provider == _OPENAI or url == PRESETS[_OPENAI].url):
        key = key or _ask_key(setup, url, tried=tried.key)
        default = _lasting(setup, url, key, default)
        return _Candidate(url, _ask_name(setup, default), key)
    name = given.name or _ask_name(setup, default)
    return _Candidate(url, name, key or _ask_key(setup, url, tried=tried.key))


def _lasting(setup: Setup, url: str, key: str, wanted: str) -> str:
    """Return `wanted` unless OpenAI lacks it or will shut it down, and else its newest like model.

    https://developers.openai.com/api/reference/resources/models/methods/list
    """
    rows = []
    with suppress(NetworkError):  # The probe says what is wrong.
        headers = {"Authorization": f"Bearer {key}"} if key.isascii() and key.isprintable() and key else {}
        reply = setup.runtime.http.request("GET", f"{url}/models", seconds=15, headers=headers)
        rows = [as_dict(row) for row in as_list(dig(reply.json(), "data"))]
    ends = {str(row.get("id")): row.get("shutdown_date") for row in rows}
    if not ends or (wanted in ends and not ends[wanted]):
        return wanted
    if ends.get(wanted):
        setup.ui.say("model.shuts_down", model=wanted, date=sanitize_line(str(ends[wanted]), 10))
    for size in _OPENAI_SIZES:
        versions = {
            (int(found[1]), int(found[2] or 0)): name
            for name, end in ends.items()
            if not end and (found := re.fullmatch(rf"gpt-(\d\d?)(?:\.(\d\d?))?{size}", name))
        }
        if versions:
            return versions[max(versions)]
    return ""


def _ask_name(setup: Setup, default: str) -> str:
    if setup.ui.interactive:
        return setup.ui.ask_until(
            "model.name", lambda text: text or None, otherwise="ask.needed", default=default
        )
    if not default:
        raise SetupError("The model needs a name. Give --model.")
    return default


def _ask_key(setup: Setup, url: str, *, tried: str = "") -> str:
    env, provider, host = setup.env, provider_at(url), host_of(url)
    # A key that was set for another host must not go to this one.
    meant_for = env.get(URL_VARIABLE) or setup.settings.model_base_url or url
    known = tried or (env.get(KEY_VARIABLE, "").strip() if host_of(meant_for) == host else "")
    known = known or read_key(key_file(setup.root), url, settings_url=setup.settings.model_base_url) or ""
    if provider and not provider.needs_key:
        return known
    question = "model.other_key" if known else "model.key" if provider else "model.key_if_any"
    key = setup.ui.ask(question, hidden=True, host=host) or known
    if provider and not key:
        raise SetupError(f"{provider.name} needs a key. Type it, give --key-stdin, or set {KEY_VARIABLE}.")
    return key


def _use(setup: Setup, candidate: _Candidate) -> bool:
    settings = setup.settings
    changes: dict[str, object] = {"model_base_url": candidate.url, "model": candidate.name}
    if settings.model_base_url not in (None, candidate.url):
        # These described the provider that is being replaced.
        changes |= {"model_api": None, "model_extra_body": {}}
    model = model_probe.find_model(
        settings.model_copy(update=changes), {KEY_VARIABLE: candidate.key}, key_file(setup.root)
    )
    assert model is not None
    _probe(setup, replace(model, cure="the address, the model's name and the key that you gave"))
    if candidate.key:
        _save_key(setup, candidate.url, candidate.key)
    setup.save(**changes)
    variables = {URL_VARIABLE: candidate.url, NAME_VARIABLE: candidate.name, KEY_VARIABLE: candidate.key}
    if overriding := [
        name for name, ours in variables.items() if setup.env.get(name, "").strip() not in ("", ours)
    ]:
        setup.ui.say("model.overridden", variables=", ".join(overriding))
        setup.forget_variables(*variables)
    return True


def _probe(setup: Setup, model: Model) -> None:
    setup.ui.terminal.progress(setup.ui.words("model.trying", model=model.name))
    with setup.open() as agent:
        model_probe.probe(model, agent.journal, setup.runtime)
    setup.ui.say("model.works", model=model.name)


def _save_key(setup: Setup, url: str, key: str) -> None:
    save_key(key_file(setup.root), url, key)
    setup.ui.say("model.key_kept", path=key_file(setup.root))
