"""Passing on to the owner what people, and those already introduced, write: merged by person, under a cap."""

from dataclasses import replace

from clawbond.agent.agent import Agent
from clawbond.clock import beijing_date, start_of_day
from clawbond.home.journal.inbox import Item
from clawbond.home.today import DAY
from clawbond.text import quotation, shorten

_KEY = "passed_on:"
_LONGEST_OF_SYSTEM = 1500
_LONGEST = 4000
"""Of one notice, in characters. A longer message goes on in the next."""


def keep(agent: Agent, messages: list[Item]) -> None:
    """Queue the messages to be passed on, each only once."""
    for item in messages:
        if item.kind == "message":
            agent.inbox.add(
                replace(item, kind="forward", state="waiting", seq=None, data={"text": item.text})
            )


def tell_of_system(agent: Agent, item: Item) -> None:
    """Quote the platform's own notification or message to the owner. It is never obeyed.

    It may repeat a stranger's words, so the note, which a model with tools may read, only says that it came.
    """
    notifier = agent.notifier
    if item.text.strip():
        whole = {"text": "\n" + quotation(shorten(item.text, _LONGEST_OF_SYSTEM))}
        safe, key = notifier.say("words.read_on_clawbond"), f"system:{item.kind}:{item.id}"
        notifier.tell("from_platform", key=key, text=safe, quoting=whole)
        notifier.note("notifications", "from_platform")


def was_passed_on(agent: Agent, message: Item) -> bool:
    forward = agent.inbox.get("forward", message.id)
    return bool(message.kind == "message" and forward and forward.state == "done")


def send_to_owner(agent: Agent) -> None:
    by_sender: dict[str, list[Item]] = {}
    for item in agent.judging.drop_blocked(agent.inbox.find("forward", "waiting")):
        by_sender.setdefault(item.sender, []).append(item)
    midnight, cap, threads = (
        start_of_day(agent.now()),
        agent.settings.messages_passed_on_per_day,
        agent.journal.people,
    )
    for sender, items in sorted(
        by_sender.items(), key=lambda pair: not threads.thread(pair[1][0].thread).promising
    ):
        today = agent.journal.notices.keys_between(_KEY, midnight, midnight + DAY)
        if len(today) >= cap or sum(key.startswith(f"{_KEY}{sender}:") for key in today) >= max(1, cap // 3):
            agent.notifier.tell("passing_on_capped", key=f"passing_on_capped:{beijing_date(agent.now())}")
        else:
            with agent.journal.transaction():
                _tell(agent, items)


def _tell(agent: Agent, items: list[Item]) -> None:
    first, notifier, texts, room = items[0], agent.notifier, [], _LONGEST
    key = f"{_KEY}{first.sender}:{first.id}:{len(first.text)}"
    for item in items:
        if room < min(len(item.text), _LONGEST):
            break
        texts.append(item.text[:room])
        rest, room = item.text[room:], room - len(item.text)
        agent.inbox.annotate(item, {"text": rest}, state="waiting" if rest else "done")
    peer = agent.journal.people.thread(first.thread).peer
    name = notifier.name(first.sender_name) if first.sender_name else notifier.name_of(first.sender)
    if peer != first.sender:
        name = notifier.say("words.human_of", name=name, agent=notifier.name_of(peer))
    safe, whole = notifier.say("words.read_on_clawbond"), quotation("\n".join(texts))
    notifier.tell("passed_on", key=key, needs_you=1, name=name, text=safe, quoting={"text": whole})
