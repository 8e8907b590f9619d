"""Learning from the drafts that the owner edits or rejects."""

import re
from datetime import timedelta
from difflib import SequenceMatcher

from clawbond.actions.specs import MOVES
from clawbond.agent.agent import Agent
from clawbond.home.journal.outbox import Action
from clawbond.text import estimate_tokens, normalize, shorten

_RECENT = timedelta(days=14)
_SHOWN = 3


def examples(agent: Agent, person: str = "") -> dict[str, object]:
    """Return the latest corrections, for a call that writes to `person`, or in public.

    Words from a private thread are shown only for that person. Reasons are the owner's uncleared words, and
    are never shown.
    """
    recent = [it for it in _recent(agent) if it.text and (it.kind not in MOVES or it.person == person != "")]
    shown = [
        {"you_wrote": shorten(it.payload["before"], 150), "owner_sent": shorten(it.text, 150)}
        if "before" in it.payload
        else {"you_wrote": shorten(it.text, 150), "owner_sent": "nothing"}
        for it in recent
        if "before" not in it.payload or it.state == "done"
    ]
    return {"owner_corrected": shown[-_SHOWN:]}


def reasons(agent: Agent) -> list[str]:
    """Return the latest reasons for rejecting, which only triage may see."""
    return [reason for it in _recent(agent) if (reason := it.payload.get("rejected"))][-_SHOWN:]


def repeated(agent: Agent) -> str | None:
    """Return an order for the card, if the owner's latest correction is one that they have made before."""
    if len(recent := _recent(agent)) < 2:
        return None
    *earlier, last = recent
    if reason := last.payload.get("rejected"):
        others = [normalize(it.payload.get("rejected", "")) for it in earlier]
        is_repeat = any(SequenceMatcher(None, normalize(reason), other).ratio() >= 0.6 for other in others)
        return agent.notifier.say("chat.order_from_reason", reason=reason) if is_repeat else None
    cut = [
        words for words in _cut_from(last) if any(words in other for it in earlier for other in _cut_from(it))
    ]
    return agent.notifier.say("chat.order_from_edit", words=max(cut, key=len)) if cut else None


def _cut_from(action: Action) -> list[str]:
    """Return the clauses that an edit took out."""
    clauses = [
        clause.strip() for clause in re.split(r"[，。；！？,;!?.\n]", action.payload.get("before", ""))
    ]
    return [it for it in clauses if estimate_tokens(it) >= 2 and normalize(it) not in normalize(action.text)]


def _recent(agent: Agent) -> list[Action]:
    return agent.journal.outbox.corrected_since(agent.now() - _RECENT)
