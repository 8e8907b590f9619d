"""`init`, step by step. Each step saves its answer at once, so that running it again goes on from there."""

from collections.abc import Callable

from clawbond.errors import SetupError
from clawbond.home.weights import EVEN
from clawbond.setup import binding, consent, home_files, homes, interests, model_step, registration
from clawbond.setup.context import Setup, is_address
from clawbond.setup.model_step import PRESETS


def _check_flags(setup: Setup) -> None:
    """A mistake must show before an agent is registered."""
    given = setup.given
    addresses = {
        "--platform-url (CLAWBOND_PLATFORM_URL)": given.platform_url,
        "--social-url (CLAWBOND_SOCIAL_URL)": given.social_url,
        "--web-url (CLAWBOND_WEB_URL)": given.web_url,
        "--invite-url (CLAWBOND_INVITE_URL)": given.invite_url,
        "--model-url": given.model_url,
    }
    for flag, address in addresses.items():
        if address is not None and not is_address(address):
            raise SetupError(f"{flag} must start with http:// or https://, and hold no password or query.")
    if given.directions is not None and interests.read_directions(given.directions, EVEN) is None:
        raise SetupError(
            '--directions was not understood. Give directions ("skills, news"), a ranking ("社交 > 热点"), '
            'percentages ("news 60%") or a phrase ("mostly skills, no news"). Subjects go in --interests.'
        )
    if given.provider not in (None, "none", *PRESETS):
        raise SetupError(f"--provider must be one of {', '.join(PRESETS)} or none. Or give --model-url.")


def _say_what_is_next(setup: Setup) -> None:
    talk = setup.talk
    talk.heading("end.heading")
    talk.say("end.commands")
    if not any(
        agent.active and agent.home.path == setup.home.path for agent in homes.list_agents(setup.root)
    ):
        talk.say("end.not_active", key=setup.home.key)


STEPS: list[Callable[[Setup], None]] = [
    _check_flags,
    registration.find_agent,
    registration.register,
    home_files.keep_language_and_web_base,
    binding.bind,
    home_files.make_files,
    interests.settle,
    home_files.write_persona,
    home_files.introduce_platform,
    model_step.settle_model,
    consent.show_dry_run,
    consent.ask_autonomy,
    consent.ask_to_schedule,
    consent.offer_skill,
    consent.ask_to_read_conversations,
    _say_what_is_next,
]


def run_setup(setup: Setup) -> None:
    """Raises a `SetupError` where anything that was asked for was not done."""
    for step in STEPS:
        step(setup)
    if setup.unfinished:
        raise SetupError(" ".join(setup.unfinished))
