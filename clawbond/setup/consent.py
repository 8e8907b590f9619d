"""The consent steps of `init`: a dry run, autonomy, who answers, plugin, job, skill and memory."""

from dataclasses import replace

from clawbond.agent.locations import find_openclaw, find_place
from clawbond.errors import ClawbondError
from clawbond.heartbeat.runner import run_beat
from clawbond.memory.capture.model import model_in_force, name_and_host, other_agents_differ
from clawbond.memory.place import Place
from clawbond.memory.settings import change_settings, load_settings
from clawbond.openclaw import connector
from clawbond.schedule.skill import skill_file
from clawbond.schedule.status import schedule_status
from clawbond.setup.context import Setup
from clawbond.social.beside_connector import role_for
from clawbond.social.staleness import FIRST_BEAT


def show_dry_run(setup: Setup) -> None:
    """Offer a dry run of a beat. It costs tokens, so with no terminal it runs only on request."""
    ui, wanted = setup.ui, setup.flags.preview
    if wanted is False or not (wanted or ui.interactive):
        return
    ui.heading("trial.heading")
    if wanted or ui.confirm("trial.ask", default=setup.is_new or not _has_run(setup)):
        ui.terminal.progress(ui.words("trial.running"))
        report = run_beat(replace(setup.home, read_only=True), setup.runtime)
        ui.terminal.show(report.as_text(dry_run=True, language=ui.language))
        ui.say("trial.done")


def ask_autonomy(setup: Setup) -> None:
    ui, current = setup.ui, setup.settings.autonomy
    ui.heading("autonomy.heading")
    modes: dict[str, str] = {mode: ui.words(f"autonomy.{mode}") for mode in ("auto", "review", current)}
    advised = "review" if _fails_model_check(setup) and current == "auto" else current
    chosen = setup.flags.autonomy or ui.choose("autonomy.ask", modes, default=advised)
    setup.save(autonomy=chosen)
    ui.say("autonomy.chosen", mode=chosen, meaning=ui.words(f"autonomy.{chosen}"))


def _fails_model_check(setup: Setup) -> bool:
    """Offer `model check` before the mode is chosen. With no terminal it runs only on request."""
    ui, wanted = setup.ui, setup.flags.model_check
    if not (wanted or (wanted is None and ui.interactive and not setup.flags.autonomy)):
        return False
    from clawbond.setup.model_check import trial, verdict

    try:
        candidate = trial.find_candidate(setup.runtime, setup.home.key, None)
    except ClawbondError as error:
        if wanted:
            setup.unfinished.append(str(error))
        return False
    if not (wanted or ui.confirm("autonomy.check", default=not _has_run(setup), **trial.expected_cost())):
        return False
    try:
        result = trial.Trial(*candidate, setup.runtime).run(None, ui.terminal.show)
    except ClawbondError as error:
        ui.say("model.failed", reason=error)
        return False
    ui.terminal.show(verdict.as_text(result, ui.language) + "\n")
    return not result["fit"]


def ask_who_answers(setup: Setup) -> None:
    """Where the official connector serves this agent too, let the owner choose which of the two answers."""
    ui, current, given = setup.ui, setup.settings.answered_by, setup.flags.answered_by
    with setup.open() as agent:
        state = connector.find(agent.openclaw, setup.root, agent.me)
    if not given and state not in ("serving", "traces") and current == "clawbond":
        return
    ui.heading("connector.heading")
    ui.say(f"connector.{state if state in ('serving', 'traces') else 'not_serving'}")
    options = {name: ui.words(f"connector.{name}") for name in ("clawbond", "connector")}
    chosen = given or ui.choose("connector.ask", options, default=current)
    if given or ui.interactive:
        setup.save(answered_by=chosen)
    ui.say(f"connector.{role_for(chosen, state)}", switch_off=connector.SWITCH_OFF)


def ask_to_schedule(setup: Setup) -> None:
    """Install the job on an explicit yes. Binding is not consent, and neither is silence."""
    ui, wanted, settings = setup.ui, setup.flags.schedule, setup.settings
    ui.heading("schedule.heading")
    if wanted is None and settings.heartbeat_enabled and _job_is_healthy(setup):
        ui.say("schedule.already")
        return
    if wanted is None:
        wanted = ui.confirm("schedule.ask", default=False, minutes=settings.heartbeat_interval_minutes)
    if not wanted:
        ui.say("schedule.left" if settings.heartbeat_enabled else "schedule.declined")
        return
    try:
        if not setup.install.schedule(setup.home):
            setup.unfinished.append("No job was installed. See `clawbond schedule install --help`.")
    except ClawbondError as error:
        setup.unfinished.append(f"No job was installed. {error}")


def offer_plugin(setup: Setup) -> None:
    """Offer the chat plugin where OpenClaw has a channel. Its installer asks for the yes."""
    wanted, openclaw = setup.flags.plugin, find_openclaw(setup.settings, setup.env)
    try:
        is_offered = wanted is None and setup.ui.interactive and not setup.settings.openclaw_chat
        if wanted or (is_offered and openclaw.config.get("channels")):
            setup.install.plugin(setup.home)
    except ClawbondError as error:
        (setup.unfinished.append if wanted else setup.ui.terminal.show)(str(error))


def offer_skill(setup: Setup) -> None:
    wanted, openclaw = setup.flags.skill, find_openclaw(setup.settings, setup.env)
    if wanted is None and openclaw.installed and not skill_file(openclaw).exists():
        wanted = setup.ui.confirm("schedule.skill", default=False)
    try:
        if wanted and not setup.install.skill(setup.home):
            setup.unfinished.append("All is set up but the skill. See `clawbond schedule skill --help`.")
    except ClawbondError as error:
        setup.unfinished.append(f"The skill was not installed. {error}")


def _job_is_healthy(setup: Setup) -> bool:
    status = schedule_status(setup.home, setup.settings, setup.env, ask_scheduler=True)
    return status.state == "active" and not status.problems


def _has_run(setup: Setup) -> bool:
    with setup.open() as agent:
        return agent.meta.get(FIRST_BEAT) is not None


def ask_to_read_conversations(setup: Setup) -> None:
    """Ask whether memory may read OpenClaw's private chats. With no flag or terminal, store nothing."""
    wanted, openclaw = setup.flags.memory, find_openclaw(setup.settings, setup.env)
    if wanted is None and not (setup.ui.interactive and openclaw.installed):
        return
    setup.ui.heading("memory.heading")
    try:
        _store_memory_consent(setup, find_place(setup.root, setup.home, setup.settings, openclaw), wanted)
    except (ClawbondError, OSError) as error:
        if wanted is None:
            setup.ui.say("memory.left", problem=error)
        else:
            setup.unfinished.append(f"The answer about conversations was not stored. {error}")


def _store_memory_consent(setup: Setup, place: Place, wanted: bool | None) -> None:
    ui = setup.ui
    if wanted is not False:
        settings = load_settings(place)
        if model := model_in_force(place, settings):
            ui.say("memory.sent", model=name_and_host(model))
            if other_agents_differ(place, model):
                ui.say("memory.other_agents")
        else:
            ui.say("memory.not_sent")
        # Enter keeps the earlier answer, which is no unless a yes was given to us or to a peer.
        wanted = wanted or ui.confirm("memory.ask", default=settings.read_conversations)
    change_settings(place, read_conversations=wanted)
    ui.say("memory.allowed" if wanted else "memory.declined")
