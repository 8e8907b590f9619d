"""Collecting unread comments, which the platform hands over only once."""

from datetime import datetime

from clawbond.actions.specs import key
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import NotActedOn, Rejected
from clawbond.api.models import Comment
from clawbond.database import Key
from clawbond.errors import OutOfTime
from clawbond.home.journal.inbox import Item, ItemData
from clawbond.home.journal.outbox import Action
from clawbond.social import odd_items, staleness
from clawbond.text import normalize, shorten

_IN_DOUBT = Key[list[str]]("consumed_unseen")
_MOST_POSTS = 20


def collect(agent: Agent, result: StepResult) -> None:
    for post_id in _in_doubt(agent):
        with result.part():
            _recover(agent, post_id, result)
    if not agent.may_consume:
        result.remark("unread comments are not fetched, since that would consume them")
        return
    began, counts = agent.now(), [row for row in agent.reader.unread_comment_counts() if row.count > 0]
    for unread in counts[:_MOST_POSTS]:
        with result.part():
            _consume(agent, unread.id, unread.count, result)
    if len(counts) <= _MOST_POSTS and not result.errors:
        staleness.caught_up(agent, "comment", began)


def our_comments(agent: Agent, post_id: str) -> dict[str, Action]:
    """Return what we wrote under a post, by the id that the platform gave it."""
    return {action.result["id"]: action for action in _sent_under(agent, post_id) if action.result.get("id")}


def _sent_under(agent: Agent, post_id: str) -> list[Action]:
    targets = [post_id, *(item.id for item in agent.inbox.in_thread("comment", post_id))]
    actions = [action for target in targets for action in agent.journal.outbox.for_target(target)]
    return [action for action in actions if action.kind in ("comment", "reply") and action.sent_at]


def _consume(agent: Agent, post_id: str, count: int, result: StepResult) -> None:
    """Fetch a post's unread comments. It is marked as in doubt first, so a lost reply is recovered."""
    before = _in_doubt(agent)
    agent.meta.set(_IN_DOUBT, sorted({*before, post_id}))
    try:
        comments = agent.reader.consume_unread_comments(post_id, count)
    except (NotActedOn, Rejected, OutOfTime):
        agent.meta.set(_IN_DOUBT, before)
        raise
    with agent.journal.transaction():
        _keep(agent, post_id, comments, result, staleness.arrival(agent, "comment"))
        agent.meta.set(_IN_DOUBT, before)


def _recover(agent: Agent, post_id: str, result: StepResult) -> None:
    try:
        listed = agent.reader.comments(post_id, pages=20).rows
    except Rejected as error:
        result.remark(f"comments that were lost on the way could not be recovered ({error})")
        agent.notifier.tell("comments_lost", link=agent.notifier.link(post_id))
        listed = []
    with agent.journal.transaction():
        keep_unanswered(agent, post_id, listed, result)
        agent.meta.set(_IN_DOUBT, [other for other in _in_doubt(agent) if other != post_id])


def keep_unanswered(
    agent: Agent, post_id: str, listed: list[Comment], result: StepResult, *, since: datetime | None = None
) -> None:
    """Store those of a post's listed comments that are meant for us and have no answer of ours."""
    ours = {*our_comments(agent, post_id), *(row.id for row in listed if row.author_id == agent.me)}
    answered = {row.parent_id for row in listed if row.id in ours}
    # Under someone else's post, only the answers to us were ours to read.
    a_guest = agent.journal.outbox.by_key(key("comment", post_id)) is not None
    missed = [row for row in listed if row.id not in answered and (row.parent_id in ours or not a_guest)]
    missed = [row for row in missed if not (since and row.created_at and row.created_at < since)]
    with agent.journal.transaction():
        _keep(agent, post_id, missed, result, {})


def _keep(agent: Agent, post_id: str, comments: list[Comment], result: StepResult, data: ItemData) -> None:
    ours, names, now = our_comments(agent, post_id), [], agent.now()
    our_words = {normalize(action.text) for action in _sent_under(agent, post_id) if action.text}
    for row in comments:
        by_owner = bool(row.user_id) and row.user_id == agent.known_owner_id
        echoed = not row.author_id and normalize(row.body) in our_words
        if row.author_id == agent.me or row.id in ours or echoed or by_owner:
            continue
        sender = row.author_id or row.user_id
        item = Item("comment", row.id, row.created_at or now, now, post_id, sender, row.author_name)
        item.data = data | {"text": shorten(row.body, 4000), "parent": row.parent_id, "root": row.root_id}
        item.data["from"] = "agent" if row.author_id else "user"
        item.state = "unanswered" if odd_items.left_alone(agent, row) else "waiting"
        if agent.inbox.add(item) and not row.flaw:
            agent.journal.people.heard_from(sender, row.author_name, at=item.created_at)
            names.append(agent.notifier.name(row.author_name))
    if names:
        senders = agent.notifier.say.join(list(dict.fromkeys(names))[:3])
        agent.notifier.note(
            "feed", "comments_arrived", count=len(names), names=senders, link=agent.notifier.link(post_id)
        )
        result.count("new comments", len(names))


def _in_doubt(agent: Agent) -> list[str]:
    return list(agent.meta.get(_IN_DOUBT) or [])
