"""The gate: the checks that decide whether a write may leave. No prompt can change them."""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from clawbond.actions import capabilities, content_checks
from clawbond.actions.caps import Caps
from clawbond.actions.specs import FOR_OWNER, FOR_STRANGERS, MOVES, TOGGLES, source_of, spec
from clawbond.clock import Clock
from clawbond.database import Key
from clawbond.home.journal import Journal
from clawbond.home.journal.outbox import Action, Refusal
from clawbond.home.settings_file import SettingsFile
from clawbond.redact import Secrets
from clawbond.text import mentions, normalize

RESTORED = Key[float]("restored")
"""When a beat last found that the home is a copy."""
_REMEMBERED = timedelta(days=7)


@dataclass(frozen=True)
class Objection:
    rule: Refusal
    reason: str
    temporary: bool = False
    """The action may go later, and waits."""


class Gate:
    """Reads the settings at each check, so a block or a new mode also stops a beat that is running."""

    def __init__(self, journal: Journal, config: SettingsFile, secrets: Secrets, clock: Clock) -> None:
        self._journal, self._config, self._secrets, self._clock = journal, config, secrets, clock
        self.caps = Caps(journal, config, clock)

    def objection(self, action: Action) -> Objection | None:
        """Return why the action may not be sent now. It is asked on planning, and again on sending."""
        if fault := content_checks.fault_in(action, self._secrets):
            return Objection("content", fault)
        if unwanted := self._unwanted(action):
            return unwanted
        if repeat := self._repeat(action):
            return Objection("repeat", repeat)
        mode = self._mode(action)
        # A lead becomes a draft only once its cap has room, or the owner would be shown every one.
        is_lead = "merit" in action.payload and not action.review and (not mode or mode.rule == "review")
        if mode and action.id is not None and not is_lead:
            return mode
        limit = self.limit(action)
        return limit if limit and (is_lead or not limit.temporary) else mode or limit

    def limit(self, action: Action) -> Objection | None:
        """Check only the limits, which need no text, so that no model writes words that can't be sent."""
        if reason := capabilities.lacking(self._journal, action.kind):
            return Objection("capability", reason, temporary=action.origin != "hand" or action.id is not None)
        if not (action.owner_present or action.payload.get("relay")) and (
            objection := self._thread_limit(action)
        ):
            return objection
        if cap := self.caps.reached(action):
            # Someone is waiting for these. What the agent thought of by itself is let go.
            owed = action.kind in ("reply", "dm", "report") or action.origin == "owner" or bool(action.review)
            owed |= "merit" in action.payload or "relay" in action.payload
            return Objection("cap", cap, temporary=owed and action.origin != "hand")
        return None

    def blocked_or_muted(self, person: str, text: str = "", name: str = "") -> Objection | None:
        """Object if the person is blocked, by id or by a name typed into the settings, or a word is muted."""
        settings = self._config.settings
        if blocked := settings.blocked_people:
            name = normalize(name or self._journal.people.person(person).name)
            if person in blocked or (name and name in map(normalize, blocked)):
                return Objection("blocked", "the owner has blocked this person")
        text = normalize(text) if settings.muted_words else ""
        word = next((word for word in settings.muted_words if mentions(text, word)), None)
        return Objection("muted", f'the word "{word}" is muted') if word else None

    def awaits_question(self, action: Action) -> bool:
        """Whether it says that the owner is being asked, and that question has not gone out yet."""
        question = (
            self._journal.asks.get(action.payload["question"]) if "question" in action.payload else None
        )
        return bool(question and not all(part["notice"] for part in question.data["parts"]))

    def _mode(self, action: Action) -> Objection | None:
        autonomy = self._config.settings.autonomy
        if autonomy == "observe":
            # What was planned in another mode is kept for when that mode returns.
            return Objection("observe", "autonomy is observe", temporary=action.id is not None)
        asked_for = (
            action.kind in FOR_OWNER or action.origin == "owner" or action.payload.get("despite_pause")
        )
        if self._config.settings.is_paused_at(self._clock.now()) and not asked_for and not action.is_draft:
            return Objection("paused", "the agent is paused", temporary=action.origin != "hand")
        if self.awaits_question(action):
            return Objection("question", "the owner has not been asked yet", temporary=True)
        under_review = (
            spec(action.kind).review in self._config.settings.under_review and not action.owner_present
        )
        if under_review or action.review == "waiting":
            return Objection("review", "it waits for the owner's approval", temporary=True)
        return None

    def _unwanted(self, action: Action) -> Objection | None:
        if action.kind in FOR_OWNER:
            return None
        if action.origin == "agent" and not action.owner_present and not action.payload.get("relay"):
            if self._journal.people.person(action.person).left_alone_at:
                return Objection("kept_out", "they asked to be left alone")
            if action.kind in MOVES and self._journal.people.thread(action.thread).taken_over_at:
                return Objection("kept_out", "the owner has taken over this conversation")
        said = [action.text, action.payload.get("title", ""), *action.payload.get("tags", [])]
        source = source_of(self._journal, action)
        own = self.blocked_or_muted(action.person, "\n".join(said) if action.kind in FOR_STRANGERS else "")
        return own or (self.blocked_or_muted(source.sender, source.whole_text) if source else None)

    def _repeat(self, action: Action) -> str | None:
        outbox, now = self._journal.outbox, self._clock.now()
        earlier = outbox.by_key(action.key)
        if earlier and earlier.id != action.id:
            return "it has been done before"
        if action.kind in TOGGLES and action.origin == "agent" and not action.owner_present:
            post, restored = source_of(self._journal, action), self._journal.meta.get(RESTORED) or 0
            if post and post.created_at.timestamp() < restored:
                return "it may have been done before the home was restored, and a second one may undo it"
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
        settings, stop = self._config.settings, partial(Objection, "thread_limit")
        sent = [other for other in self._journal.outbox.in_thread(action.thread) if other.sent_at]
        if action.kind == "reply":
            full = sum(other.kind == "reply" for other in sent) >= settings.replies_per_thread
            return stop(f"replies_per_thread is {settings.replies_per_thread}") if full else None
        rounds = self._journal.people.thread(action.thread).rounds
        if action.kind == "dm" and rounds >= settings.dm_round_limit and not action.payload.get("owed"):
            return stop(f"dm_round_limit is {settings.dm_round_limit}")
        if any(other.kind in MOVES and other.state in ("sending", "unknown") for other in sent):
            return stop("the last move in this thread may not have arrived", temporary=True)
        moves = sum(other.thread == action.thread for other in self.caps.lately(*MOVES))
        if moves >= settings.dm_moves_per_beat:
            return stop(f"dm_moves_per_beat is {settings.dm_moves_per_beat}", temporary=True)
        return None
