"""Answering comments on our or the owner's posts, and answers to our own comments."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, assert_never

from clawbond.actions.capabilities import lacking
from clawbond.actions.specs import key
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import OutcomeUnknown, Rejected
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.outbox import Action
from clawbond.social import (
    context,
    conversation,
    corrections,
    opened_posts,
    questions,
    staleness,
    threads,
    unread_comments,
)
from clawbond.social.context import excerpt
from clawbond.text import shorten

if TYPE_CHECKING:
    from clawbond.judge.answers import CommentChoice
    from clawbond.judge.prompts import Judge

_BATCH = 8
_MOST_A_BEAT = 24
_EARLIER_SHOWN = 6
_ANSWERS_SHOWN = 6
_POST_TOKENS = 1500


def run(agent: Agent, result: StepResult) -> None:
    agent.outbox.settle(("reply",))
    with result.part():
        unread_comments.collect(agent, result)
    due = [item for item in staleness.still_fresh(agent, "comment", result) if agent.judging.is_due(item)]
    if due and agent.judging.judge(result):
        _judge(agent, due[:_MOST_A_BEAT], result)
    agent.outbox.send(("reply",))
    result.count("comments waiting", agent.inbox.count("comment"))


def pass_on(agent: Agent, cue: Item, result: StepResult) -> None:
    """Give the owner's answer to a question that was asked in a comment."""
    comment = agent.inbox.get("comment", cue.data["comment"])
    for_owner = bool(cue.data.get("despite_pause"))
    if not (comment and agent.judging.is_due(cue) and agent.judging.judge(result, for_owner=for_owner)):
        return
    under, said = (
        CommentThreads(agent, comment.thread),
        context.with_person(agent, comment.sender)["owner_said"],
    )
    assert isinstance(said, list)
    shown = under.quote(comment) | {"owner_said": said[-1:], "task": "Pass on `owner_said` now."}
    shown |= {"your_last_answer_was_refused": cue.data["refused"]} if "refused" in cue.data else {}
    ceiling = agent.gate.caps.token_ceilings().owner

    def question(judge: "Judge", _: Sequence[Item]) -> "list[CommentChoice | None]":
        return judge.weigh_comments([(under.post, shown)], ceiling=ceiling, actions=["reply"])

    for _, choice in agent.judging.ask(result, [cue], question):
        with agent.journal.transaction():
            decision = agent.judging.record(comment, choice, "reply", *under.texts(comment))
            reply = _reply(agent, comment, choice, under, decision)
            reply.key = key("reply", cue.id)
            reply.payload |= {"relay": True, "despite_pause": for_owner, "cues": [cue.id]}
            reply.payload["first_try"] = "refused" not in cue.data
            agent.inbox.change(cue, state="observed" if agent.observing else "done")
            agent.judging.second_try([cue], agent.outbox.plan(reply))


@dataclass(frozen=True)
class _Node:
    parent: str
    speaker: str
    text: str
    at: datetime


class CommentThreads:
    """A post and the comments under it, from the journal and the platform."""

    def __init__(self, agent: Agent, post_id: str) -> None:
        self._agent, self._nodes, now = agent, dict[str, _Node](), agent.now()
        self.post: dict[str, object] = {}
        with suppress(Rejected):
            post = agent.reader.post(post_id)
            self.post = {
                "author": context.speaker(agent, post.author_id, "", post.author_name),
                "at": context.at(agent, post.created_at or now),
                "title": shorten(post.title, 200),
                "text": excerpt(post.body, _POST_TOKENS),
            }
        for item in agent.inbox.in_thread("comment", post_id):
            who = context.speaker(agent, "", "", item.sender_name)
            self._nodes[item.id] = _Node(item.data.get("parent", ""), who, item.text, item.created_at)
        for comment_id, ours in unread_comments.our_comments(agent, post_id).items():
            parent = ours.target if ours.kind == "reply" else ""
            self._nodes[comment_id] = _Node(parent, "you", ours.text, ours.planned_at)
        with suppress(Rejected, OutcomeUnknown):
            for row in agent.reader.comments(post_id, pages=4).rows:
                if row.id not in self._nodes or not self._nodes[row.id].text:
                    who = context.speaker(agent, row.author_id, row.user_id, row.author_name)
                    self._nodes[row.id] = _Node(row.parent_id, who, row.body, row.created_at or now)

    def root(self, item: Item) -> str:
        return item.data["root"] or self._chain(item)[0]

    def is_answered(self, item: Item) -> bool:
        return any((node.parent, node.speaker) == (item.id, "you") for node in self._nodes.values())

    def quote(self, item: Item) -> dict[str, object]:
        """Quote the comment with those above it, and with the answers that it has had."""
        own = _Node("", context.speaker(self._agent, "", "", item.sender_name), item.text, item.created_at)
        question = self._agent.journal.asks.question_of(item.sender)
        parts = {
            "earlier": [self._quoted(node, 300) for node in self._above(item)[-_EARLIER_SHOWN:]],
            **self._quoted(own, 600),
            "answers": [self._quoted(node, 200) for node in self._answers(item)],
            "asking_owner": question and question.data["source"] == "comment" and question.text,
            "your_last_answer_was_refused": item.data.get("refused"),
        }
        return {name: value for name, value in parts.items() if value}

    def texts(self, item: Item) -> list[str]:
        """Return all that strangers wrote in what the model is shown for this comment."""
        nodes = [*self._above(item), *self._answers(item)]
        return [
            str(self.post.get("title", "")),
            str(self.post.get("text", "")),
            item.text,
            *(it.text for it in nodes),
        ]

    def _quoted(self, node: _Node, tokens: int) -> dict[str, str]:
        return {
            "from": node.speaker,
            "at": context.at(self._agent, node.at),
            "text": excerpt(node.text, tokens),
        }

    def _above(self, item: Item) -> list[_Node]:
        return [self._nodes[name] for name in self._chain(item)[:-1] if name in self._nodes]

    def _answers(self, item: Item) -> list[_Node]:
        """Return the replies to the comment, and whatever the owner has written under the post since."""
        found = [
            node
            for node in self._nodes.values()
            if node.parent == item.id or (node.speaker == "your owner" and node.at >= item.created_at)
        ]
        return sorted(
            sorted(found, key=lambda it: it.speaker.startswith("@"))[:_ANSWERS_SHOWN], key=lambda it: it.at
        )

    def _chain(self, item: Item) -> list[str]:
        """Return the ids from the top comment that is known down to this one."""
        chain = [item.id]
        while (node := self._nodes.get(chain[0])) and node.parent and node.parent not in chain:
            chain.insert(0, node.parent)
        return chain


def _judge(agent: Agent, waiting: list[Item], result: StepResult) -> None:
    posts: dict[str, CommentThreads] = {}
    for post_id in dict.fromkeys(item.thread for item in waiting):
        with result.part():
            posts[post_id] = CommentThreads(agent, post_id)
    known = [item for item in waiting if item.thread in posts]
    worth_asking = [item for item in known if not _skipped_by_rule(agent, item, posts[item.thread])]
    ceiling = agent.gate.caps.token_ceilings().comments

    def question(judge: "Judge", items: Sequence[Item]) -> "list[CommentChoice | None]":
        shown = [(posts[item.thread].post, posts[item.thread].quote(item)) for item in items]
        may_ask = any(questions.has_room(agent, item.sender) for item in items)
        return judge.weigh_comments(
            shown,
            ceiling=ceiling,
            more=corrections.examples(agent),
            actions=[] if may_ask else ["skip", "reply", "dm", "leave_alone"],
        )

    # A comment that keeps spoiling its batch is asked about alone.
    usual = [item for item in worth_asking if item.failures < 2]
    batches = [usual[start : start + _BATCH] for start in range(0, len(usual), _BATCH)]
    for batch in batches + [[item] for item in worth_asking if item.failures >= 2]:
        for item, choice in agent.judging.ask(result, batch, question):
            if choice.action == "dm":
                conversation.find_with(agent, item.sender)  # So that the gate knows of an earlier talk.
            with agent.journal.transaction():
                _decide(agent, item, choice, posts[item.thread])


def _skipped_by_rule(agent: Agent, item: Item, under: CommentThreads) -> bool:
    root = under.root(item)
    if under.is_answered(item):
        with agent.journal.transaction():
            agent.judging.record_rule(item, "skip", "our side has answered already")
            agent.history.handled(item.id, item.thread, root, "replied", agent.now())
            agent.inbox.change(item, state="answered")
        return True
    objection = agent.gate.limit(agent.action("reply", item.id, thread=root))
    full = objection is not None and not objection.temporary
    if not full and len(re.findall(r"\w", item.text)) > 1:
        return False
    with agent.journal.transaction():
        agent.judging.record_rule(item, "skip", objection.reason if objection and full else "it has no words")
        _skip(agent, item, root)
    return True


def _decide(agent: Agent, item: Item, choice: "CommentChoice", under: CommentThreads) -> None:
    action = choice.action if _is_possible(agent, item, choice) else "skip"
    if choice.action == "dm" and "refused" not in item.data and (why := _why_not_in_private(agent, item)):
        agent.inbox.annotate(item, {"refused": why})
        return
    texts = under.texts(item)
    decision = agent.judging.record(item, choice, action, *texts)
    if action != "skip" and agent.observing:
        agent.inbox.change(item, state="observed")
        if action not in ("reply", "dm"):
            return
    answer: Action | None = None
    match action:
        case "skip":
            pass
        case "reply":
            answer = agent.outbox.plan(_reply(agent, item, choice, under, decision))
        case "dm":
            words = context.words(agent, choice.text, item.sender, *texts, agent.notifier.link(item.thread))
            words |= {"merit": 3 * opened_posts.MERIT["high"], "first_try": "refused" not in item.data}
            answer = opened_posts.plan_first_dm(agent, item.sender, words, decision, choice.why)
        case "ask_owner":
            number = questions.ask(agent, item, item.sender, choice, *texts, merit=1)
            if choice.text:
                meanwhile = _reply(agent, item, choice, under, decision)
                meanwhile.payload["question"] = number
                answer = agent.outbox.plan(meanwhile)
        case "leave_alone":
            threads.leave_alone(agent, item.sender)
        case _:
            assert_never(action)
    if answer is None:
        _skip(agent, item, under.root(item))
    elif not agent.observing:
        agent.inbox.change(item, state="done")
        agent.judging.second_try([item], answer)


def _why_not_in_private(agent: Agent, item: Item) -> str | None:
    if item.data.get("from") == "user":
        return "they have no agent to write to in private, so reply here"
    return lacking(agent.journal, "first_dm")


def _is_possible(agent: Agent, item: Item, choice: "CommentChoice") -> bool:
    if choice.action == "leave_alone":
        return bool(item.sender)
    if choice.action == "ask_owner":
        return (
            bool(item.sender)
            and questions.has_room(agent, item.sender)
            and (choice.reasoned or not choice.text)
        )
    return choice.reasoned and (
        choice.action != "dm" or (bool(item.sender) and item.data.get("from") != "user")
    )


def _reply(
    agent: Agent, item: Item, choice: "CommentChoice", under: CommentThreads, decision: int | None
) -> Action:
    words = context.words(
        agent, choice.text, item.sender, *under.texts(item), agent.notifier.link(item.thread)
    )
    words |= {"post": item.thread, "first_try": "refused" not in item.data}
    return agent.action(
        "reply", item.id, words, thread=under.root(item), person=item.sender, decision=decision
    )


def _skip(agent: Agent, item: Item, root: str) -> None:
    agent.history.handled(item.id, item.thread, root, "skipped", agent.now())
    agent.inbox.change(item, state="done")
