"""Doing what the owner says, whether it came as a notification or as a message."""

from datetime import timedelta
from typing import TYPE_CHECKING, assert_never

from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.errors import NotDone
from clawbond.home.journal.inbox import Item
from clawbond.home.weight_phrases import understand
from clawbond.home.weights import DIRECTIONS, Weights, normalise
from clawbond.social import tasks, topics
from clawbond.social.post_ids import post_ids
from clawbond.text import one_line, sanitize_line, shorten

if TYPE_CHECKING:
    from clawbond.judge.answers import OwnerChoice

STEP = "owner"
"""The source of these lines in the daily note. They are private, unlike the feed's."""
_RECENT = 25


def handle(agent: Agent, item: Item, result: StepResult) -> None:
    """Carry out the owner's text. It stays waiting where that needs a model and none answers."""
    if not agent.config.damage and (weights := understand(item.text, agent.settings.weights)):
        with agent.journal.transaction():
            agent.judging.record_rule(item, "set_weights", "the words name directions, and nothing else")
            _set_weights(agent, weights)
            _finish(agent, item)
    elif _is_request_to_learn(item.text):
        learn(agent, item)
    elif agent.judging.is_due(item):
        _ask_judge(agent, item, result)
    agent.config.save()


def learn(agent: Agent, item: Item) -> None:
    with agent.journal.transaction():
        posts = post_ids(item.text)
        for post_id in posts:
            tasks.add_learning(agent, post_id, asked_by=item.id)
        if not posts:
            agent.notifier.tell("learn_without_id", asked=True)
        agent.judging.record_rule(item, "learn", "the owner asked" if posts else "the request names no post")
        _finish(agent, item)


def attend(agent: Agent, item: Item) -> None:
    with agent.journal.transaction():
        topics.raise_topic(agent, item.text)
        agent.judging.record_rule(item, "attend", "the owner raised a topic")
        agent.notifier.note(STEP, "attention", text=sanitize_line(item.text))
        _finish(agent, item)


def _is_request_to_learn(text: str) -> bool:
    """Recognise the platform's one-click request, which may come with no type."""
    return text.lstrip().startswith(("[学习任务]", "【学习任务】"))


def _ask_judge(agent: Agent, item: Item, result: StepResult) -> None:
    ceiling = agent.gate.caps.token_ceilings().owner
    choice = agent.judging.ask_one(
        result,
        item,
        lambda judge: judge.weigh_owner_words(shorten(item.text, 4000), _recent(agent), ceiling=ceiling),
    )
    if choice:
        with agent.journal.transaction():
            agent.judging.record(item, choice, _carry_out(agent, item, choice))
            _finish(agent, item)


def _recent(agent: Agent) -> list[str]:
    events = agent.journal.log.events_since(agent.now() - timedelta(days=1))
    return [event.text for event in events[-_RECENT:]]


def _carry_out(agent: Agent, item: Item, choice: "OwnerChoice") -> str:
    """Do what the model chose, and return the move. What can't be done is kept as a follow-up."""
    from clawbond.operations import table

    notifier, said, text = agent.notifier, sanitize_line(item.text), agent.secrets.mask(choice.text)
    action = choice.action if _is_usable(choice) else "follow_up"
    try:
        match action:
            case "acknowledge":
                notifier.note(STEP, "acknowledged", text=said)
            case "set_weights":
                _set_weights(agent, normalise(choice.weights))
            case "answer":
                notifier.tell("answer", asked=True, text=shorten(text, 1500))
                notifier.note(STEP, "answered", text=said)
            case "search":
                table.SEARCH_LATER(agent, one_line(choice.text, 60), asked_by=item.id)
            case "add_goal":
                goal = table.ADD_GOAL(agent, choice.text, step=STEP)
                notifier.tell("answer", asked=True, text=goal.message)
                if goal.seeks_people:
                    tasks.add_draft(agent, goal.text, asked_by=item.id)
            case "follow_up":
                agent.keep_follow_up(item, sanitize_line(text) if choice.action == action and text else said)
                notifier.note(STEP, "follow_up", text=said)
            case _:
                assert_never(action)
    except NotDone as error:
        notifier.tell("refused", asked=True, reason=error)
    return action


def _is_usable(choice: "OwnerChoice") -> bool:
    if choice.action == "set_weights":
        return choice.reasoned and choice.weights.keys() == set(DIRECTIONS) and any(choice.weights.values())
    is_token = choice.text.strip("*.。 ").upper() in ("HEARTBEAT_OK", "NO_REPLY", "")
    return choice.action == "acknowledge" or (choice.reasoned and not is_token)


def _set_weights(agent: Agent, weights: Weights) -> None:
    from clawbond.operations import table

    agent.notifier.tell("answer", asked=True, text=table.SET_WEIGHTS(agent, weights, step=STEP).message)


def _finish(agent: Agent, item: Item) -> None:
    agent.inbox.change(item, state="unmarked" if item.kind == "notification" else "done")
