"""Answering OpenClaw's chat plugin: the owner's `/clawbond`, a button that was pressed, or a tool's call."""

import re
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from clawbond.actions.openclaw_delivery import OpenClawNotices, stamp
from clawbond.agent.agent import Agent, Runtime
from clawbond.agent.opening import open_agent
from clawbond.database import Key
from clawbond.errors import ClawbondError
from clawbond.heartbeat import direct_chat, owner_chat
from clawbond.home.journal.inbox import Order
from clawbond.home.journal.notices import Notice
from clawbond.home.location import AgentHome
from clawbond.openclaw.chat import Button, Message, as_plain_text
from clawbond.openclaw.owner import Owners, Sender
from clawbond.social import drafts

_ORIGINAL = re.compile(r"(?:original|原文)\s*(m?)(\d{1,9})", re.I)
_LAST_RELAY = Key[tuple[str, float]]("openclaw_last_relay")
_RETRIES_LAST = timedelta(hours=1)
_MOST_ROWS = 8


@dataclass(frozen=True)
class Answer:
    text: str = ""
    """Empty for anyone but the owner."""
    buttons: list[list[Button]] = field(default_factory=list)
    clear_buttons: bool = False
    """The buttons of the message that was pressed have nothing left to do."""


def answer(home: AgentHome, runtime: Runtime, turn: dict[str, Any]) -> Answer:
    """Answer what the plugin was told. Only an original that the owner asks for holds strangers' words."""
    via, text = turn.get("via"), str(turn.get("text") or "").strip() or "status"
    sender = Sender.read(turn.get("channel"), turn.get("sender_id"), turn.get("sender_is_owner"))
    with open_agent(home, runtime, "shared") as agent:
        if not ((sender.id or sender.is_marked_owner) and Owners(agent.openclaw).is_owner(sender)):
            return Answer()
        front = _Front(agent, runtime, overheard=via == "tool" or bool(turn.get("group")))
        try:
            if via == "button":
                return front.press(text)
            if via == "command":
                message = front.command(text)
                return Answer(as_plain_text(message.text), message.buttons)
            return Answer(front.respond(text, by_tool=True).text)
        except ClawbondError as error:
            problem = agent.secrets.mask(agent.notifier.translate(error))
            return Answer(as_plain_text(front.say("chat.failed", problem=problem)))


class _Front:
    def __init__(self, agent: Agent, runtime: Runtime, *, overheard: bool) -> None:
        self._agent, self._runtime, self._overheard = agent, runtime, overheard
        self._journal, self._notices = agent.journal, OpenClawNotices(agent.journal, agent.notifier)
        self.say = self._notices.say

    def respond(self, text: str, *, by_tool: bool = False) -> direct_chat.Reply:
        private = self._agent.card.texts("private") if self._overheard else []
        reply = direct_chat.respond(
            self._agent.home, self._runtime, text, by_tool=by_tool, overheard=self._overheard
        )
        said = reply.text
        for line in private:  # The card is not the only answer that can repeat one.
            said = said.replace(line, "…")
        return direct_chat.Reply(reply.ok, said, said)

    def command(self, text: str) -> Message:
        if asked := _ORIGINAL.fullmatch(text):
            number = int(asked[2])
            return self._original(
                self._journal.notices.get(number) if asked[1] else self._waiting().get(number)
            )
        order = owner_chat.read_without_model(self._agent, text) or {"action": "unknown"}
        if unseen := self._unseen_draft(order):
            return unseen
        if order["action"] == "relay" and self._is_retry(text):
            return Message(self.say("chat.repeated"))
        reply = self.respond(text)
        if order["action"] == "relay" and reply.ok:
            self._agent.meta.set(_LAST_RELAY, (drafts.fingerprint(text), self._agent.now().timestamp()))
        if order["action"] == "unknown" and not reply.ok:
            return self._with_buttons(reply.text, "help")
        return self._with_buttons(reply.text, order["text"] if order["action"] == "show" else "")

    def press(self, payload: str) -> Answer:
        """Do what the button says, if what it stood under is still as it was."""
        parts = re.fullmatch(r"(\w+) ((\d{1,9})-\w+) (alone|merged)", payload)
        notice = self._journal.notices.get(int(parts[3])) if parts else None
        if not (parts and notice and stamp(notice) == parts[2]):
            return Answer(self.say("chat.settled"), clear_buttons=True)
        verb, draft, question = parts[1], self._notices.draft(notice), self._notices.question(notice)
        if verb == "original":
            message = self._original(notice)
        elif draft and verb in ("approve", "reject"):
            message = self.command(f"{verb} {draft.number}")
        elif question and len(question.data["parts"]) > 1:
            message = Message(self.say("chat.grew", number=question.number))
        elif question and verb in ("yes", "no"):
            message = self.command(f"answer {question.number}: {self.say(f'answer.{verb}')}")
        else:
            message = Message(self.say("chat.settled"))
        # OpenClaw sends a reply to a button as plain text.
        return Answer(message.text, message.buttons, parts[4] == "alone" and self._notices.is_settled(notice))

    def _original(self, notice: Notice | None) -> Message:
        if self._overheard:
            return Message(self.say("chat.not_in_group"))
        if not (notice and notice.text):
            return Message(self.say("chat.no_original"))
        message = self._notices.message([notice], original=True)
        self._notices.record(notice, message.text)
        return message

    def _unseen_draft(self, order: Order) -> Message | None:
        """Refuse to approve a draft whose exact words this chat has not shown."""
        waiting = self._journal.outbox.drafts() if order["action"] in ("approve", "yes") else []
        meant = [
            it
            for it in waiting
            if it.number == order["number"] or (len(waiting) == 1 and not order["number"])
        ]
        notice = self._journal.notices.by_key(drafts.notice_key(meant[0])) if meant else None
        if not meant or (notice and notice.openclaw == "exact"):
            return None
        rows = [[self._notices.button("original", notice, alone=False)]] if notice else []
        return Message(self.say("chat.not_shown", number=meant[0].number), rows)

    def _is_retry(self, text: str) -> bool:
        """OpenClaw runs a command again if it could not deliver the reply."""
        words, at = self._agent.meta.get(_LAST_RELAY) or ("", 0)
        return words == drafts.fingerprint(text) and at > (self._agent.now() - _RETRIES_LAST).timestamp()

    def _with_buttons(self, text: str, view: str) -> Message:
        """Give the drafts and questions that an answer shows their buttons and written commands."""
        waiting = self._waiting().values()
        listed = [it for it in waiting if f"{(it.key or '').partition(':')[0]}s" == view][:_MOST_ROWS]
        if listed:  # Their notices say more than the list does.
            message = self._notices.message(listed)
        else:
            listed = [it for it in waiting if it.text in text]
            rows = [self._notices.buttons(it, text, alone=False) for it in listed]
            prefix = f"\n{self.say('how.prefix')}" * (view == "help")
            message = Message(self._notices.with_commands(text, *listed) + prefix, [it for it in rows if it])
        for notice in listed:
            self._notices.record(notice, notice.text)
        return message

    def _waiting(self) -> dict[int, Notice]:
        """Return, by number, the latest notice of each draft and question that waits."""
        keys = {it.number or 0: drafts.notice_key(it) for it in self._journal.outbox.drafts()}
        keys |= {
            it.number: it.data["parts"][-1]["notice"] for it in self._journal.asks.find("question", "open")
        }
        return {number: found for number, key in keys.items() if (found := self._journal.notices.by_key(key))}
