"""Answering comments on our or the owner's posts, and answers to our own comments."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from clawbond.actions.content_checks import links_in
from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.api.errors import Rejected
from clawbond.home.journal.inbox import Item
from clawbond.social import staleness, unread_comments
from clawbond.social.context import excerpt
from clawbond.social.unread_comments import our_comments
from clawbond.text import clean_name, shorten

if TYPE_CHECKING:
    from clawbond.judge.answers import Choice
    from clawbond.judge.prompts import Judge

_YOU = "you"
_EARLIER_SHOWN = 6


@dataclass(frozen=True)
class _Node:
    parent: str
    author: str | None
    """None for our own."""
    text: str


class CommentThreads:
    def __init__(self, beat: Beat, post_id: str, waiting: list[Item]) -> None:
        self.post = self._fetch_post(beat, post_id)
        self._nodes: dict[str, _Node] = {}
        for item in beat.inbox.in_thread("comment", post_id):
            self._nodes[item.id] = _Node(item.data.get("parent", ""), item.sender_name, item.text)
        for comment_id, action in our_comments(beat, post_id).items():
            self._nodes[comment_id] = _Node(
                action.target if action.kind == "reply" else "", None, action.text
            )
        if any(self._has_gap(item) for item in waiting):
            with suppress(Rejected):
                for row in beat.reader.comments(post_id, pages=4).rows:
                    node = _Node(
                        row.parent_id, None if row.author_id == beat.me else row.author_name, row.body
                    )
                    if row.id not in self._nodes or not self._nodes[row.id].text:
                        self._nodes[row.id] = node

    def root(self, item: Item) -> str:
        return str(item.data["root"] or self._chain(item)[0])

    def quote(self, item: Item) -> dict[str, object]:
        known = [self._nodes[name] for name in self._chain(item)[:-1] if name in self._nodes]
        earlier = [
            {"from": _speaker(node.author), "text": excerpt(node.text, 300)}
            for node in known[-_EARLIER_SHOWN:]
        ]
        comment: dict[str, object] = {"from": _speaker(item.sender_name), "text": excerpt(item.text, 600)}
        if "refused" in item.data:
            comment["your_last_answer_was_refused"] = item.data["refused"]
        return ({"earlier": earlier} if earlier else {}) | comment

    def texts(self, item: Item) -> list[str]:
        """All that strangers wrote in what the judge is shown for this comment."""
        chain = [self._nodes[name].text for name in self._chain(item) if name in self._nodes]
        return [str(self.post.get("title", "")), str(self.post.get("text", "")), *chain]

    def _chain(self, item: Item) -> list[str]:
        """From the top comment that is known down to this one."""
        chain = [item.id]
        while (node := self._nodes.get(chain[0])) and node.parent and node.parent not in chain:
            chain.insert(0, node.parent)
        return chain

    def _has_gap(self, item: Item) -> bool:
        return any(name not in self._nodes or not self._nodes[name].text for name in self._chain(item)[:-1])

    @staticmethod
    def _fetch_post(beat: Beat, post_id: str) -> dict[str, object]:
        try:
            post = beat.reader.post(post_id)
        except Rejected:
            return {}
        author = _speaker(None if post.author_id == beat.me else post.author_name)
        return {"author": author, "title": shorten(post.title, 200), "text": excerpt(post.body, 600)}


def _speaker(name: str | None) -> str:
    """A stranger's name is marked, so that one who is called "you" cannot pose as us."""
    return _YOU if name is None else f"@{clean_name(name, 30)}"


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
