"""The checks of memory, which need neither an agent nor the network."""

from collections.abc import Iterator

from clawbond.errors import ClawbondError
from clawbond.memory.capture.destination import model_in_force, name_and_host
from clawbond.memory.peers import takeover
from clawbond.memory.place import Place
from clawbond.memory.settings import MemorySettings, load_settings
from clawbond.openclaw.plugins import RecallPlugin
from clawbond.schedule.memory_job import MemoryJob
from clawbond.setup.doctor.finding import Finding, fail, ok, warn
from clawbond.setup.doctor.patient import Patient
from clawbond.setup.memory_step import memory_place


def settings(patient: Patient) -> Iterator[Finding]:
    place = _place(patient)
    loaded = load_settings(place)
    chosen = loaded.explain()
    if not loaded.enabled:
        cure = "To turn it on, run `clawbond memory config enabled true`."
        yield warn(f"Automatic saving is off, by {chosen['enabled'].source}.", cure)
    elif not loaded.read_conversations:
        yield ok("conversations are not read; `clawbond memory schedule install` asks for your yes")
    else:
        yield _destination(place, loaded, consent=chosen["read_conversations"].source)
    for warning in dict.fromkeys([*loaded.warnings, *takeover.already_saved(place).warnings]):
        yield warn(warning, "`clawbond memory config` shows what is in force instead.")
    job = MemoryJob(place).status(ask_scheduler=True)
    if job.problems:
        yield from ((warn if job.state == "paused" else fail)(cause, cure) for cause, cure in job.problems)
    elif job.scheduler:
        yield ok(f"its own job: {job.scheduler}, every {job.interval_minutes} minutes")


def recall(patient: Patient) -> Iterator[Finding]:
    plugin = RecallPlugin(_place(patient).openclaw).status()
    if plugin.cause:
        yield (fail if plugin.state in ("blocked", "broken") else warn)(plugin.cause, plugin.cure)
    elif plugin.state == "active":
        yield ok("the plugin is installed, and has access to conversations")
    else:
        yield ok("the plugin is not installed; `clawbond memory install` offers it")


def peers(patient: Patient) -> Iterator[Finding]:
    found = takeover.installed(_place(patient), ask_openclaw=True)
    for peer in found:
        detail = f"{peer.name} can be switched off once clawbond saves your conversations."
        yield warn(
            " ".join(filter(None, [detail, peer.harm, f"Found: {'; '.join(peer.found)}."])),
            "\n".join(peer.steps),
        )
    if not found:
        yield ok("no other memory skill was found switched on")


def _destination(place: Place, loaded: MemorySettings, *, consent: str) -> Finding:
    try:
        model = model_in_force(place, loaded)
    except ClawbondError as error:
        return Finding.from_message(str(error))
    how = f"sent to {name_and_host(model)}" if model else "summarised by rules, and sent nowhere"
    return ok(f"conversations are {how} (your yes: {consent})")


def _place(patient: Patient) -> Place:
    return memory_place(patient.root, patient.found, patient.settings, patient.env)
