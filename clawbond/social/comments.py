"""Answering comments on our or the owner's posts, and answers to our own comments."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, assert_never

from clawbond.actions.content_checks import links_in
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import Rejected
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.outbox import Payload
from clawbond.social import staleness, unread_comments
from clawbond.social.context import excerpt
from clawbond.social.unread_comments import our_comments
from clawbond.text import clean_name, shorten

if TYPE_CHECKING:
    from clawbond.judge.answers import CommentChoice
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
    """A post and the comments under it, from the journal and, where that has gaps, the platform."""

    def __init__(self, agent: Agent, post_id: str, waiting: list[Item]) -> None:
        self.post = self._fetch_post(agent, post_id)
        self._nodes: dict[str, _Node] = {}
        for item in agent.inbox.in_thread("comment", post_id):
            self._nodes[item.id] = _Node(item.data.get("parent", ""), item.sender_name, item.text)
        for comment_id, action in our_comments(agent, post_id).items():
            self._nodes[comment_id] = _Node(
                action.target if action.kind == "reply" else "", None, action.text
            )
        if any(self._has_gap(item) for item in waiting):
            with suppress(Rejected):
                for row in agent.reader.comments(post_id, pages=4).rows:
                    node = _Node(
                        row.parent_id, None if row.author_id == agent.me else row.author_name, row.body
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
        """Return all that strangers wrote in what the model is shown for this comment."""
        chain = [self._nodes[name].text for name in self._chain(item) if name in self._nodes]
        return [str(self.post.get("title", "")), str(self.post.get("text", "")), *chain]

    def _chain(self, item: Item) -> list[str]:
        """Return the ids from the top comment that is known down to this one."""
        chain = [item.id]
        while (node := self._nodes.get(chain[0])) and node.parent and node.parent not in chain:
            chain.insert(0, node.parent)
        return chain

    def _has_gap(self, item: Item) -> bool:
        return any(name not in self._nodes or not self._nodes[name].text for name in self._chain(item)[:-1])

    @staticmethod
    def _fetch_post(agent: Agent, post_id: str) -> dict[str, object]:
        try:
            post = agent.reader.post(post_id)
        except Rejected:
            return {}
        author = _speaker(None if post.author_id == agent.me else post.author_name)
        return {"author": author, "title": shorten(post.title, 200), "text": excerpt(post.body, 600)}


def _speaker(name: str | None) -> str:
    """Label an author. A stranger gets an @, so that one who is called "you" cannot pose as us."""
    return _YOU if name is None else f"@{clean_name(name, 30)}"


_BATCH = 8
_MOST_A_BEAT = 24


def run(agent: Agent, result: StepResult) -> None:
    agent.outbox.settle(("reply",))
    with result.part():
        unread_comments.collect(agent, result)
    due = [item for item in staleness.still_fresh(agent, "comment", result) if agent.judging.is_due(item)]
    if due and agent.judging.judge(result):
        _judge(agent, due[:_MOST_A_BEAT], result)
    agent.outbox.send(("reply",))
    result.count("comments waiting", agent.inbox.count("comment"))


def _judge(agent: Agent, waiting: list[Item], result: StepResult) -> None:
    posts: dict[str, CommentThreads] = {}
    for post_id in dict.fromkeys(item.thread for item in waiting):
        with result.part():
            posts[post_id] = CommentThreads(
                agent, post_id, [item for item in waiting if item.thread == post_id]
            )
    known = [item for item in waiting if item.thread in posts]
    worth_asking = [
        item for item in known if not _skipped_by_rule(agent, item, posts[item.thread].root(item))
    ]
    ceiling = agent.gate.caps.token_ceilings().comments

    def question(judge: "Judge", items: Sequence[Item]) -> "list[CommentChoice | None]":
        shown = [(posts[item.thread].post, posts[item.thread].quote(item)) for item in items]
        return judge.weigh_comments(shown, ceiling=ceiling)

    # A comment that keeps spoiling its batch is asked about alone.
    usual = [item for item in worth_asking if item.failures < 2]
    batches = [usual[start : start + _BATCH] for start in range(0, len(usual), _BATCH)]
    for batch in batches + [[item] for item in worth_asking if item.failures >= 2]:
        for item, choice in agent.judging.ask(result, batch, question):
            with agent.journal.transaction():
                _decide(agent, item, choice, posts[item.thread])


def _skipped_by_rule(agent: Agent, item: Item, root: str) -> bool:
    objection = agent.gate.limit(agent.action("reply", item.id, thread=root))
    full = objection is not None and not objection.temporary
    if not full and len(re.findall(r"\w", item.text)) > 1:
        return False
    with agent.journal.transaction():
        agent.judging.record_rule(item, "skip", objection.reason if objection and full else "it has no words")
        _skip(agent, item, root)
    return True


def _decide(agent: Agent, item: Item, choice: "CommentChoice", threads: CommentThreads) -> None:
    action, texts, root = (
        choice.action if choice.reasoned else "skip",
        threads.texts(item),
        threads.root(item),
    )
    decision = agent.judging.record(item, choice, action, *texts)
    match action:
        case "skip":
            _skip(agent, item, root)
        case "reply":
            words: Payload = {
                "text": choice.text,
                "post": item.thread,
                "first_try": "refused" not in item.data,
            }
            words["links"] = links_in(*texts, agent.persona.text, agent.notifier.link(item.thread))
            reply = agent.action("reply", item.id, words, thread=root, person=item.sender, decision=decision)
            agent.inbox.change(item, state="observed" if agent.observing else "done")
            agent.judging.second_try(item, agent.outbox.plan(reply))
        case _:
            assert_never(action)


def _skip(agent: Agent, item: Item, root: str) -> None:
    agent.history.handled(item.id, item.thread, root, "skipped", agent.now())
    agent.inbox.change(item, state="done")
