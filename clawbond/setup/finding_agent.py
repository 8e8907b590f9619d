"""Which agent `init` is about: the one named, the one in use, one from an older layout, or a new one."""

from pathlib import Path

from clawbond.errors import SetupError
from clawbond.home.location import AgentHome, find_home
from clawbond.setup import adoption, homes
from clawbond.setup.adoption import OldHome
from clawbond.setup.homes import Listed
from clawbond.setup.setup import Setup


def find_agent(setup: Setup) -> None:
    """Serve an agent that exists, or leave the set-up without a home, for one to be registered."""
    given = setup.given
    if given.adopt:
        home: AgentHome | None = _adopt(setup, adoption.read_old_home(Path(given.adopt).expanduser()))
    elif given.agent:
        home = find_home(setup.root, given.agent)
    elif given.new:
        home = None
    else:
        agents = homes.list_agents(setup.root)
        home = _among(setup, agents) if agents else _from_old_layout(setup)
    if home:
        _go_on_with(setup, home)


def _go_on_with(setup: Setup, home: AgentHome) -> None:
    given, agent = setup.given, homes.describe(home)
    if agent.state == "damaged":
        raise SetupError(
            f"{home.credentials_file} cannot be read. Restore it from a backup, "
            "or register another agent with `clawbond init --new`."
        )
    if given.name and given.name != agent.name:
        raise SetupError(
            f'The agent here is "{agent.name}" ({home.key}), and it is never overwritten. '
            f'Add --new to register "{given.name}" beside it, or leave --name out.'
        )
    if given.platform_url and given.platform_url != agent.platform_url:
        raise SetupError(
            f'"{home.key}" is on {agent.platform_url}, not {given.platform_url}. Add --new to register '
            "another agent there, or leave out --platform-url and CLAWBOND_PLATFORM_URL."
        )
    setup.serve(home)
    setup.talk.say("agent.found", name=agent.name, path=home.path)


def _among(setup: Setup, agents: list[Listed]) -> AgentHome:
    named = [agent for agent in agents if agent.name == setup.given.name]
    chosen = next((agent for agent in named or agents if agent.active), named[0] if len(named) == 1 else None)
    waiting = [agent for agent in agents if agent.state == "pending" and agent != chosen and not named]
    if setup.talk.interactive and (waiting or not chosen):
        labels = {
            agent.home.key: f"{agent.name} ({setup.talk.words(f'state.{agent.state}')})" for agent in agents
        }
        default = (waiting or agents)[0].home.key
        home = find_home(setup.root, setup.talk.choose("agent.which", labels, default=default))
        if not chosen and homes.describe(home).state == "bound":
            homes.activate(home)
        return home
    if not chosen:
        return find_home(setup.root)  # It raises, and names the choices.
    for agent in waiting:
        setup.talk.say("agent.also_waiting", name=agent.name, key=agent.home.key)
    for old in adoption.find_old_homes(setup.root, setup.env):
        setup.talk.say("agent.also_old", name=old.name, path=old.path)
    return chosen.home


def _from_old_layout(setup: Setup) -> AgentHome | None:
    given = setup.given
    for old in adoption.find_old_homes(setup.root, setup.env):
        elsewhere = given.platform_url not in (None, old.credentials["platform_base_url"])
        wanted = given.name in (None, old.name) and not elsewhere
        if wanted and setup.talk.confirm("agent.adopt", default=True, name=old.name, path=old.path):
            return _adopt(setup, old)
    return None


def _adopt(setup: Setup, old: OldHome) -> AgentHome:
    if twin := old.twin_in(setup.root):
        return twin
    home = adoption.adopt(old, setup.root)
    setup.talk.say("agent.adopted", path=old.path)
    if len(homes.list_agents(setup.root)) == 1:
        homes.activate(home)
    return home
