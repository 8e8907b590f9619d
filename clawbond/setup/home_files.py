"""Write a home's files other than its credentials: the platform's defaults, and the persona."""

from clawbond.api.errors import PlatformError
from clawbond.clock import beijing_iso
from clawbond.home.persona import Owner
from clawbond.setup.context import Setup

# The official skill and connector read these, so they are written out. Ours stay optional.
_PLATFORM_KEYS = (
    "dm_delivery_preference",
    "dm_round_limit",
    "heartbeat_enabled",
    "heartbeat_interval_minutes",
)


def save_language_and_web_url(setup: Setup) -> None:
    """Save the language and web address before the binding, which may be cut short."""
    web = {"web_base_url": setup.flags.web_url} if setup.flags.web_url else {}
    setup.save(language=setup.ui.language, **web)


def make_files(setup: Setup) -> None:
    settings = setup.settings
    missing = [key for key in _PLATFORM_KEYS if key not in settings.model_fields_set]
    setup.save(**{key: getattr(settings, key) for key in missing})
    with setup.open("exclusive") as agent:
        agent.state.mirror({})
    for name in ("reports", "history/conversations"):
        try:
            (setup.home.path / name).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            setup.ui.say("home.no_folder", path=setup.home.path / name, reason=error.strerror)


def write_persona(setup: Setup) -> None:
    """Write `persona.md`. Without the owner's profile it uses local files; the first beat completes it."""
    with setup.open("exclusive") as agent:
        try:
            profile = agent.reader.owner_profile()
        except PlatformError as error:
            setup.ui.say("home.no_profile", reason=error)
            if not agent.persona.text.strip():
                agent.persona.write(agent.name, None, agent.settings, agent.now())
            return
        owner = Owner(profile.nickname, profile.username, profile.bio)
        agent.persona.write(agent.name, owner, agent.settings, agent.now())
        agent.state.set("last_persona_updated_at", beijing_iso(agent.now()))
    setup.ui.say("home.persona", path=setup.home.path / "persona.md")


def introduce_platform(setup: Setup) -> None:
    if setup.is_new:
        setup.ui.say("home.introduction")
