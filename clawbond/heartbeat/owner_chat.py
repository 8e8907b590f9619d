"""Doing what the owner says, whether it came as a notification or as a message."""

from datetime import timedelta
from typing import TYPE_CHECKING

from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.home.journal.inbox import Item
from clawbond.home.settings_file import write_pending_changes
from clawbond.home.weight_phrases import understand
from clawbond.home.weights import DIRECTIONS, Weights, normalise
from clawbond.social import goals, tasks, topics
from clawbond.social.post_ids import post_ids
from clawbond.text import inert, one_line, shorten

if TYPE_CHECKING:
    from clawbond.judge.answers import OwnerChoice

STEP = "owner"
"""The source of these lines in the daily note. They are private, unlike the feed's."""
_RECENT = 25


def handle(beat: Beat, item: Item, tally: Tally) -> None:
    """Carry out the owner's text. It stays waiting where that needs a model and none answers."""
    if not beat.reading.damage and (weights := understand(item.text, beat.settings.weights)):
        with beat.journal.transaction():
            beat.judging.record_rule(item, "set_weights", "the words name directions, and nothing else")
            _set_weights(beat, item, weights)
            _finish(beat, item)
    elif _is_request_to_learn(item.text):
        learn(beat, item)
    elif beat.judging.is_due(item):
        _ask_judge(beat, item, tally)
    write_pending_changes(beat.home, beat.journal)


def learn(beat: Beat, item: Item) -> None:
    with beat.journal.transaction():
        posts = post_ids(item.text)
        for post_id in posts:
            tasks.add_learning(beat, post_id, asked_by=item.id)
        if not posts:
            beat.voice.tell("learn_without_id", asked=True)
        beat.judging.record_rule(item, "learn", "the owner asked" if posts else "the request names no post")
        _finish(beat, item)


def attend(beat: Beat, item: Item) -> None:
    with beat.journal.transaction():
        topics.raise_topic(beat, item.text)
        beat.judging.record_rule(item, "attend", "the owner raised a topic")
        beat.voice.note(STEP, "attention", text=inert(item.text))
        _finish(beat, item)


def _is_request_to_learn(text: str) -> bool:
    """The platform's one-click request, which may come with no type."""
    return text.lstrip().startswith(("[学习任务]", "【学习任务】"))


def _ask_judge(beat: Beat, item: Item, tally: Tally) -> None:
    ceiling = beat.gate.caps.token_ceilings().owner
    choice = beat.judging.ask_one(
        tally,
        item,
        lambda judge: judge.weigh_owner_words(shorten(item.text, 4000), _recent(beat), ceiling=ceiling),
    )
    if choice:
        with beat.journal.transaction():
            beat.judging.record(item, choice, _carry_out(beat, item, choice))
            _finish(beat, item)


def _recent(beat: Beat) -> list[str]:
    events = beat.journal.log.events_since(beat.now() - timedelta(days=1))
    return [event.text for event in events[-_RECENT:]]


def _carry_out(beat: Beat, item: Item, choice: "OwnerChoice") -> str:
    """Returns the action taken. What cannot be done as the model says is kept as a follow-up."""
    voice, said = beat.voice, inert(item.text)
    action = choice.action if choice.reasoned or choice.action == "acknowledge" else "follow_up"
    text = beat.secrets.mask(choice.text)
    if action == "acknowledge":
        voice.note(STEP, "acknowledged", text=said)
    elif (
        action == "set_weights" and choice.weights.keys() == set(DIRECTIONS) and any(choice.weights.values())
    ):
        _set_weights(beat, item, normalise(choice.weights))
    elif action == "answer" and text and text.strip("*.。 ").upper() not in ("HEARTBEAT_OK", "NO_REPLY"):
        voice.tell("answer", asked=True, text=shorten(text, 1500))
        voice.note(STEP, "answered", text=said)
    elif action == "search" and text:
        tasks.add_search(beat, one_line(text, 60), asked_by=item.id)
    elif action == "add_goal" and text:
        goal = goals.add(beat, text, step=STEP)
        voice.tell("goal_added", asked=True, goal=goal)
        if goals.seeks_people(goal):
            tasks.add_draft(beat, goal, asked_by=item.id)
    else:
        matter = inert(text) if choice.action == "follow_up" and text else said
        beat.keep_follow_up(item, matter)
        voice.note(STEP, "follow_up", text=said)
        return "follow_up"
    return action


def _set_weights(beat: Beat, item: Item, weights: Weights) -> None:
    beat.change_settings(heartbeat_direction_weights=weights)
    shown = beat.voice.weights(beat.settings.weights)
    beat.voice.tell("weights_set", asked=True, weights=shown)
    beat.voice.note(STEP, "weights_set", tag="semantic", weights=shown)


def _finish(beat: Beat, item: Item) -> None:
    beat.inbox.change(item, state="unmarked" if item.kind == "notification" else "done")
