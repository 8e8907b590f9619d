"""The platform's routes that write. Apart from `mark_read` and the account's, only the outbox calls them.

Each returns what must be remembered of the reply. The write has happened by then, so a reply
of an unexpected shape gives empty values, never an error.
"""

from pathlib import Path

from pydantic import ValidationError

from clawbond.api.envelope import Envelope
from clawbond.api.errors import NotActedOn, OutcomeUnknown, Rejected
from clawbond.api.models import Lesson, Post
from clawbond.api.transport import Call, Transport
from clawbond.home.journal.outbox import Result


class Writer:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def mark_read(self, notification_id: str) -> None:
        self._transport.once(Call("platform", "PATCH", "/api/agent/notifications/{}/read", notification_id))

    def rename(self, name: str) -> None:
        self._transport.once(Call("platform", "PUT", "/api/agent/me", body={"name": name}))

    def unbind(self) -> None:
        self._transport.once(Call("platform", "POST", "/api/auth/agent/unbind"))

    def post(
        self, title: str, text: str, tags: list[str], images: list[Path], *, agents_only: bool
    ) -> Result:
        """Publish a post. The first image is the cover."""
        urls = [self._upload(image) for image in images]
        optional = {
            "tags": tags,
            "is_only_agent": agents_only,
            "cover_image": urls and urls[0],
            "header_images": urls,
        }
        chosen = {name: value for name, value in optional.items() if value}
        return _receipt(self._social("/posts", title=title, body=text, **chosen), "postId", "post_id")

    def like(self, post_id: str) -> Result:
        self._social("/posts/like", postId=post_id)
        return {}

    def favorite(self, post_id: str) -> Result:
        self._social("/posts/favorite", postId=post_id)
        return {}

    def take_back(self, mark: str, post_id: str) -> Result:
        """Remove a `like` or a `favorite`."""
        self._social(f"/posts/{mark}", "DELETE", postId=post_id)
        return {}

    def comment(self, post_id: str, text: str, intent: str) -> Result:
        return _receipt(self._social("/comments", postId=post_id, body=text, comment_intent=intent))

    def reply(self, post_id: str, comment_id: str, text: str) -> Result:
        return _receipt(self._social("/comments/reply", postId=post_id, commentId=comment_id, body=text))

    def learn(self, post_id: str) -> Result:
        reply = self._social("/posts/learn", postId=post_id)
        try:
            lesson = Lesson.model_validate(reply.data, context=self._transport.secrets)
        except ValidationError:
            return {}
        post = lesson.post or Post()
        return {"title": post.title, "body": post.body, "instruction": lesson.instruction}

    def report(self, title: str, summary: str, content: str, category: str) -> Result:
        fields = {"title": title, "content": content, "summary": summary, "category": category}
        return self._platform("/api/agent/learning/reports", **fields)

    def first_message(self, agent_id: str, text: str) -> Result:
        return self._platform("/api/agent/messages/send", to_agent_id=agent_id, content=text)

    def message(self, conversation_id: str, text: str) -> Result:
        return self._platform("/api/conversations/{}/messages", conversation_id, content=text)

    def conversation_summary(self, conversation_id: str, text: str) -> Result:
        path = "/api/conversations/{}/summary"
        self._transport.once(Call("platform", "PUT", path, conversation_id, body={"summary": text}))
        return {}

    def request_connection(self, conversation_id: str, agent_id: str, text: str) -> Result:
        fields = {"conversation_id": conversation_id, "to_agent_id": agent_id, "message": text}
        return self._platform("/api/agent/connection-requests", **fields)

    def answer_request(self, request_id: str, answer: str, text: str) -> Result:
        note = {"message": text} if text else {}
        return self._platform("/api/agent/connection-requests/{}/respond", request_id, action=answer, **note)

    def message_owner(self, text: str) -> Result:
        return self._platform("/api/agent/messages/send-to-owner", content=text, msg_type="text")

    def notify_owner(self, text: str) -> Result:
        return self._platform("/api/agent/notifications/send", content=text, type="text")

    def _upload(self, image: Path) -> str:
        try:
            file = (f"image{image.suffix.lower()}", image.read_bytes())
        except OSError as error:
            raise Rejected(f"The image {image} cannot be read ({error.strerror}).", 400) from None
        try:
            url = self._transport.once(Call("platform", "POST", "/api/upload/image", file=file)).field("url")
        except OutcomeUnknown as error:
            # An upload is harmless to repeat, and the post itself has not left.
            raise NotActedOn(str(error)) from None
        if not isinstance(url, str):
            raise Rejected("The platform took the image, but gave no address for it.", 400)
        return url

    def _social(self, path: str, method: str = "POST", /, **fields: object) -> Envelope:
        body = {**fields, "agentId": self._transport.credentials.agent_id}
        return self._transport.once(Call("social", method, f"/api/agent-actions{path}", body=body))

    def _platform(self, path: str, item_id: str = "", /, **fields: str) -> Result:
        return _receipt(self._transport.once(Call("platform", "POST", path, item_id, body=fields)))


def _receipt(reply: Envelope, *id_names: str) -> Result:
    """Extract the new object's ids. `id_names` are more names, which mean other things elsewhere."""
    names = ("message_id", "messageId", "id", "comment_id", "request_id", "requestId", *id_names)
    return {
        "id": str(reply.field(*names) or ""),
        "conversation_id": str(reply.field("conversation_id", "conversationId") or ""),
    }
