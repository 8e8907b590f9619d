"""The model that an agent's settings and surroundings name."""

from collections.abc import Mapping
from pathlib import Path

from clawbond.home.settings import Settings
from clawbond.judge.choice import Model, ModelSettings, choose_model
from clawbond.openclaw.config import OpenClaw


def model_of(settings: Settings, env: Mapping[str, str], key_file: Path, openclaw: OpenClaw) -> Model | None:
    wanted = ModelSettings(
        base_url=settings.model_base_url,
        model=settings.model,
        api=settings.model_api,
        max_output_tokens=settings.model_max_output_tokens,
        temperature=settings.model_temperature,
        timeout_seconds=settings.model_timeout_seconds,
        extra_body=settings.model_extra_body,
    )
    return choose_model(wanted, env=env, key_file=key_file, openclaw=openclaw)
