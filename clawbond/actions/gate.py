"""The one function that decides whether a write may leave. No prompt can change it."""

from dataclasses import dataclass
from datetime import timedelta

from clawbond.actions import content_checks
from clawbond.actions.caps import Caps
from clawbond.actions.kinds import FOR_OWNER, FOR_STRANGERS, MOVES
from clawbond.clock import Clock
from clawbond.home.journal import Journal
from clawbond.home.journal.inbox import Item, Kind
from clawbond.home.journal.outbox import Action, ActionKind
from clawbond.home.settings import Settings
from clawbond.redact import Secrets
from clawbond.text import mentions, normalize

_REMEMBERED = timedelta(days=7)
_SOURCES: dict[ActionKind, Kind] = {"reply": "comment", "dm": "message", "answer_request": "request"}


@dataclass(frozen=True)
class Objection:
    reason: str
    temporary: bool = False
    """The action may go later, and waits."""
    cap: bool = False
    draft: bool = False


class Gate:
    def __init__(self, journal: Journal, settings: Settings, secrets: Secrets, clock: Clock) -> None:
        self._journal, self._settings, self._secrets, self._clock = journal, settings, secrets, clock
        self.caps = Caps(journal, settings, clock)

    def objection(self, action: Action) -> Objection | None:
        """Why the action may not be sent now. It is asked when one is planned, and again as it leaves."""
        if (
            reason := content_checks.fault_in(action, self._secrets)
            or self._unwanted(action)
            or self._repeat(action)
        ):
            return Objection(reason)
        if action.id is not None and (held := self._mode(action)):
            return held
        limit, mode = self.limit(action), self._mode(action)
        return limit if limit and not limit.temporary else mode or limit

    def limit(self, action: Action) -> Objection | None:
        """The objections that need no text, so that no model is asked for words that could not be sent."""
        if not action.owner_present and (objection := self._thread_limit(action)):
            return objection
        if cap := self.caps.reached(action):
            # Someone is waiting for these. What the agent thought of by itself is let go.
            owed = action.kind in ("reply", "dm", "report") or action.origin == "owner" or bool(action.review)
            return Objection(cap, temporary=owed and action.origin != "hand", cap=True)
        return None

    def block_reason(self, item: Item) -> str | None:
        """Why nothing may be done about this post, comment, message or request."""
        words = [item.data.get("title", ""), item.text, *item.data.get("tags", [])]
        return self._blocked(item.sender) or self._muted(*words)

    def _mode(self, action: Action) -> Objection | None:
        autonomy = self._settings.autonomy
        if autonomy == "observe":
            # What was planned in another mode is kept for when that mode returns.
            return Objection("autonomy is observe", temporary=action.id is not None)
        under_review = autonomy == "review" and action.kind in FOR_STRANGERS and not action.owner_present
        if under_review or action.review == "waiting":
            return Objection("it waits for the owner's approval", temporary=True, draft=True)
        return None

    def _unwanted(self, action: Action) -> str | None:
        if action.kind in FOR_OWNER:
            return None
        public = action.kind in FOR_STRANGERS
        said = (
            [action.text, action.payload.get("title", ""), *action.payload.get("tags", [])] if public else []
        )
        source = self._journal.inbox.get(_SOURCES.get(action.kind, "post"), action.target)
        return (
            self._blocked(action.person)
            or self._muted(*said)
            or (self.block_reason(source) if source else None)
        )

    def _blocked(self, person: str) -> str | None:
        return "the owner has blocked this person" if person in self._settings.blocked_people else None

    def _muted(self, *texts: str) -> str | None:
        muted = self._settings.muted_words
        text = normalize("\n".join(texts)) if muted else ""
        return next((f'the word "{word}" is muted' for word in muted if mentions(text, word)), None)

    def _repeat(self, action: Action) -> str | None:
        outbox, now = self._journal.outbox, self._clock.now()
        earlier = outbox.by_key(action.key)
        if earlier and earlier.id != action.id:
            return "it has been done before"
        if action.kind == "first_dm" and self._journal.people.thread_with(action.target):
            return "there is a conversation with them already"
        if action.kind in ("post", "comment", "first_dm"):
            said = outbox.sent_between([action.kind], now - _REMEMBERED, now + _REMEMBERED)
        elif action.kind in ("reply", "dm"):
            said = [other for other in outbox.in_thread(action.thread) if other.kind in FOR_STRANGERS]
        else:
            return None
        if any(other.sent_at and other.fingerprint == action.fingerprint for other in said):
            return "the same words have been said before"
        return None

    def _thread_limit(self, action: Action) -> Objection | None:
        if not action.thread or action.kind not in ("reply", *MOVES):
            return None
        settings = self._settings
        sent = [other for other in self._journal.outbox.in_thread(action.thread) if other.sent_at]
        if action.kind == "reply":
            full = sum(other.kind == "reply" for other in sent) >= settings.replies_per_thread
            return Objection(f"replies_per_thread is {settings.replies_per_thread}") if full else None
        if (
            action.kind == "dm"
            and self._journal.people.thread(action.thread).rounds >= settings.dm_round_limit
        ):
            return Objection(f"dm_round_limit is {settings.dm_round_limit}")
        if any(other.kind in MOVES and other.state in ("sending", "unknown") for other in sent):
            return Objection("the last move in this thread may not have arrived", temporary=True)
        if (
            sum(other.thread == action.thread for other in self.caps.lately(*MOVES))
            >= settings.dm_moves_per_beat
        ):
            return Objection(f"dm_moves_per_beat is {settings.dm_moves_per_beat}", temporary=True)
        return None
