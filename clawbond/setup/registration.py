"""Registering a new agent, and saving its secret before anything else can fail."""

from pathlib import Path

from clawbond.api.binding import Registration, SignIn, why_down
from clawbond.api.errors import PlatformError
from clawbond.errors import SetupError
from clawbond.home.credentials import PLATFORM_URL, SOCIAL_URL
from clawbond.home.location import AgentHome, find_home
from clawbond.setup import binding, homes, interests
from clawbond.setup.context import Setup
from clawbond.setup.homes import Listed, OldHome
from clawbond.text import one_line


def find_agent(setup: Setup) -> None:
    """Serve an agent that exists, or leave the set-up without a home, for one to be registered."""
    given = setup.given
    if given.adopt:
        home: AgentHome | None = _adopt(setup, homes.read_old_home(Path(given.adopt).expanduser()))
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
    for old in homes.find_old_homes(setup.root, setup.env):
        setup.talk.say("agent.also_old", name=old.name, path=old.path)
    return chosen.home


def _from_old_layout(setup: Setup) -> AgentHome | None:
    given = setup.given
    for old in homes.find_old_homes(setup.root, setup.env):
        elsewhere = given.platform_url not in (None, old.credentials["platform_base_url"])
        wanted = given.name in (None, old.name) and not elsewhere
        if wanted and setup.talk.confirm("agent.adopt", default=True, name=old.name, path=old.path):
            return _adopt(setup, old)
    return None


def _adopt(setup: Setup, old: OldHome) -> AgentHome:
    if twin := old.twin_in(setup.root):
        return twin
    home = homes.adopt(old, setup.root)
    setup.talk.say("agent.adopted", path=old.path)
    if len(homes.list_agents(setup.root)) == 1:
        homes.activate(home)
    return home


def register(setup: Setup) -> None:
    if setup.has_home:
        return
    given, talk = setup.given, setup.talk
    platform, social = _bases(setup)
    if not (given.name or talk.interactive):
        raise SetupError("A new agent needs a name, and there is no terminal to ask in. Give --name.")
    talk.heading("agent.heading")
    name = given.name or talk.ask_until(
        "agent.name", lambda text: one_line(text) or None, otherwise="ask.needed"
    )
    for agent in homes.list_agents(setup.root):
        # The same command, run again, goes on with the agent that it left unbound.
        if (agent.name, agent.platform_url, agent.state) == (name, platform, "pending"):
            setup.serve(agent.home)
            talk.say("agent.found", name=name, path=agent.home.path)
            return
    binding.choose_way(setup)
    if not setup.connector_token:
        interests.ask(setup, None)
    homes.make_room(setup.root)
    _keep(setup, _register(setup, platform, name), name, platform, social)


def _bases(setup: Setup) -> tuple[str, str]:
    platform = setup.given.platform_url or PLATFORM_URL
    # The token of a private deployment must not go to the public social host.
    social = setup.given.social_url or (SOCIAL_URL if platform == PLATFORM_URL else None)
    if social is None:
        raise SetupError(
            "Another platform needs its social base too. Give --social-url or CLAWBOND_SOCIAL_URL."
        )
    return platform, social


def _register(setup: Setup, platform: str, name: str) -> Registration:
    http = setup.runtime.http
    try:
        return SignIn(platform, http=http, clock=setup.clock).register(name, setup.talk.language)
    except PlatformError as error:
        cure = (
            f"{platform} is down or out of reach: check the network, the proxy and --platform-url"
            if why_down(http, platform)
            else f"{platform} is up, so check the name and --platform-url, or wait a while"
        )
        raise SetupError(f"The agent was not registered. {error} {cure}, then run init again.") from None


def _keep(setup: Setup, made: Registration, name: str, platform: str, social: str) -> None:
    home = homes.new_home(setup.root, name, made.agent_id)
    credentials = {
        "platform_base_url": platform,
        "social_base_url": social,
        "agent_access_token": made.token,
        "agent_id": made.agent_id,
        "agent_name": name,
        "secret_key": made.secret_key,
        "binding_status": "pending",
        "bind_code": made.bind_code,
    }
    homes.write_credentials(home, credentials)
    setup.serve(home)
    setup.just_registered = True
    setup.save(**setup.tastes or {})
    setup.talk.say("agent.registered", name=name, path=home.path)
