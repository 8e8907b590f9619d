"""What a home holds besides its credentials: the platform's default files, and the persona."""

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


def keep_language_and_web_base(setup: Setup) -> None:
    """Before the binding, which may be cut short."""
    web = {"web_base_url": setup.given.web_url} if setup.given.web_url else {}
    setup.save(language=setup.talk.language, **web)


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
            setup.talk.say("home.no_folder", path=setup.home.path / name, reason=error.strerror)


def write_persona(setup: Setup) -> None:
    """Without the owner's profile it is made from local files, and the first beat completes it."""
    with setup.open("exclusive") as agent:
        try:
            profile = agent.reader.owner_profile()
        except PlatformError as error:
            setup.talk.say("home.no_profile", reason=error)
            if not agent.persona.text.strip():
                agent.persona.write(agent.name, None, agent.settings, agent.now())
            return
        owner = Owner(profile.nickname, profile.username, profile.bio)
        agent.persona.write(agent.name, owner, agent.settings, agent.now())
        agent.state.set("last_persona_updated_at", beijing_iso(agent.now()))
    setup.talk.say("home.persona", path=setup.home.path / "persona.md")


def introduce_platform(setup: Setup) -> None:
    if setup.is_new:
        setup.talk.say("home.introduction")
