"""Collecting unread comments, which the platform hands over only once."""

from clawbond.actions.kinds import key
from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.api.errors import NotActedOn, Rejected
from clawbond.api.models import Comment
from clawbond.errors import OutOfTime
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.outbox import Action
from clawbond.social import staleness
from clawbond.text import folded, shorten

_IN_DOUBT = "consumed_unseen"
_MOST_POSTS = 20


def collect(beat: Beat, tally: Tally) -> None:
    for post_id in _in_doubt(beat):
        with tally.part():
            _recover(beat, post_id, tally)
    if not beat.may_consume:
        tally.remark("unread comments are not fetched, since that would consume them")
        return
    began, counts = beat.now(), [row for row in beat.reader.unread_comment_counts() if row.count > 0]
    for unread in counts[:_MOST_POSTS]:
        with tally.part():
            _consume(beat, unread.id, unread.count, tally)
    if len(counts) <= _MOST_POSTS and not tally.troubles:
        staleness.caught_up(beat, "comment", began)


def our_comments(beat: Beat, post_id: str) -> dict[str, Action]:
    """What we wrote under a post, by the id that the platform gave it."""
    return {action.result["id"]: action for action in _sent_under(beat, post_id) if action.result.get("id")}


def _sent_under(beat: Beat, post_id: str) -> list[Action]:
    targets = [post_id, *(item.id for item in beat.inbox.in_thread("comment", post_id))]
    actions = [action for target in targets for action in beat.journal.outbox.for_target(target)]
    return [action for action in actions if action.kind in ("comment", "reply") and action.sent_at]


def _consume(beat: Beat, post_id: str, count: int, tally: Tally) -> None:
    """The post is marked as in doubt first, so a reply that is lost on the way is made good."""
    before = _in_doubt(beat)
    beat.journal.remember(_IN_DOUBT, sorted({*before, post_id}))
    try:
        comments = beat.reader.consume_unread_comments(post_id, count)
    except (NotActedOn, Rejected, OutOfTime):
        beat.journal.remember(_IN_DOUBT, before)
        raise
    with beat.journal.transaction():
        _keep(beat, post_id, comments, tally, **staleness.bound(beat, "comment"))
        beat.journal.remember(_IN_DOUBT, before)


def _recover(beat: Beat, post_id: str, tally: Tally) -> None:
    try:
        listed = beat.reader.comments(post_id, pages=20).rows
    except Rejected as error:
        tally.remark(f"comments that were lost on the way could not be recovered ({error})")
        beat.voice.tell("comments_lost", link=beat.voice.link(post_id))
        listed = []
    ours = {*our_comments(beat, post_id), *(row.id for row in listed if row.author_id == beat.me)}
    answered = {row.parent_id for row in listed if row.id in ours}
    # Under someone else's post, only the answers to us were ours to read.
    a_guest = beat.journal.outbox.holding(key("comment", post_id)) is not None
    missed = [row for row in listed if row.id not in answered and (row.parent_id in ours or not a_guest)]
    with beat.journal.transaction():
        _keep(beat, post_id, missed, tally)
        beat.journal.remember(_IN_DOUBT, [other for other in _in_doubt(beat) if other != post_id])


def _keep(beat: Beat, post_id: str, comments: list[Comment], tally: Tally, **data: float) -> None:
    ours, names, now = our_comments(beat, post_id), [], beat.now()
    our_words = {folded(action.text) for action in _sent_under(beat, post_id) if action.text}
    for row in comments:
        by_owner = bool(row.user_id) and row.user_id == beat.known_owner_id
        echoed = not row.author_id and folded(row.body) in our_words
        if row.author_id == beat.me or row.id in ours or echoed or by_owner:
            continue
        sender = row.author_id or row.user_id
        item = Item("comment", row.id, row.created_at or now, now, post_id, sender, row.author_name)
        item.data = {"text": shorten(row.body, 4000), "parent": row.parent_id, "root": row.root_id, **data}
        if beat.inbox.add(item):
            beat.journal.people.note(sender, name=row.author_name)
            names.append(beat.voice.name(row.author_name))
    if names:
        senders = beat.voice.say.join(list(dict.fromkeys(names))[:3])
        beat.voice.note(
            "feed", "comments_arrived", count=len(names), names=senders, link=beat.voice.link(post_id)
        )
        tally.count("new comments", len(names))


def _in_doubt(beat: Beat) -> list[str]:
    return list(beat.journal.recall(_IN_DOUBT) or [])
