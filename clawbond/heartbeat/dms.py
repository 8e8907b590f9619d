"""The DM step: poll, do what the owner says, answer requests, and make one move in each thread."""

from clawbond.actions.specs import MOVES, key
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.heartbeat import owner_chat
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.outbox import Action
from clawbond.social import connections, conversation, poll, staleness, tasks, threads, topics
from clawbond.text import mentions, normalize


def run(agent: Agent, result: StepResult) -> None:
    agent.outbox.settle((*MOVES, "conversation_summary"))
    with result.part():
        poll.collect(agent, result)
    if "platform" in agent.transport.down or "platform" in agent.transport.signed_out:
        return
    for item in staleness.still_fresh(agent, "owner_message", result):
        with result.part():
            _obey(agent, item, result)
    with result.part():
        connections.run(agent, result)
    for action in agent.journal.outbox.find(["dm"], "planned"):
        with result.part():
            threads.send_if_still_fitting(agent, action)
    for conversation_id, waiting in _by_urgency(agent, staleness.still_fresh(agent, "message", result)):
        with result.part():
            threads.make_move(agent, conversation_id, waiting, result)
    _update_summaries(agent)
    result.count("messages waiting", agent.inbox.count("message") + agent.inbox.count("owner_message"))


def _obey(agent: Agent, item: Item, result: StepResult) -> None:
    if conversation.is_answered_by_connector(agent, item):
        with agent.journal.transaction():
            agent.judging.record_rule(item, "acknowledge", "our side has answered already")
            agent.inbox.change(item, state="answered")
        return
    owner_chat.handle(agent, item, result)
    tasks.run(agent, result, only_for=item.id)


def _by_urgency(agent: Agent, messages: list[Item]) -> list[tuple[str, list[Item]]]:
    """Group messages by thread: first those on a topic that the owner raised, then the oldest."""
    by_thread: dict[str, list[Item]] = {}
    for item in messages:
        by_thread.setdefault(item.thread, []).append(item)
    raised = topics.raised(agent)

    def is_raised(items: list[Item]) -> bool:
        return any(mentions(normalize(item.text), word) for word in raised for item in items)

    return sorted(by_thread.items(), key=lambda thread: not is_raised(thread[1]))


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
