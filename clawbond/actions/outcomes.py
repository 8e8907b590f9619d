"""What follows from an action's end: history lines, people, notes and notices.

All of it is written in the transaction that ends the action, so it happens exactly once,
whether the reply came at once or the action was read back a day later.
"""

from contextlib import suppress
from datetime import datetime

from clawbond import files
from clawbond.actions.kinds import FOR_STRANGERS
from clawbond.actions.notices import Notifier
from clawbond.actions.read_back import OWNER_CONVERSATION
from clawbond.clock import Clock, beijing_iso
from clawbond.home.history import ChatLine, History
from clawbond.home.journal import Journal
from clawbond.home.journal.outbox import Action
from clawbond.home.location import AgentHome
from clawbond.home.settings import Settings
from clawbond.text import one_line, sanitize_line, shorten

_VIEWED_AS = {"like": "liked", "favorite": "favorited", "comment": "commented", "report": "learned"}
_LEARNED_NOTE = 50


def gets_second_try(action: Action) -> bool:
    """The gate refused the model's first words, or the platform its request, and the item is still open."""
    at_once = action.state == "refused" and action.payload.get("first_try") and not action.review
    declined = action.kind == "request_connection" and "status" in action.result and action.attempts == 1
    return bool(at_once and ("at_planning" in action.result or declined))


class Outcomes:
    def __init__(
        self,
        home: AgentHome,
        journal: Journal,
        history: History,
        notifier: Notifier,
        settings: Settings,
        clock: Clock,
        agent_id: str,
    ) -> None:
        self._home, self._journal, self._history, self._notifier = home, journal, history, notifier
        self._settings, self._clock, self._me = settings, clock, agent_id

    def done(self, action: Action) -> None:
        at = action.sent_at or self._clock.now()
        if action.kind in _VIEWED_AS:
            self._viewed(action, _VIEWED_AS[action.kind])
        if action.kind in FOR_STRANGERS and action.payload.get("answer") != "reject":
            self._journal.people.note(action.person, met_at=at)
        match action.kind:
            case "post":
                self._notifier.note(
                    "feed",
                    "post",
                    title=sanitize_line(action.payload["title"], 60),
                    link=self._notifier.link(action.result.get("id", "")),
                )
            case "like" | "favorite":
                self._note("feed", action, action.target)
            case "comment":
                self._history.commented(
                    action.result.get("id", ""), action.target, action.payload["intent"], at
                )
                self._note("feed", action, action.target)
            case "reply":
                self._history.handled(action.target, action.payload["post"], action.thread, "replied", at)
                self._note("feed", action, action.payload["post"])
            case "report":
                self._learned(action)
            case "first_dm" | "dm" | "request_connection":
                self._moved(action, at)
            case "answer_request":
                self._answered(action)
            case "owner_message" | "summary" if action.result.get("conversation_id"):
                self._journal.remember(OWNER_CONVERSATION, action.result["conversation_id"])

    def dropped(self, action: Action) -> None:
        """The action will not be sent, or not again: the skill's history says what became of its item."""
        kind = action.kind
        if kind in ("like", "favorite", "comment", "learn") and action.origin == "agent":
            maybe_done = action.state == "abandoned" and kind != "learn"
            self._viewed(action, _VIEWED_AS[kind] if maybe_done else "read")
        if kind == "reply" and action.origin == "agent" and self._settings.autonomy != "observe":
            self._history.handled(
                action.target, action.payload["post"], action.thread, "skipped", self._clock.now()
            )

    def failed(self, action: Action) -> None:
        """The action was refused or abandoned, which the owner may need to hear."""
        if gets_second_try(action):
            return
        self.dropped(action)
        if self._settings.autonomy == "observe":
            return
        kind = action.kind
        owed = kind in ("dm", "request_connection", "answer_request") or action.owner_present
        owed |= kind == "reply" and "at_planning" in action.result
        if kind == "report":
            asked = action.origin != "agent"
            self._notifier.tell(
                "report_not_uploaded", asked=asked, file=action.payload["file"], reason=action.reason
            )
        elif owed or (action.state == "abandoned" and kind in FOR_STRANGERS):
            phrase = "maybe_not_sent" if action.state == "abandoned" else "not_sent"
            phrase = f"post_{phrase}" if kind == "post" else phrase
            self._notifier.tell(phrase, name=self._notifier.name_of(action.person), reason=action.reason)

    def introduced(self, request_id: str, person: str, conversation: str) -> None:
        """A connection request was accepted, by either side: write the owner a briefing that lasts."""
        thread, notifier, now = self._journal.people.thread(conversation), self._notifier, self._clock.now()
        unknown = notifier.say("words.not_recorded")
        facts = {
            "name": notifier.name_of(person),
            "subject": thread.subject or unknown,
            "summary": (thread.summary or unknown).rstrip(".。"),
            "next_step": (thread.next_step or notifier.say("words.say_hello")).rstrip(".。"),
        }
        file = f"reports/briefing-{files.safe_name(request_id)}.md"
        with suppress(OSError):  # The notice and the note hold the same facts.
            self._home.write(file, notifier.say("document.briefing", **facts, at=beijing_iso(now)))
        self._journal.people.note(person, met_at=now, matched_at=now, subject=thread.subject)
        self._journal.people.change_thread(conversation, stage="handoff_ready")
        notifier.tell_of_dm("introduced", key=f"introduced:{request_id}", **facts, file=file)
        notifier.note("dms", "introduced", tag="episodic", **facts)

    def _viewed(self, action: Action, how: str) -> None:
        post = self._journal.inbox.get("post", action.target)
        title = one_line(post.data.get("title", ""), 120) if post else ""
        self._history.viewed(action.target, title, how, self._clock.now())

    def _note(self, step: str, action: Action, post_id: str = "", phrase: str = "") -> None:
        decision = self._journal.log.decision(action.decision)
        why = (decision.why if decision else "").rstrip(".。")
        name, link = self._notifier.name_of(action.person), self._notifier.link(post_id)
        self._notifier.note(step, phrase or action.kind, name=name, why=why, link=link)

    def _learned(self, action: Action) -> None:
        payload, notifier, asked = action.payload, self._notifier, action.origin != "agent"
        room = _LEARNED_NOTE - len(notifier.say("notice.learned", title=""))
        notifier.tell("learned", asked=asked, title=shorten(payload["own_title"], room))
        notifier.note(
            "feed",
            "learned",
            tag="semantic" if payload["category"] == "knowledge_memory" else "procedural",
            title=payload["own_title"],
            summary=payload["own_summary"].rstrip(".。"),
            link=notifier.link(action.target),
        )

    def _moved(self, action: Action, at: datetime) -> None:
        people, notifier, payload = self._journal.people, self._notifier, action.payload
        if action.thread:
            thread = people.thread(action.thread)
            changes = dict(payload.get("thread", {}))
            changes["summary_due"] = (
                thread.summary_due or changes.get("summary", thread.summary) != thread.summary
            )
            if action.kind != "request_connection":
                changes |= {"rounds": thread.rounds + 1, "closed_at": at if payload.get("closing") else None}
                self._history.said(action.thread, ChatLine(at, self._me, action.text))
            people.change_thread(action.thread, **changes)
        self._note("dms", action, phrase="closed" if payload.get("closing") else "")
        if action.kind != "dm":
            decision = self._journal.log.decision(action.decision)
            why = (decision.why if decision else "").rstrip(".。")
            notifier.tell_of_dm(action.kind, key=action.key, name=notifier.name_of(action.person), why=why)

    def _answered(self, action: Action) -> None:
        # Read back, the request may turn out to have been answered the other way by someone else.
        accepted = action.result.get("status", action.payload["answer"]).startswith("accept")
        if accepted:
            self.introduced(action.target, action.person, action.thread)
        else:
            self._note("dms", action, phrase="declined")
