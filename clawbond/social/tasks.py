"""Tasks that outlast the message or decision that began them: a search, a draft, a post to learn."""

from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.home.journal.inbox import Item, Kind
from clawbond.social import candidates, drafts, learning, restored, topics
from clawbond.text import sanitize_line

_SHOWN = 3
_KINDS: tuple[Kind, ...] = ("search", "draft", "learn")


def add_learning(agent: Agent, post_id: str, *, asked_by: str = "", decision: int | None = None) -> None:
    """Queue a post to learn. `asked_by` is the id of the owner's message, if they asked."""
    task = Item("learn", f"{post_id}:{asked_by}", agent.now(), agent.now(), thread=post_id, sender=asked_by)
    task.data = {"asked": bool(asked_by), "decision": decision}
    agent.inbox.add(task)


def add_search(agent: Agent, words: str, *, asked_by: str) -> None:
    agent.inbox.add(Item("search", asked_by, agent.now(), agent.now(), sender=asked_by, data={"text": words}))


def add_draft(agent: Agent, goal: str, *, asked_by: str) -> None:
    agent.inbox.add(Item("draft", asked_by, agent.now(), agent.now(), sender=asked_by, data={"text": goal}))


def run(agent: Agent, result: StepResult, *, only_for: str | None = None) -> None:
    """Carry out the waiting tasks, the owner's first, or only those that one message asked for."""
    waiting = [task for kind in _KINDS for task in agent.inbox.find(kind, "waiting")]
    for task in sorted(waiting, key=lambda task: not task.sender):
        if only_for in (None, task.sender) and task.seq not in agent.tasks_tried:
            agent.tasks_tried.add(task.seq)
            with result.part():
                if task.kind == "search":
                    _search(agent, task)
                elif task.kind == "draft":
                    _draft(agent, task, result)
                else:
                    learning.study(agent, task, result)
    if only_for is None:
        agent.outbox.send(("report",))
    if agent.outbox.limited & set(learning.KINDS):
        learning.tell_of_quota(agent)


def _draft(agent: Agent, task: Item, result: StepResult) -> None:
    if agent.observing or not agent.judging.is_due(task):
        return
    if restored.has_posted_since(agent, task.sender):
        agent.inbox.change(task, state="done")
    elif post := agent.judging.ask_one(
        result, task, lambda judge: drafts.write_post(agent, judge, task.text)
    ):
        with agent.journal.transaction():
            agent.outbox.plan(post)
            agent.inbox.change(task, state="done")


def _search(agent: Agent, task: Item) -> None:
    found = [post for post in agent.reader.search(task.text) if not post.is_by(agent.me)]
    notifier, words = agent.notifier, sanitize_line(task.text)
    with agent.journal.transaction():
        candidates.add(agent, found)
        topics.raise_topic(agent, task.text)
        # Titles are strangers' text, and a notice may be printed for an agent with tools to read.
        lines = "\n".join(
            f"{notifier.name(post.author_name)} {notifier.link(post.id)}" for post in found[:_SHOWN]
        )
        notifier.tell("found" if found else "found_nothing", asked=True, words=words, posts=lines)
        notifier.note("owner", "searched", words=words, count=len(found))
        agent.inbox.change(task, state="done")
