"""Choose the agent that `init` works on: the named one, the active one, an adopted one, or a new one."""

from pathlib import Path

from clawbond.api.binding import Registration, SignIn, why_down
from clawbond.api.errors import PlatformError
from clawbond.errors import SetupError
from clawbond.home.credentials import PLATFORM_URL, SOCIAL_URL
from clawbond.home.location import AgentHome, find_home
from clawbond.setup import binding, homes, interests
from clawbond.setup.context import Setup
from clawbond.setup.homes import AgentInfo, OldHome
from clawbond.text import one_line


def find_agent(setup: Setup) -> None:
    """Select an existing agent, or leave the setup without a home, for `register` to make one."""
    flags = setup.flags
    if flags.adopt:
        home: AgentHome | None = _adopt(setup, homes.read_old_home(Path(flags.adopt).expanduser()))
    elif flags.agent:
        home = find_home(setup.root, flags.agent)
    elif flags.new:
        home = None
    else:
        agents = homes.list_agents(setup.root)
        home = _choose_agent(setup, agents) if agents else _from_old_layout(setup)
    if home:
        _use_agent(setup, home)


def _use_agent(setup: Setup, home: AgentHome) -> None:
    flags, agent = setup.flags, homes.describe(home)
    if agent.state == "damaged":
        raise SetupError(
            f"{home.credentials_file} cannot be read. Restore it from a backup, "
            "or register another agent with `clawbond init --new`."
        )
    if flags.name and flags.name != agent.name:
        raise SetupError(
            f'The agent here is "{agent.name}" ({home.key}), and it is never overwritten. '
            f'Add --new to register "{flags.name}" beside it, or leave --name out.'
        )
    if flags.platform_url and flags.platform_url != agent.platform_url:
        raise SetupError(
            f'"{home.key}" is on {agent.platform_url}, not {flags.platform_url}. Add --new to register '
            "another agent there, or leave out --platform-url and CLAWBOND_PLATFORM_URL."
        )
    setup.use_home(home)
    setup.ui.say("agent.found", name=agent.name, path=home.path)


def _choose_agent(setup: Setup, agents: list[AgentInfo]) -> AgentHome:
    named = [agent for agent in agents if agent.name == setup.flags.name]
    chosen = next((agent for agent in named or agents if agent.active), named[0] if len(named) == 1 else None)
    waiting = [agent for agent in agents if agent.state == "pending" and agent != chosen and not named]
    if setup.ui.interactive and (waiting or not chosen):
        labels = {
            agent.home.key: f"{agent.name} ({setup.ui.words(f'state.{agent.state}')})" for agent in agents
        }
        default = (waiting or agents)[0].home.key
        home = find_home(setup.root, setup.ui.choose("agent.which", labels, default=default))
        if not chosen and homes.describe(home).state == "bound":
            homes.activate(home)
        return home
    if not chosen:
        return find_home(setup.root)  # It raises, and names the choices.
    for agent in waiting:
        setup.ui.say("agent.also_waiting", name=agent.name, key=agent.home.key)
    for old in homes.find_old_homes(setup.root, setup.env):
        setup.ui.say("agent.also_old", name=old.name, path=old.path)
    return chosen.home


def _from_old_layout(setup: Setup) -> AgentHome | None:
    flags = setup.flags
    for old in homes.find_old_homes(setup.root, setup.env):
        elsewhere = flags.platform_url not in (None, old.credentials["platform_base_url"])
        wanted = flags.name in (None, old.name) and not elsewhere
        if wanted and setup.ui.confirm("agent.adopt", default=True, name=old.name, path=old.path):
            return _adopt(setup, old)
    return None


def _adopt(setup: Setup, old: OldHome) -> AgentHome:
    if existing := old.home_in(setup.root):
        return existing
    home = homes.adopt(old, setup.root)
    setup.ui.say("agent.adopted", path=old.path)
    if len(homes.list_agents(setup.root)) == 1:
        homes.activate(home)
    return home


def register(setup: Setup) -> None:
    """Register a new agent if none was found, and save its secret before anything else can fail."""
    if setup.has_home:
        return
    flags, ui = setup.flags, setup.ui
    platform, social = _base_urls(setup)
    if not (flags.name or ui.interactive):
        raise SetupError("A new agent needs a name, and there is no terminal to ask in. Give --name.")
    ui.heading("agent.heading")
    name = flags.name or ui.ask_until(
        "agent.name", lambda text: one_line(text) or None, otherwise="ask.needed"
    )
    for agent in homes.list_agents(setup.root):
        # The same command, run again, goes on with the agent that it left unbound.
        if (agent.name, agent.platform_url, agent.state) == (name, platform, "pending"):
            setup.use_home(agent.home)
            ui.say("agent.found", name=name, path=agent.home.path)
            return
    binding.ask_bind_method(setup)
    if not setup.connector_token:
        interests.ask(setup, None)
    homes.prepare_root(setup.root)
    _save_agent(setup, _register(setup, platform, name), name, platform, social)


def _base_urls(setup: Setup) -> tuple[str, str]:
    platform = setup.flags.platform_url or PLATFORM_URL
    # The token of a private deployment must not go to the public social host.
    social = setup.flags.social_url or (SOCIAL_URL if platform == PLATFORM_URL else None)
    if social is None:
        raise SetupError(
            "Another platform needs its social base too. Give --social-url or CLAWBOND_SOCIAL_URL."
        )
    return platform, social


def _register(setup: Setup, platform: str, name: str) -> Registration:
    http = setup.runtime.http
    try:
        return SignIn(platform, http=http, clock=setup.clock).register(name, setup.ui.language)
    except PlatformError as error:
        cure = (
            f"{platform} is down or out of reach: check the network, the proxy and --platform-url"
            if why_down(http, platform)
            else f"{platform} is up, so check the name and --platform-url, or wait a while"
        )
        raise SetupError(f"The agent was not registered. {error} {cure}, then run init again.") from None


def _save_agent(setup: Setup, made: Registration, name: str, platform: str, social: str) -> None:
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
    setup.use_home(home)
    setup.just_registered = True
    setup.save(**setup.interests or {})
    setup.ui.say("agent.registered", name=name, path=home.path)
