"""Answering comments on our or the owner's posts, and answers to our own comments."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from clawbond.actions.content_checks import links_in
from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.home.journal.inbox import Item
from clawbond.social import staleness, unread_comments
from clawbond.social.comment_threads import CommentThreads

if TYPE_CHECKING:
    from clawbond.judge.answers import Choice
    from clawbond.judge.prompts import Judge

_BATCH = 8
_MOST_A_BEAT = 24


def run(beat: Beat, tally: Tally) -> None:
    beat.outbox.settle(("reply",))
    with tally.part():
        unread_comments.collect(beat, tally)
    due = [item for item in staleness.still_fresh(beat, "comment", tally) if beat.judging.is_due(item)]
    if due and beat.judging.judge(tally):
        _judge(beat, due[:_MOST_A_BEAT], tally)
    beat.outbox.send(("reply",))
    tally.count("comments waiting", beat.inbox.count("comment"))


def _judge(beat: Beat, waiting: list[Item], tally: Tally) -> None:
    posts: dict[str, CommentThreads] = {}
    for post_id in dict.fromkeys(item.thread for item in waiting):
        with tally.part():
            posts[post_id] = CommentThreads(
                beat, post_id, [item for item in waiting if item.thread == post_id]
            )
    known = [item for item in waiting if item.thread in posts]
    worth_asking = [item for item in known if not _skipped_by_rule(beat, item, posts[item.thread].root(item))]
    ceiling = beat.gate.caps.token_ceilings().comments

    def question(judge: "Judge", items: Sequence[Item]) -> "list[Choice | None]":
        shown = [(posts[item.thread].post, posts[item.thread].quote(item)) for item in items]
        return judge.weigh_comments(shown, ceiling=ceiling)

    # A comment that keeps spoiling its batch is asked about alone.
    usual = [item for item in worth_asking if item.failures < 2]
    batches = [usual[start : start + _BATCH] for start in range(0, len(usual), _BATCH)]
    for batch in batches + [[item] for item in worth_asking if item.failures >= 2]:
        for item, choice in beat.judging.ask(tally, batch, question):
            with beat.journal.transaction():
                _decide(beat, item, choice, posts[item.thread])


def _skipped_by_rule(beat: Beat, item: Item, root: str) -> bool:
    objection = beat.gate.limit(beat.action("reply", item.id, thread=root))
    full = objection is not None and not objection.passing
    if not full and len(re.findall(r"\w", item.text)) > 1:
        return False
    with beat.journal.transaction():
        beat.judging.record_rule(item, "skip", objection.reason if objection and full else "it has no words")
        _skip(beat, item, root)
    return True


def _decide(beat: Beat, item: Item, choice: "Choice", threads: CommentThreads) -> None:
    action, texts, root = (
        choice.action if choice.reasoned else "skip",
        threads.texts(item),
        threads.root(item),
    )
    decision = beat.judging.record(item, choice, action, *texts)
    if action == "skip":
        _skip(beat, item, root)
        return
    links = links_in(*texts, beat.persona.text, beat.voice.link(item.thread))
    payload = {
        "text": choice.text,
        "post": item.thread,
        "links": links,
        "first_try": "refused" not in item.data,
    }
    reply = beat.action("reply", item.id, thread=root, person=item.sender, decision=decision, payload=payload)
    beat.inbox.change(item, state="observed" if beat.observing else "done")
    beat.judging.second_try(item, beat.outbox.plan(reply))


def _skip(beat: Beat, item: Item, root: str) -> None:
    beat.history.handled(item.id, item.thread, root, "skipped", beat.now())
    beat.inbox.change(item, state="done")
