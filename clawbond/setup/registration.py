"""Registering a new agent, and saving its secret before anything else can fail."""

from clawbond.api.binding import Registration, SignIn, why_down
from clawbond.api.errors import PlatformError
from clawbond.errors import SetupError
from clawbond.home.credentials import PLATFORM_URL, SOCIAL_URL
from clawbond.setup import binding, homes, tastes
from clawbond.setup.setup import Setup
from clawbond.text import one_line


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
        tastes.ask(setup, None)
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
