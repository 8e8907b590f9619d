"""The four directions, and the owner's weights for them."""

import math
import re
from collections.abc import Iterable, Mapping

from clawbond import resources
from clawbond.text import normalize, one_line

DIRECTIONS = ("claw_evolution", "openclaw_skills", "hotspot_curation", "social_exploration")
Weights = dict[str, int]
EVEN: Weights = dict.fromkeys(DIRECTIONS, 25)


def vocabulary(direction: str, kind: str) -> list[str]:
    """Return a direction's `names`, `search` words or classifying `words`."""
    return list(resources.table("persona/directions.toml")[direction][kind])


def heaviest(weights: Weights) -> list[str]:
    """Return the directions whose weight is above 0, heaviest first."""
    return sorted((name for name in DIRECTIONS if weights[name]), key=lambda name: -weights[name])


def normalise(shares: Mapping[str, float]) -> Weights:
    """Scale the shares to whole numbers that add up to 100."""
    total = sum(shares.values())
    if total <= 0:
        raise ValueError("at least one direction must be above 0")
    exact = {name: 100 * shares.get(name, 0) / total for name in DIRECTIONS}
    whole = {name: int(share + 1e-9) for name, share in exact.items()}
    for name in sorted(exact, key=lambda name: whole[name] - exact[name])[: 100 - sum(whole.values())]:
        whole[name] += 1
    return whole


def from_percentages(named: Mapping[str, float]) -> Weights:
    """Make weights from percentages. Directions that are not named share what is left."""
    unnamed = [name for name in DIRECTIONS if name not in named]
    left = max(0.0, 100 - sum(named.values()))
    return normalise({**{name: left / len(unnamed) for name in unnamed}, **named})


def read_weights(written: object) -> Weights:
    """Parse weights as people type them: `40`, `"40"`, `"40%"` or `0.4`, in any letter case."""
    if not isinstance(written, dict):
        raise ValueError(f"it must give a number for each of {', '.join(DIRECTIONS)}")
    named: dict[str, float] = {}
    in_percent = set()
    for key, value in written.items():
        if value is None:
            continue
        name, share = _direction(key), _number(key, value)
        if named.setdefault(name, share) != share:
            raise ValueError(f'"{name}" has two different values; keep one')
        if "%" in normalize(str(value)):
            in_percent.add(name)
    bare = {name: share for name, share in named.items() if name not in in_percent}
    all_fractions = not in_percent and sum(bare.values()) <= 1.02
    named |= {name: 100 * share for name, share in bare.items() if share < 1 or all_fractions}
    return from_percentages(named)


def _direction(key: str) -> str:
    plain = re.sub(r"[-_ ]", "", normalize(key))
    for name in DIRECTIONS:
        if plain == name.replace("_", ""):
            return name
    for name in DIRECTIONS:
        if normalize(key) in vocabulary(name, "names"):
            return name
    import difflib

    nearest = difflib.get_close_matches(normalize(key)[:100], DIRECTIONS, 1, 0)[0]
    raise ValueError(f'"{one_line(key, 40)}" is not a direction; did you mean "{nearest}"?')


def _number(key: str, value: object) -> float:
    try:
        number = float(normalize(str(value)).removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < 1e9:
        raise ValueError(f'"{key}" must be a number from 0 to 100')
    return number


_MOST_CARRIED = 8.0
"""A direction that had no posts for a week is not owed the week."""


class Shares:
    """Shares out slots by weight, carrying the remainders from beat to beat."""

    def __init__(self, weights: Mapping[str, int], carry: Mapping[str, float]) -> None:
        self._weights = weights
        self.carry = {name: carry.get(name, 0.0) for name in weights}

    def take(self, available: Iterable[str]) -> str:
        """Give the next slot to the available direction that is owed most."""
        total = sum(self._weights.values())
        owed = {name: self.carry[name] + weight / total for name, weight in self._weights.items()}
        chosen = max(available, key=lambda name: (owed[name], self._weights[name]))
        owed[chosen] -= 1
        self.carry = {name: max(-_MOST_CARRIED, min(_MOST_CARRIED, share)) for name, share in owed.items()}
        return chosen
