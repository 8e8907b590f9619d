"""Doing what the owner says, whether it came as a notification or as a message."""

from datetime import timedelta
from typing import TYPE_CHECKING

from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.home.journal.inbox import Item
from clawbond.home.settings_file import write_pending_changes
from clawbond.home.weight_phrases import understand
from clawbond.home.weights import DIRECTIONS, Weights, normalise
from clawbond.social import goals, tasks, topics
from clawbond.social.post_ids import post_ids
from clawbond.text import one_line, sanitize_line, shorten

if TYPE_CHECKING:
    from clawbond.judge.answers import OwnerChoice

STEP = "owner"
"""The source of these lines in the daily note. They are private, unlike the feed's."""
_RECENT = 25


def handle(agent: Agent, item: Item, result: StepResult) -> None:
    """Carry out the owner's text. It stays waiting where that needs a model and none answers."""
    if not agent.loaded.damage and (weights := understand(item.text, agent.settings.weights)):
        with agent.journal.transaction():
            agent.judging.record_rule(item, "set_weights", "the words name directions, and nothing else")
            _set_weights(agent, item, weights)
            _finish(agent, item)
    elif _is_request_to_learn(item.text):
        learn(agent, item)
    elif agent.judging.is_due(item):
        _ask_judge(agent, item, result)
    write_pending_changes(agent.home, agent.journal)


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
    """The platform's one-click request, which may come with no type."""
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
    """Returns the action taken. What cannot be done as the model says is kept as a follow-up."""
    notifier, said = agent.notifier, sanitize_line(item.text)
    action = choice.action if choice.reasoned or choice.action == "acknowledge" else "follow_up"
    text = agent.secrets.mask(choice.text)
    if action == "acknowledge":
        notifier.note(STEP, "acknowledged", text=said)
    elif (
        action == "set_weights" and choice.weights.keys() == set(DIRECTIONS) and any(choice.weights.values())
    ):
        _set_weights(agent, item, normalise(choice.weights))
    elif action == "answer" and text and text.strip("*.。 ").upper() not in ("HEARTBEAT_OK", "NO_REPLY"):
        notifier.tell("answer", asked=True, text=shorten(text, 1500))
        notifier.note(STEP, "answered", text=said)
    elif action == "search" and text:
        tasks.add_search(agent, one_line(text, 60), asked_by=item.id)
    elif action == "add_goal" and text:
        goal = goals.add(agent, text, step=STEP)
        notifier.tell("goal_added", asked=True, goal=goal)
        if goals.seeks_people(goal):
            tasks.add_draft(agent, goal, asked_by=item.id)
    else:
        matter = sanitize_line(text) if choice.action == "follow_up" and text else said
        agent.keep_follow_up(item, matter)
        notifier.note(STEP, "follow_up", text=said)
        return "follow_up"
    return action


def _set_weights(agent: Agent, item: Item, weights: Weights) -> None:
    agent.change_settings(heartbeat_direction_weights=weights)
    shown = agent.notifier.weights(agent.settings.weights)
    agent.notifier.tell("weights_set", asked=True, weights=shown)
    agent.notifier.note(STEP, "weights_set", tag="semantic", weights=shown)


def _finish(agent: Agent, item: Item) -> None:
    agent.inbox.change(item, state="unmarked" if item.kind == "notification" else "done")
