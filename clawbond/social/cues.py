"""Cues: reasons to write to someone who has sent nothing new. The owner's words, or a day that has come."""

from datetime import datetime, timedelta

from clawbond.agent.agent import Agent
from clawbond.home.journal.inbox import Cue, Item, ItemData
from clawbond.home.journal.people import Thread

MOST_PUT_OFFS = 2
_SILENCE = timedelta(days=3)
_USUAL_DELAY = timedelta(days=3)
_LONGEST_DELAY = timedelta(days=180)


def relay(agent: Agent, person: str, thread: str, words: str, data: ItemData, at: datetime | None) -> None:
    """Hand the owner's cleared words to the next move with that person. It also hands the thread back."""
    people, now = agent.journal.people, agent.now()
    earlier = agent.inbox.from_sender("cue", person, 1)
    cue = Item(
        "cue",
        f"relay-{person}-{earlier[0].seq if earlier else 0}-{now.timestamp():.0f}",
        at or now,
        now,
        thread,
        person,
    )
    cue.sender_name, cue.data = people.person(person).name, data | {"cue": "relay", "text": words}
    agent.inbox.add(cue)
    if thread and "comment" not in data:
        people.change_thread(thread, taken_over_at=None, closed_at=None, resume_at=None)


def come_back(
    agent: Agent, thread: Thread, due: datetime | None, *, decision: int | None, put_off: int
) -> datetime:
    """Give the thread one move on that day, in place of any that it was to get. Returns the time."""
    now = agent.now()
    at = min(due or now + _USUAL_DELAY, now + _LONGEST_DELAY)
    cancel(agent, thread.id, "follow_up", "silence")
    _schedule(agent, thread, f"later-{decision}", at, {"cue": "follow_up", "put_off": put_off})
    return at


def watch_for_silence(agent: Agent, thread: Thread) -> None:
    """Give a promising thread one move if it stays silent for three days. That happens only once."""
    if thread.promising and not promised(agent, thread.id):
        _schedule(agent, thread, f"silence-{thread.id}", agent.now() + _SILENCE, {"cue": "silence"})


def promised(agent: Agent, thread: str) -> Item | None:
    """Return the follow-up that this thread has been promised."""
    return next((cue for cue in _unused(agent, thread) if cue.data["cue"] == "follow_up"), None)


def cancel(agent: Agent, thread: str, *kinds: Cue) -> None:
    for cue in _unused(agent, thread):
        if cue.data["cue"] in kinds:
            agent.inbox.delete(cue)


def due(agent: Agent, *, comments: bool = False) -> list[Item]:
    """Return the cues for DMs, or for comments, whose time has come."""
    if not agent.paused:
        ripe = [cue for cue in agent.inbox.find("cue", "deferred") if cue.created_at <= agent.now()]
        if ripe:
            agent.inbox.move(ripe, "waiting")
    waiting = agent.judging.drop_blocked(agent.inbox.find("cue", "waiting"))
    return [cue for cue in waiting if ("comment" in cue.data) == comments]


def relays_in(items: list[Item]) -> list[Item]:
    return [item for item in items if item.data.get("cue") == "relay"]


def cleared_for(agent: Agent, person: str) -> list[Item]:
    """Return the latest words that the owner has cleared for this person."""
    return [cue for cue in relays_in(agent.inbox.from_sender("cue", person, 30)) if cue.text][-6:]


def reopen(agent: Agent, cue_ids: list[str]) -> None:
    """Put back the cues of a move that was not sent, so that no answer or promise is lost with it."""
    found = [cue for name in cue_ids if (cue := agent.inbox.get("cue", name))]
    agent.inbox.move([cue for cue in found if cue.data["cue"] != "silence"], "waiting")


def tell_of_waiting_relays(agent: Agent) -> None:
    """Tell the owner, once, that their words could not be passed on in this beat."""
    why = (
        "paused"
        if agent.paused
        else "card"
        if agent.card_damage
        else "model"
        if agent.judging.is_down
        else "later"
    )
    for cue in [] if agent.observing else relays_in(agent.inbox.find("cue", "waiting")):
        name, reason = agent.notifier.name_of(cue.sender), agent.notifier.say(f"waits.{why}")
        agent.notifier.tell("relay_waits", key=f"waits:{cue.id}", asked=True, name=name, why=reason)


def _schedule(agent: Agent, thread: Thread, name: str, at: datetime, data: ItemData) -> None:
    who = agent.journal.people.person(thread.peer)
    agent.inbox.add(Item("cue", name, at, agent.now(), thread.id, who.id, who.name, "deferred", data=data))


def _unused(agent: Agent, thread: str) -> list[Item]:
    return [cue for cue in agent.inbox.in_thread("cue", thread) if cue.state in ("deferred", "waiting")]
