"""The DM step: poll, do what the owner says, answer requests, and make one move in each thread."""

from clawbond.actions.kinds import MOVES, key
from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.heartbeat import owner_chat
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.outbox import Action
from clawbond.social import connections, conversation, poll, staleness, tasks, threads, topics
from clawbond.text import folded, mentions


def run(beat: Beat, tally: Tally) -> None:
    beat.outbox.settle((*MOVES, "conversation_summary"))
    with tally.part():
        poll.collect(beat, tally)
    if "platform" in beat.transport.down or "platform" in beat.transport.signed_out:
        return
    for item in staleness.still_fresh(beat, "owner_message", tally):
        with tally.part():
            _obey(beat, item, tally)
    with tally.part():
        connections.run(beat, tally)
    for action in beat.journal.outbox.find(["dm"], "planned"):
        with tally.part():
            threads.send_if_still_fitting(beat, action)
    for conversation_id, waiting in _by_urgency(beat, staleness.still_fresh(beat, "message", tally)):
        with tally.part():
            threads.make_move(beat, conversation_id, waiting, tally)
    _update_summaries(beat)
    tally.count("messages waiting", beat.inbox.count("message") + beat.inbox.count("owner_message"))


def _obey(beat: Beat, item: Item, tally: Tally) -> None:
    if conversation.is_answered_by_connector(beat, item):
        with beat.journal.transaction():
            beat.judging.record_rule(item, "acknowledge", "our side has answered already")
            beat.inbox.change(item, state="answered")
        return
    owner_chat.handle(beat, item, tally)
    tasks.run(beat, tally, only_for=item.id)


def _by_urgency(beat: Beat, messages: list[Item]) -> list[tuple[str, list[Item]]]:
    """Threads on a topic that the owner raised, then whoever has waited longest."""
    by_thread: dict[str, list[Item]] = {}
    for item in messages:
        by_thread.setdefault(item.thread, []).append(item)
    raised = topics.raised(beat)

    def is_raised(items: list[Item]) -> bool:
        return any(mentions(folded(item.text), word) for word in raised for item in items)

    return sorted(by_thread.items(), key=lambda thread: not is_raised(thread[1]))


def _update_summaries(beat: Beat) -> None:
    for thread in beat.journal.people.threads_with_summary_due():
        with beat.journal.transaction():
            earlier = [
                other
                for other in beat.journal.outbox.in_thread(thread.id)
                if other.kind == "conversation_summary"
            ]
            for outdated in earlier:
                if outdated.state in ("planned", "unknown"):
                    beat.outbox.withdraw(outdated, "there is a newer summary")
            name = key("conversation_summary", thread.id, earlier[-1].id if earlier else 0)
            beat.outbox.plan(
                Action(
                    name,
                    "conversation_summary",
                    thread.id,
                    beat.now(),
                    thread.id,
                    payload={"text": thread.summary},
                )
            )
            beat.journal.people.change_thread(thread.id, summary_due=False)
    beat.outbox.send(("conversation_summary",))
