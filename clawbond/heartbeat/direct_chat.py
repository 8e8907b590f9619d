"""Answering the owner at once, with no beat: `clawbond chat`, and through it OpenClaw's plugin."""

import os
from contextlib import ExitStack
from dataclasses import dataclass

from clawbond.actions.notice_delivery import DIRECT
from clawbond.agent.agent import Agent, Runtime
from clawbond.agent.opening import open_agent
from clawbond.api.errors import PlatformError
from clawbond.heartbeat import owner_chat, owner_words
from clawbond.heartbeat.chat_commands import HARMLESS
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.notices import Notice
from clawbond.home.location import AgentHome
from clawbond.home.settings_file import settings_lock
from clawbond.operations import table
from clawbond.social import drafts

_MAY_SEND = ("approve", "edit", "reject", "relay", "answer_question", "hand_back", "yes", "no", "pick")


@dataclass(frozen=True)
class Reply:
    ok: bool
    text: str
    """With strangers' words cut, so that a model with tools may read it."""
    whole: str
    """For a person's eyes only."""


def respond(
    home: AgentHome, runtime: Runtime, text: str, *, by_tool: bool = False, overheard: bool = False
) -> Reply:
    """Carry out words that code understands. A model that writes them `by_tool` may only read and tighten."""
    with open_agent(home, runtime, "shared") as agent:
        order, say = owner_chat.read_without_model(agent, text), agent.notifier.say
        if by_tool and not (order and order["action"] in HARMLESS):
            return Reply(False, say("chat.not_by_tool"), say("chat.not_by_tool"))
        if order and order["action"] not in _MAY_SEND:
            with ExitStack() as stack:  # One transaction, so that a running beat never picks up half of it.
                stack.enter_context(settings_lock(agent.home))
                stack.enter_context(agent.journal.transaction())
                understood = _handle(agent, text, overheard or by_tool)
                return _reply(agent) if understood else _not_understood(agent, text)
        if not (order or agent.journal.asks.find("confirmation", "open")):
            return _not_understood(agent, text)
    with table.between_beats(home, runtime, "outbox", lambda _: None, print_notices=False) as agent:
        try:
            understood = _handle(agent, text, overheard or by_tool)
        except PlatformError as error:  # The order stays queued.
            words = agent.notifier.say("chat.kept", reason=agent.notifier.translate(error).rstrip("。."))
            return Reply(True, words, words)
        table.PASS_ON_NOW(agent)
        drafts.announce(agent)
        return _reply(agent) if understood else _not_understood(agent, text)


def _handle(agent: Agent, text: str, overheard: bool) -> bool:
    item = Item("owner_message", f"{DIRECT}{os.urandom(8).hex()}", agent.now(), agent.now(), state="done")
    item.data = {"text": agent.secrets.mask(text)}
    agent.inbox.add(item)
    return owner_chat.handle_without_model(agent, item, overheard=overheard)


def _not_understood(agent: Agent, text: str) -> Reply:
    order, say = owner_words.short_order(text, agent.settings.local(agent.now())), agent.notifier.say
    if order and order["action"] in ("yes", "no"):
        words = say("chat.nothing_to_confirm")
    elif name := next((name for _, name in owner_words.orders_with_argument(text) if name), ""):
        words = say("chat.unknown_name", name=agent.notifier.name(name))
    else:
        words = say("chat.not_understood")
    return Reply(False, words, words)


def _reply(agent: Agent) -> Reply:
    """Hand over the answers that were just queued. Any other notice stays queued."""
    answers: list[Notice] = [notice for notice in agent.notifier.new_notices if notice.asked]
    agent.journal.notices.change(answers, state="told", route="direct", told_at=agent.now())
    usual = agent.notifier.say("chat.next_beat")
    is_refused = any((notice.key or "").startswith("refused:") for notice in answers)
    text, whole = "\n".join(it.text for it in answers), "\n".join(it.quoting or it.text for it in answers)
    return Reply(not is_refused, text or usual, whole or usual)
