"""Which of the owner's models is chosen, and where its key may go."""

from typing import Any

import pytest

from clawbond.errors import SetupError
from clawbond.judge.direct import DirectModel
from clawbond.judge.model import Request
from clawbond.judge.providers import save_key
from tests.judge.stub import KEY, SCHEMA, Owner, Stub, question


def test_nothing_configured_is_no_model(newcomer: Owner) -> None:
    assert newcomer.choose() is None


def test_environment_beats_the_settings(owner: Owner, stub: Stub) -> None:
    model = owner.choose(base_url="https://models.example/v1", model="other", api="anthropic")

    assert isinstance(model, DirectModel)
    assert model.description == f"small at {stub.url.removeprefix('http://')}, from the environment"
    assert (model.url(), model.secrets) == (f"{stub.url}/v4/chat/completions", (KEY,))
    assert KEY not in repr(model)


def test_bare_key_goes_to_the_settings_host_and_no_other(newcomer: Owner, stub: Stub) -> None:
    newcomer.key_file.write_text(f"{KEY}\n")
    newcomer.key_file.chmod(0o600)

    newcomer.beat(base_url=stub.url, model="small").ask(question())
    newcomer.env.update(CLAWBOND_MODEL_BASE_URL=stub.url, CLAWBOND_MODEL="small")
    newcomer.beat(base_url="https://models.example", model="small").ask(question())

    assert [seen.headers.get("authorization") for seen in stub.seen] == [f"Bearer {KEY}", None]


def test_saved_key_follows_its_host(newcomer: Owner) -> None:
    save_key(newcomer.key_file, "https://one.example/v1", "key-for-one")
    save_key(newcomer.key_file, "https://two.example/v1", "key-for-two")

    models = [
        newcomer.choose(base_url=f"https://{name}.example", model="m") for name in ("one", "two", "six")
    ]

    assert [model and model.secrets for model in models] == [("key-for-one",), ("key-for-two",), ()]


def test_key_that_others_can_read_is_not_used(newcomer: Owner) -> None:
    newcomer.key_file.write_text(KEY)
    newcomer.key_file.chmod(0o644)

    with pytest.raises(SetupError, match="chmod 600"):
        newcomer.choose(base_url="https://models.example", model="m")


@pytest.mark.parametrize(
    ("env", "settings", "words"),
    [
        ({"CLAWBOND_MODEL_BASE_URL": "https://a.example"}, {"model": "m"}, "not its name"),
        ({"CLAWBOND_MODEL": "m"}, {}, "not its address"),
        ({"CLAWBOND_MODEL_API_KEY": KEY}, {}, "not its address"),
        ({}, {"base_url": "https://a.example"}, "not its name"),
        ({}, {"base_url": "a.example/v1", "model": "m"}, "not a web address"),
        ({}, {"base_url": "http://a.example:port", "model": "m"}, "not a web address"),
        ({}, {"base_url": "https://api.deepseek.com/v1", "model": "m"}, "DeepSeek needs a key"),
        ({"CLAWBOND_MODEL_API_KEY": "“key”"}, {"base_url": "https://a.example", "model": "m"}, "no key has"),
        ({}, {"base_url": "https://a.example", "model": "m", "extra_body": {"tools": []}}, "may not set"),
    ],
)
def test_half_made_configuration_says_what_is_missing(
    newcomer: Owner, env: dict[str, str], settings: dict[str, Any], words: str
) -> None:
    newcomer.env.update(env)

    with pytest.raises(SetupError, match=words):
        newcomer.choose(**settings)


@pytest.mark.parametrize(
    ("given", "called"),
    [
        ("https://open.bigmodel.cn/api/paas/v4/", "https://open.bigmodel.cn/api/paas/v4/chat/completions"),
        ("https://a.example/v1/chat/completions", "https://a.example/v1/chat/completions"),
        ("https://a.example/d?api-version=1", "https://a.example/d/chat/completions?api-version=1"),
        ("https://api.anthropic.com/v1", "https://api.anthropic.com/v1/messages"),
        ("https://api.minimax.io/anthropic", "https://api.minimax.io/anthropic/v1/messages"),
    ],
)
def test_address_is_completed_for_its_protocol(owner: Owner, given: str, called: str) -> None:
    owner.env["CLAWBOND_MODEL_BASE_URL"] = given
    model = owner.choose()

    assert isinstance(model, DirectModel) and model.url() == called


@pytest.mark.parametrize(("extra", "thinking"), [({}, {"type": "disabled"}), ({"thinking": None}, None)])
def test_known_provider_starts_from_its_quirks(owner: Owner, extra: dict[str, Any], thinking: object) -> None:
    owner.env["CLAWBOND_MODEL_BASE_URL"] = "https://api.deepseek.com/v1"
    model = owner.choose(extra_body=extra)
    assert isinstance(model, DirectModel)

    body = model.body(Request("posts", "", "{}", SCHEMA, model.format))

    assert (body["response_format"], body.get("thinking")) == ({"type": "json_object"}, thinking)
