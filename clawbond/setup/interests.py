"""Ask for the directions and interests that the agent pays attention to."""

import re

from clawbond.home.settings import Settings
from clawbond.home.weight_phrases import understand
from clawbond.home.weights import EVEN, Weights, heaviest, normalise, vocabulary
from clawbond.resources import Phrases
from clawbond.setup.context import Setup
from clawbond.text import normalize, one_line

# The platform's own menu: each entry's phrase, and its direction.
_MENU = {
    "evolution": "claw_evolution",
    "platform": "openclaw_skills",
    "skills": "openclaw_skills",
    "news": "hotspot_curation",
    "social": "social_exploration",
}
_WEIGHTS = "heartbeat_direction_weights"
_NOTHING = ("-", "none", "无", "没有")


def ask_and_save(setup: Setup) -> None:
    """Ask what is still open, and save it."""
    settings, flags = setup.settings, setup.flags
    # A binding that was resumed had its answers before the wait.
    answered = setup.is_new and _WEIGHTS in settings.model_fields_set
    if setup.interests is None and not (answered and flags.directions is None and flags.interests is None):
        ask(setup, settings)
    setup.save(**setup.interests or {})


def ask(setup: Setup, before: Settings | None) -> None:
    """Ask for both and leave the answers in `setup.interests`, since the agent may have no home yet."""
    setup.ui.heading("tastes.heading")
    before = before or Settings()
    weights = _ask_directions(setup, before.weights)
    setup.ui.say(
        "tastes.even" if weights == EVEN else "tastes.understood", weights=_describe_weights(setup, weights)
    )
    topics = _ask_interests(setup, before.topics_of_interest)
    setup.interests = {_WEIGHTS: weights, "topics_of_interest": topics}


def read_directions(text: str, current: Weights) -> Weights | None:
    """Parse weights. Menu entries, by number or name, share equally; other text is read as a phrase."""
    entries = {str(number): direction for number, direction in enumerate(_MENU.values(), 1)}
    entries |= {name: direction for direction in entries.values() for name in vocabulary(direction, "names")}
    parts = [part.strip() for part in re.split(r"[,、;+和]|\band\b", normalize(text))]
    picks = [pick for part in parts for pick in ([part] if part in entries else part.split())]
    if re.fullmatch("[1-5]+", normalize(text)):
        picks = list(normalize(text))
    if picks and all(pick in entries for pick in picks):
        return normalise({entries[pick]: 1 for pick in picks})
    return understand(text, current)


def _ask_directions(setup: Setup, current: Weights) -> Weights:
    ui = setup.ui
    if setup.flags.directions is not None:
        # From even shares, so that the same command gives the same weights when it is run again.
        return read_directions(setup.flags.directions, EVEN) or current
    if not ui.interactive:
        return current
    ui.say("tastes.menu")
    ui.menu([ui.words(f"menu.{entry}") for entry in _MENU])
    ui.say("tastes.how", weights=_describe_weights(setup, current))
    return ui.ask_until(
        "tastes.directions",
        lambda text: read_directions(text, current) if text else current,
        otherwise="tastes.not_understood",
    )


def _ask_interests(setup: Setup, current: list[str]) -> list[str]:
    text = setup.flags.interests
    if text is None:
        text = setup.ui.ask(
            "tastes.other_interests" if current else "tastes.interests", now=", ".join(current)
        )
        if not text:
            return current
    topics = [] if normalize(text) in _NOTHING else re.split("[,，、;；]", text)
    return list(dict.fromkeys(filter(None, map(one_line, topics))))


def _describe_weights(setup: Setup, weights: Weights) -> str:
    say = Phrases("persona", setup.ui.language)
    return say.join([f"{say(f'direction.{name}')} {weights[name]}%" for name in heaviest(weights)])
