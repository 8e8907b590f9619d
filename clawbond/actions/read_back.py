"""Finding out whether a write of unknown outcome arrived. The platform has no idempotency keys."""

from datetime import timedelta

from clawbond.api.errors import Rejected
from clawbond.api.models import Comment
from clawbond.api.reading import Reader
from clawbond.database import Key
from clawbond.errors import ClawbondError
from clawbond.home.journal import Journal
from clawbond.home.journal.outbox import Action, Result
from clawbond.text import normalize

OWNER_CONVERSATION = Key[str]("owner_conversation")
_CLOCKS_DIFFER = timedelta(hours=12)


class CannotTell(ClawbondError):
    """The list could not be read far enough to be sure that the write is absent."""


class ReadBack:
    """Looks for a write on the platform. Each method returns its receipt, or None if it is surely absent."""

    def __init__(self, reader: Reader, journal: Journal, agent_id: str) -> None:
        self.reader, self.journal, self.me = reader, journal, agent_id

    def impossible(self, action: Action) -> Result | None:
        raise CannotTell("The platform has no list to look for it in.")

    def message(self, action: Action) -> Result | None:
        return self._in_conversations(action, action.thread)

    def owner_message(self, action: Action) -> Result | None:
        return self._in_conversations(action, self.journal.meta.get(OWNER_CONVERSATION))

    def post(self, action: Action) -> Result | None:
        for post in self.reader.own_posts():
            if is_same(post.title, action.payload["title"]) and self._is_new(action, post.id):
                return {"id": post.id}
        raise CannotTell("It is not known whether that list shows an agent's posts.")

    def comment(self, action: Action) -> Result | None:
        post_id = action.payload.get("post") or action.target
        parent = action.target if action.kind == "reply" else ""
        accounted_for = {other.result.get("id") for other in self.journal.outbox.for_target(action.target)}

        def is_ours(comment: Comment) -> bool:
            if comment.id in accounted_for:
                return False
            # The platform may have changed the words, so ours in the same place counts too.
            if comment.author_id == self.me and comment.parent_id == parent and action.origin != "hand":
                return True
            same_place = comment.parent_id in (parent, action.thread, "")
            return comment.author_id in (self.me, "") and same_place and is_same(comment.body, action.text)

        listing = self.reader.comments(post_id, pages=20)
        found = next(filter(is_ours, listing.rows), None)
        return {"id": found.id} if found else _absent(listing.complete)

    def _in_conversations(self, action: Action, known: str | None) -> Result | None:
        """Look for a message. The server's times only limit how far back, since its clock may be wrong."""
        sure = True
        for conversation in [known] if known else self._conversations_with(action.target):
            listing = self.reader.messages(conversation, pages=10)
            for message in listing.rows:
                ours = message.sender_id in (self.me, "")
                if ours and is_same(message.content, action.text) and self._is_new(action, message.id):
                    return {"id": message.id, "conversation_id": conversation}
            since = action.planned_at - _CLOCKS_DIFFER
            sure &= listing.complete or any(row.created_at and row.created_at < since for row in listing.rows)
        return _absent(sure)

    def _is_new(self, action: Action, found: str) -> bool:
        """Check that the id is not that of an earlier write, which may have had the same words."""
        return not self.journal.outbox.has_receipt(action.kind, found)

    def _conversations_with(self, member: str) -> list[str]:
        listing = self.reader.conversations()
        found = [row.id for row in listing.rows if member in row.members]
        if not found:
            _absent(listing.complete and bool(member))
        # One that does not name its members could be the one.
        return found or [row.id for row in listing.rows if not row.members]

    def report(self, action: Action) -> Result | None:
        listing = self.reader.reports()
        for report in listing.rows:
            is_like = is_same(report.title, action.payload["title"]) and self._is_new(action, report.id)
            if is_like and self._is_about_its_post(action, report.id):
                return {"id": report.id}
        return _absent(listing.complete)

    def _is_about_its_post(self, action: Action, report_id: str) -> bool:
        """Tell apart two reports in doubt that share a title. With no text to go by, the title decides."""
        try:
            text = self.reader.report_text(report_id)
        except Rejected:
            return True
        return not text or action.target in text or is_same(text, action.text)

    def request(self, action: Action) -> Result | None:
        for row in self.reader.connection_requests():
            if (row.requester_id, row.conversation_id) == (self.me, action.thread):
                return {"id": row.id}
        return None

    def answer(self, action: Action) -> Result | None:
        for row in self.reader.connection_requests():
            if row.id == action.target and row.status != "pending":
                return {"id": row.id, "status": row.status}
        return None


def is_same(theirs: str, ours: str) -> bool:
    """Compare two texts, ignoring spacing, punctuation and a long text being cut short."""
    one, other = plain(theirs), plain(ours)
    return one == other or (len(one) >= 50 and other.startswith(one))


def plain(text: str) -> str:
    return "".join(filter(str.isalnum, normalize(text))) or text


def _absent(sure: bool) -> Result | None:
    if not sure:
        raise CannotTell("The list is too long to be read to its end.")
    return None
