"""The steps of `init`, in order. Each saves its answer at once, so that a second run goes on from there."""

from collections.abc import Callable

from clawbond.errors import SetupError
from clawbond.home.card import LONGEST_LINE
from clawbond.home.weights import EVEN
from clawbond.setup import (
    binding,
    card_and_goal,
    consent,
    home_files,
    homes,
    interests,
    model_step,
    registration,
)
from clawbond.setup.context import Setup, is_address
from clawbond.setup.model_step import PRESETS


def _check_flags(setup: Setup) -> None:
    """Validate the flags, so that a mistake shows before an agent is registered."""
    flags = setup.flags
    addresses = {
        "--platform-url (CLAWBOND_PLATFORM_URL)": flags.platform_url,
        "--social-url (CLAWBOND_SOCIAL_URL)": flags.social_url,
        "--web-url (CLAWBOND_WEB_URL)": flags.web_url,
        "--invite-url (CLAWBOND_INVITE_URL)": flags.invite_url,
        "--model-url": flags.model_url,
    }
    for flag, address in addresses.items():
        if address is not None and not is_address(address):
            raise SetupError(f"{flag} must start with http:// or https://, and hold no password or query.")
    if flags.directions is not None and interests.read_directions(flags.directions, EVEN) is None:
        raise SetupError(
            '--directions was not understood. Give directions ("skills, news"), a ranking ("社交 > 热点"), '
            'percentages ("news 60%") or a phrase ("mostly skills, no news"). Subjects go in --interests.'
        )
    if any(not 0 < len(line.strip()) <= LONGEST_LINE for lines in flags.card.values() for line in lines):
        raise SetupError(
            f"--fact, --order and --private each take one line of 1 to {LONGEST_LINE} characters."
        )
    if not all(goal.strip() for goal in flags.goals):
        raise SetupError("--goal is empty. Give it in one sentence.")
    if flags.provider not in (None, "none", *PRESETS):
        raise SetupError(f"--provider must be one of {', '.join(PRESETS)} or none. Or give --model-url.")


def _say_what_is_next(setup: Setup) -> None:
    ui = setup.ui
    ui.heading("end.heading")
    ui.say("end.commands")
    agents = homes.list_agents(setup.root)
    if not any(agent.active and agent.home.path == setup.home.path for agent in agents):
        ui.say("end.not_active", key=setup.home.key)


STEPS: list[Callable[[Setup], None]] = [
    _check_flags,
    registration.find_agent,
    registration.register,
    home_files.save_language_and_web_url,
    binding.bind,
    home_files.make_files,
    interests.ask_and_save,
    home_files.write_persona,
    home_files.introduce_platform,
    card_and_goal.ask_and_save,
    model_step.set_up_model,
    consent.show_dry_run,
    consent.ask_autonomy,
    consent.ask_who_answers,
    consent.offer_plugin,
    consent.ask_to_schedule,
    consent.offer_skill,
    consent.ask_to_read_conversations,
    _say_what_is_next,
]


def run_setup(setup: Setup) -> None:
    """Run every step. Raises `SetupError` if anything that was asked for was not done."""
    for step in STEPS:
        step(setup)
    if setup.unfinished:
        raise SetupError(" ".join(setup.unfinished))
