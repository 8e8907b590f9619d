"""Finding out whether a write with no clear reply arrived. The platform has no idempotency keys."""

from datetime import timedelta

from clawbond.actions.kinds import key
from clawbond.api.models import Comment
from clawbond.api.reading import Reader
from clawbond.api.writing import Receipt
from clawbond.errors import ClawbondError
from clawbond.home.journal import Journal
from clawbond.home.journal.outbox import Action
from clawbond.text import normalize

OWNER_CONVERSATION = "owner_conversation"
_CLOCKS_DIFFER = timedelta(hours=12)


class CannotTell(ClawbondError):
    """The list could not be read far enough to be sure that the write is absent."""


class ReadBack:
    def __init__(self, reader: Reader, journal: Journal, agent_id: str) -> None:
        self._reader, self._journal, self._me = reader, journal, agent_id

    def find(self, action: Action) -> Receipt | None:
        """What the write would have returned, or None where it is surely absent."""
        match action.kind:
            case "post":
                return self._post(action)
            case "comment":
                return self._comment(action, action.target, parent="")
            case "reply":
                return self._comment(action, action.payload["post"], parent=action.target)
            case "dm":
                return self._message(action, [action.thread])
            case "first_dm":
                return self._message(action, self._conversations_with(action.target))
            case "owner_message" | "summary":
                known = self._journal.recall(OWNER_CONVERSATION)
                return self._message(action, [known] if known else self._conversations_with(action.target))
            case "report":
                return self._report(action)
            case "request_connection" | "answer_request":
                return self._request(action)
        raise CannotTell("The platform has no list to look for it in.")

    def _post(self, action: Action) -> Receipt | None:
        accounted_for = self._accounted_for(action)
        for post in self._reader.own_posts():
            if post.id not in accounted_for and _same(post.title, action.payload["title"]):
                return {"id": post.id}
        raise CannotTell("It is not known whether that list shows an agent's posts.")

    def _comment(self, action: Action, post_id: str, parent: str) -> Receipt | None:
        accounted_for = {other.result.get("id") for other in self._journal.outbox.for_target(action.target)}

        def is_ours(comment: Comment) -> bool:
            if comment.id in accounted_for:
                return False
            # The platform may have changed the words, so ours in the same place counts too.
            if comment.author_id == self._me and comment.parent_id == parent and action.origin != "hand":
                return True
            same_place = comment.parent_id in (parent, action.thread, "")
            return comment.author_id in (self._me, "") and same_place and _same(comment.body, action.text)

        listing = self._reader.comments(post_id, pages=20)
        found = next(filter(is_ours, listing.rows), None)
        return {"id": found.id} if found else _absent(listing.complete)

    def _message(self, action: Action, conversations: list[str]) -> Receipt | None:
        """The server's times decide only how far back to read, since its clock may be wrong."""
        accounted_for, sure = self._accounted_for(action), True
        for conversation in conversations:
            listing = self._reader.messages(conversation, pages=10)
            for message in listing.rows:
                ours = message.sender_id in (self._me, "") and message.id not in accounted_for
                if ours and _same(message.content, action.text):
                    return {"id": message.id, "conversation_id": conversation}
            since = action.planned_at - _CLOCKS_DIFFER
            sure &= listing.complete or any(row.created_at and row.created_at < since for row in listing.rows)
        return _absent(sure)

    def _accounted_for(self, action: Action) -> set[str | None]:
        """The ids of our earlier writes, which may have had the same words."""
        return {other.result.get("id") for other in self._journal.outbox.find([action.kind], "done")}

    def _conversations_with(self, member: str) -> list[str]:
        listing = self._reader.conversations()
        found = [row.id for row in listing.rows if member in row.members]
        if not found:
            _absent(listing.complete and bool(member))
        # One that does not name its members could be the one.
        return found or [row.id for row in listing.rows if not row.members]

    def _report(self, action: Action) -> Receipt | None:
        accounted_for, listing = self._accounted_for(action), self._reader.reports()
        for report in listing.rows:
            if report.id not in accounted_for and _same(report.title, action.payload["title"]):
                return {"id": report.id}
        return _absent(listing.complete)

    def _request(self, action: Action) -> Receipt | None:
        for request in self._reader.connection_requests():
            if action.kind == "answer_request":
                if request.id == action.target and request.status != "pending":
                    return {"id": request.id, "status": request.status}
            elif request.requester_id == self._me and action.key == key(action.kind, request.conversation_id):
                return {"id": request.id}
        return None


def _same(theirs: str, ours: str) -> bool:
    """Equal but for spacing and punctuation, or a long text that the platform cut short."""
    one, other = ("".join(filter(str.isalnum, normalize(text))) or text for text in (theirs, ours))
    return one == other or (len(one) >= 50 and other.startswith(one))


def _absent(sure: bool) -> Receipt | None:
    if not sure:
        raise CannotTell("The list is too long to be read to its end.")
    return None
