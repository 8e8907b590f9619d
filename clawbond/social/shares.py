"""Sharing out slots by weight, with the remainders carried from beat to beat."""

from collections.abc import Iterable, Mapping

_MOST_CARRIED = 8.0
"""A direction that had no posts for a week is not owed the week."""


class Shares:
    def __init__(self, weights: Mapping[str, int], carry: Mapping[str, float]) -> None:
        self._weights = weights
        self.carry = {name: carry.get(name, 0.0) for name in weights}

    def take(self, available: Iterable[str]) -> str:
        """Give the next slot to whichever of these is owed most."""
        total = sum(self._weights.values())
        owed = {name: self.carry[name] + weight / total for name, weight in self._weights.items()}
        chosen = max(available, key=lambda name: (owed[name], self._weights[name]))
        owed[chosen] -= 1
        self.carry = {name: max(-_MOST_CARRIED, min(_MOST_CARRIED, share)) for name, share in owed.items()}
        return chosen
