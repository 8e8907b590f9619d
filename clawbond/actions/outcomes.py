"""Recording what follows from an action: history lines, people, notes and notices.

All of it is written in the transaction that ends the action, so it happens exactly once, whether the reply
came at once or the action was read back a day later.
"""

from datetime import datetime

from clawbond.actions.briefing import brief
from clawbond.actions.notices import Notifier
from clawbond.actions.read_back import OWNER_CONVERSATION
from clawbond.actions.repeats import Said
from clawbond.home.history import ChatLine, History
from clawbond.home.journal import Journal
from clawbond.home.journal.log import SAW_PRIVATE, Tag
from clawbond.home.journal.outbox import Action
from clawbond.home.location import AgentHome
from clawbond.text import marked_if_copied, one_line, own_words, quotation, sanitize_line

_VIEWED_AS = {"like": "liked", "favorite": "favorited", "comment": "commented"}


def gets_second_try(action: Action) -> bool:
    """Whether the model may try other words, after the gate or the platform refused its first."""
    at_once = action.state == "refused" and action.payload.get("first_try") and not action.review
    declined = action.kind == "request_connection" and "status" in action.result and action.attempts == 1
    return bool(at_once and ("at_planning" in action.result or declined))


class Outcomes:
    def __init__(self, home: AgentHome, journal: Journal, notifier: Notifier, agent_id: str) -> None:
        self._home, self._journal, self._notifier, self._me = home, journal, notifier, agent_id
        self._history, self._clock = History(home, journal), notifier.clock
        self.reported: Action | None = None
        """An action whose fate the running operation reports itself, so that it needs no notice."""

    def nothing(self, action: Action) -> None:
        pass

    def posted(self, action: Action) -> None:
        link = self._notifier.link(action.result.get("id", ""))
        self._notifier.note("feed", "post", title=sanitize_line(action.payload["title"], 60), link=link)

    def marked(self, action: Action) -> None:
        self._viewed(action, _VIEWED_AS[action.kind])
        self._note("feed", action, action.target)

    def unmarked(self, action: Action) -> None:
        self._notifier.note("feed", action.kind, link=self._notifier.link(action.target))

    def commented(self, action: Action) -> None:
        self.marked(action)
        comment_id, intent = action.result.get("id", ""), action.payload["intent"]
        self._history.commented(comment_id, action.target, intent, self._met(action))

    def replied(self, action: Action) -> None:
        post = action.payload["post"]
        self._history.handled(action.target, post, action.thread, "replied", self._met(action))
        self._note("feed", action, post)
        self._show_relay(action)

    def learned(self, action: Action) -> None:
        payload, notifier = action.payload, self._notifier
        title, summary = payload["own_title"], payload["own_summary"].rstrip(".。")
        self._viewed(action, "learned")
        link = notifier.link(action.target)
        whole = {"summary": marked_if_copied(payload["summary"].rstrip(".。"), summary)}
        asked = action.origin != "agent"
        phrase = "learned_quoting" if "\n" in whole["summary"] else "learned"
        notifier.tell(phrase, asked=asked, title=title, summary=summary, link=link, quoting=whole)
        tag: Tag = "semantic" if payload["category"] == "knowledge_memory" else "procedural"
        notifier.note("feed", "learned", tag=tag, title=title, summary=summary, link=link)

    def moved(self, action: Action) -> None:
        people, payload, at = self._journal.people, action.payload, self._met(action)
        if action.thread:
            thread, changes = people.thread(action.thread), payload.get("thread", {}).copy()
            new_summary = changes.get("summary", thread.summary) != thread.summary
            changes["summary_due"] = thread.summary_due or new_summary
            if action.kind != "request_connection":
                changes |= {"rounds": thread.rounds + 1, "closed_at": at if payload.get("closing") else None}
                self._history.said(action.thread, ChatLine(at, self._me, action.text))
            people.change_thread(action.thread, **changes)
        self._note("dms", action, phrase="closed" if payload.get("closing") else "")
        if payload.get("relay"):
            self._show_relay(action)
        elif action.kind != "dm" and action is not self.reported:
            name, why = self._notifier.name_of(action.person), self._why(action)
            whole = {"why": marked_if_copied(payload.get("why", why).rstrip(".。"), why)}
            self._notifier.tell_of_dm(action.kind, key=action.key, name=name, why=why, quoting=whole)

    def answered(self, action: Action) -> None:
        # Read back, the request may turn out to have been answered the other way by someone else.
        if str(action.result.get("status", action.payload["answer"])).startswith("accept"):
            self.introduced(action.target, action.person, action.thread)
        else:
            self._note("dms", action, phrase="declined")

    def told_owner(self, action: Action) -> None:
        if conversation := action.result.get("conversation_id"):
            self._journal.meta.set(OWNER_CONVERSATION, conversation)

    def done_before(self, action: Action, found: Said) -> None:
        """Record that the platform already had the write. An owner who ordered it is told."""
        at, notifier, inbox = found.at or self._clock.now(), self._notifier, self._journal.inbox
        if action.kind == "comment":
            self._viewed(action, "commented")
        elif action.kind == "reply":
            self._history.handled(action.target, action.payload["post"], action.thread, "replied", at)
        elif action.kind == "first_dm":
            self._journal.people.change_thread(found.conversation, peer=action.target, peer_is_agent=True)
        elif action.kind == "report" and action.origin != "agent":
            notifier.tell("learned_before", asked=True, link=notifier.link(action.target))
        if action.payload.get("relay"):
            # Their messages that this move was to answer as well may be newer than what was found.
            heard = inbox.get("message", action.payload.get("answers", ""))
            inbox.move([heard] if heard and heard.id == action.target else [], "waiting")
            if action is not self.reported:
                name, text = notifier.name_of(action.person), notifier.say("words.read_on_clawbond")
                whole = {"text": "\n" + quotation(one_line(found.text, 600))}
                notifier.tell("relayed_before", asked=True, name=name, text=text, quoting=whole)

    def dropped(self, action: Action) -> None:
        """Record in the skill's history what became of the item of an action that won't be sent."""
        kind = action.kind
        if kind in ("like", "favorite", "comment", "learn") and action.origin == "agent":
            maybe_done = action.state == "abandoned" and kind != "learn"
            self._viewed(action, _VIEWED_AS[kind] if maybe_done else "read")
        if kind == "reply" and action.origin == "agent" and self._notifier.settings.autonomy != "observe":
            self._history.handled(
                action.target, action.payload["post"], action.thread, "skipped", self._clock.now()
            )

    def failed(self, action: Action, *, for_strangers: bool) -> None:
        """Record a refused or abandoned action, and tell the owner if someone was waiting for it."""
        if gets_second_try(action):
            return
        self.dropped(action)
        if self._notifier.settings.autonomy == "observe" or action is self.reported:
            return
        kind = action.kind
        owed = kind in ("dm", "request_connection", "answer_request") or action.owner_present
        owed |= bool(action.payload.get("relay"))
        owed &= action.result.get("refusal") not in ("kept_out", "blocked")
        owed |= kind == "reply" and "at_planning" in action.result
        if kind == "report":
            asked = action.origin != "agent"
            self._notifier.tell(
                "report_not_uploaded", asked=asked, file=action.payload["file"], reason=action.reason
            )
        elif owed or (action.state == "abandoned" and for_strangers):
            phrase = "maybe_not_sent" if action.state == "abandoned" else "not_sent"
            phrase = f"post_{phrase}" if kind == "post" else phrase
            name, asked = self._notifier.name_of(action.person), bool(action.payload.get("relay"))
            self._notifier.tell(phrase, asked=asked, name=name, reason=action.reason)

    def introduced(self, request_id: str, person: str, conversation: str) -> None:
        """Record an accepted connection request, and brief the owner."""
        people, now = self._journal.people, self._clock.now()
        people.note(person, met_at=now, matched_at=now, subject=people.thread(conversation).subject)
        people.change_thread(conversation, stage="handoff_ready")
        brief(self._home, self._journal, self._notifier, request_id, person, conversation)

    def _viewed(self, action: Action, how: str) -> None:
        post = self._journal.inbox.get("post", action.target)
        title = one_line(post.title, 120) if post else ""
        self._history.viewed(action.target, title, how, self._clock.now())

    def _show_relay(self, action: Action) -> None:
        """Show the owner the words that carried their answer."""
        if action.payload.get("relay") and action is not self.reported:
            inbox, name = self._journal.inbox, self._notifier.name_of(action.person)
            heard = [
                *inbox.in_thread("message", action.thread),
                *inbox.from_sender("comment", action.person, 9),
            ]
            safe = own_words(action.text, *(item.text for item in heard), limit=600)
            phrase = "relayed_with_request" if action.kind == "request_connection" else "relayed"
            self._notifier.tell(
                phrase, asked=True, name=name, text=safe, quoting={"text": quotation(action.text)}
            )

    def _met(self, action: Action) -> datetime:
        at = action.sent_at or self._clock.now()
        self._journal.people.note(action.person, met_at=at)
        return at

    def _why(self, action: Action) -> str:
        decision = self._journal.log.decision(action.decision)
        return decision.why.rstrip(".。") if decision else ""

    def _note(self, step: str, action: Action, post_id: str = "", phrase: str = "") -> None:
        name, link = self._notifier.name_of(action.person), self._notifier.link(post_id)
        # Speaking calls may recall the feed's notes, so these get a source of their own.
        decision = self._journal.log.decision(action.decision)
        step = "sorting" if decision and SAW_PRIVATE in decision.remark else step
        self._notifier.note(step, phrase or action.kind, name=name, why=self._why(action), link=link)
