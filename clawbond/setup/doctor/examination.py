"""Running every check, each failing alone."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from clawbond.errors import describe
from clawbond.setup.doctor import memory, on_disk, online
from clawbond.setup.doctor.finding import CannotCheck, Finding
from clawbond.setup.doctor.patient import Patient

CHECKS: dict[str, Callable[[Patient], Iterator[Finding]]] = {
    "credentials": on_disk.credentials,
    "settings": on_disk.settings,
    "state": on_disk.stored_state,
    "permissions": on_disk.permissions,
    "platform": online.platform,
    "social": online.social,
    "model": online.model,
    "workspace": on_disk.workspace,
    "schedule": on_disk.schedule,
    "memory": memory.settings,
    "recall": memory.recall,
    "peers": memory.peers,
    "owner": online.owner,
}


def examine(patient: Patient) -> Iterator[tuple[str, Finding]]:
    """Each check's name with each of its findings, as they are made."""
    for name, check in CHECKS.items():
        for finding in _findings(check, patient):
            yield name, replace(finding, detail=patient.secrets.mask(finding.detail))


def _findings(check: Callable[[Patient], Iterator[Finding]], patient: Patient) -> list[Finding]:
    try:
        return list(check(patient))
    except CannotCheck as reason:
        return [Finding("skip", str(reason))]
    except Exception as error:
        return [Finding.from_message(describe(error))]
