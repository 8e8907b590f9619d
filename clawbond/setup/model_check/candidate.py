"""The model that a beat would use, and the prompts that it would be given."""

from contextlib import closing
from dataclasses import replace

from clawbond.agent.agent import Runtime
from clawbond.errors import SetupError
from clawbond.home.location import key_file
from clawbond.judge.model import Model
from clawbond.judge.prompts import Brief
from clawbond.setup import proof
from clawbond.setup.doctor.patient import Patient
from clawbond.setup.model_check.situations import sample_brief


def find_candidate(runtime: Runtime, agent: str | None, timeout: float | None) -> tuple[Model, Brief]:
    """With no agent at all, the environment's or OpenClaw's model and the shipped prompts. Writes nothing."""
    with closing(Patient(runtime, agent)) as patient:
        if not patient.found and (agent or any(patient.root.glob("agents/*/credentials.json"))):
            raise SetupError(patient.why_not_found)
        if patient.found and patient.reading.damage:
            raise SetupError(f"The agent's model is not known. {patient.reading.damage}")
        model = proof.find_model(patient.settings, runtime.env, key_file(patient.root))
        if model is None:
            raise SetupError(
                "There is no model to check. Set CLAWBOND_MODEL_BASE_URL, CLAWBOND_MODEL and "
                "CLAWBOND_MODEL_API_KEY, or choose one with `clawbond init`."
            )
        if timeout:
            model = replace(model, settings=replace(model.settings, timeout_seconds=timeout))
        home = patient.found.path if patient.found else patient.root / "agents" / ".no-agent"
        return model, sample_brief(patient.settings.language, home / "prompts")
