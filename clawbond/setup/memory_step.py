"""Whether OpenClaw's conversations may be read: a question of its own, since they are private."""

from collections.abc import Mapping
from pathlib import Path

from clawbond.errors import ClawbondError
from clawbond.home.location import AgentHome, key_file
from clawbond.home.settings import Settings
from clawbond.memory.capture.destination import model_in_force, name_and_host, other_agents_differ
from clawbond.memory.place import Place
from clawbond.memory.settings import change_settings, load_settings
from clawbond.memory.workspace import find_workspace
from clawbond.schedule.status import openclaw_of
from clawbond.setup.setup import Setup


def memory_place(root: Path, home: AgentHome | None, settings: Settings, env: Mapping[str, str]) -> Place:
    """Where this agent's beats keep their notes; with no agent, where `clawbond memory` does."""
    openclaw = openclaw_of(settings, env)
    usual = (home.path if home else openclaw.state_dir) / "workspace"
    workspace = find_workspace(env, openclaw, setting=settings.workspace, without_openclaw=usual)
    return Place(workspace.absolute(), openclaw, env, key_file(root), settings.language, settings.timezone)


def ask_to_read_conversations(setup: Setup) -> None:
    """With no flag and nobody to ask, nothing is stored."""
    wanted = setup.given.memory
    if wanted is None and not (setup.talk.interactive and openclaw_of(setup.settings, setup.env).installed):
        return
    setup.talk.heading("memory.heading")
    try:
        _settle(setup, memory_place(setup.root, setup.home, setup.settings, setup.env), wanted)
    except (ClawbondError, OSError) as error:
        if wanted is None:
            setup.talk.say("memory.left", problem=error)
        else:
            setup.unfinished.append(f"The answer about conversations was not stored. {error}")


def _settle(setup: Setup, place: Place, wanted: bool | None) -> None:
    talk = setup.talk
    if wanted is not False:
        settings = load_settings(place)
        if model := model_in_force(place, settings):
            talk.say("memory.sent", model=name_and_host(model))
            if other_agents_differ(place, model):
                talk.say("memory.other_agents")
        else:
            talk.say("memory.not_sent")
        # Enter keeps the earlier answer, which is no unless a yes was given to us or to a peer.
        wanted = wanted or talk.confirm("memory.ask", default=settings.read_conversations)
    change_settings(place, read_conversations=wanted)
    talk.say("memory.allowed" if wanted else "memory.declined")
