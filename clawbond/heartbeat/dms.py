"""The DM step: do what the owner says, answer requests, make one move in each thread, and ask the owner."""

from clawbond.actions.specs import MOVES, key
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.heartbeat import owner_chat
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.outbox import Action
from clawbond.social import (
    beside_connector,
    comments,
    connections,
    cues,
    forwarding,
    poll,
    questions,
    staleness,
    tasks,
    threads,
    urgency,
)


def run(agent: Agent, result: StepResult) -> None:
    agent.outbox.settle((*MOVES, "conversation_summary"))
    if agent.judging.asker and not result.errors:  # The model has taken time since the beat's first poll.
        listen(agent, result)
    if "platform" in agent.transport.down or "platform" in agent.transport.signed_out:
        return
    try:
        _converse(agent, result)
    finally:
        forwarding.send_to_owner(agent)
        questions.send_to_owner(agent)
        cues.tell_of_waiting_relays(agent)
        urgency.tell_who_waits(agent)
    for action in agent.journal.outbox.find(["dm"], "planned"):
        if action.id in agent.outbox.touched:
            agent.outbox.send(("dm",), thread=action.thread)
    agent.outbox.send(("reply",))
    _update_summaries(agent)
    result.count("messages waiting", agent.inbox.count("message") + agent.inbox.count("owner_message"))


def listen(agent: Agent, result: StepResult) -> None:
    """Poll, and obey the owner's short words, such as "stop", before anything else is sent."""
    with result.part():
        poll.collect(agent, result)
    for item in staleness.still_fresh(agent, "owner_message", result):
        owner_chat.stop_if_asked(agent, item)


def _converse(agent: Agent, result: StepResult) -> None:
    with result.part():
        owner_chat.finish_orders(agent)
    for item in staleness.still_fresh(agent, "owner_message", result):
        with result.part():
            _obey(agent, item, result)
    with result.part():
        connections.run(agent, result)
    for action in agent.journal.outbox.find(["dm"], "planned"):
        if not (agent.gate.awaits_question(action) and action.id in agent.outbox.touched):
            with result.part():
                threads.send_if_still_fitting(agent, action)
    for cue in cues.due(agent, comments=True):
        with result.part():
            comments.pass_on(agent, cue, result)
    for waiting in urgency.in_order(agent, staleness.still_fresh(agent, "message", result) + cues.due(agent)):
        with result.part():
            if not beside_connector.takes_thread(agent, waiting):
                threads.make_move(agent, waiting, result)
    questions.remind_and_lapse(agent)
    owner_chat.offer_card_line(agent)


def _obey(agent: Agent, item: Item, result: StepResult) -> None:
    owner_chat.handle_message(agent, item, result)
    tasks.run(agent, result, only_for=item.id)


def _update_summaries(agent: Agent) -> None:
    for thread in agent.journal.people.threads_with_summary_due():
        with agent.journal.transaction():
            earlier = [
                other
                for other in agent.journal.outbox.in_thread(thread.id)
                if other.kind == "conversation_summary"
            ]
            for outdated in earlier:
                if outdated.state in ("planned", "unknown"):
                    agent.outbox.withdraw(outdated, "there is a newer summary")
            name = key("conversation_summary", thread.id, earlier[-1].id if earlier else 0)
            agent.outbox.plan(
                Action(
                    name,
                    "conversation_summary",
                    thread.id,
                    agent.now(),
                    thread.id,
                    payload={"text": thread.summary},
                )
            )
            agent.journal.people.change_thread(thread.id, summary_due=False)
    agent.outbox.send(("conversation_summary",))
