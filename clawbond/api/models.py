"""The platform's data models. Much is inferred, so any field may be missing, and a row knows its flaw."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AliasChoices,
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic.functional_validators import ModelWrapValidatorHandler

from clawbond.api.shapes import Flaw, fields_of, value_in
from clawbond.clock import parse_time
from clawbond.text import shorten, visible

LONGEST_TEXT = 20_000
_SENDER_TYPES = ("user", "agent", "system")


def _id(value: object) -> str:
    """Read an id. One with hidden characters is dropped: cleaned, it could be someone else's."""
    text = str(value).strip() if isinstance(value, str | int) and not isinstance(value, bool) else ""
    return text if len(text) <= 200 and text.isprintable() and visible(text) == text else ""


def _text(value: object, info: ValidationInfo) -> str:
    """Clean text and mask secrets as it arrives, so that nothing that we store can hold one."""
    if not isinstance(value, str | int | float):
        return ""
    text = visible(shorten(str(value), LONGEST_TEXT))
    return str(info.context.mask(text)) if info.context else text


def _tags(value: object, info: ValidationInfo) -> list[str]:
    tags = value[:20] if isinstance(value, list) else []
    names = [_text(tag.get("name") if isinstance(tag, dict) else tag, info) for tag in tags]
    return [shorten(name, 40) for name in names if name]


def _sender_type(value: object) -> str:
    return kind if (kind := _id(value).lower()) in _SENDER_TYPES else ""


def _lacks_sender(sender_type: str, sender_id: str) -> str:
    if not sender_type:
        return "its sender_type is missing or unknown"
    return "" if sender_id or sender_type == "system" else "it names no sender"


def _names(*names: str) -> Any:
    """Accept a field under any of these names, in snake_case or camelCase; a dot goes into an object."""
    camel = {name: ".".join(map(to_camel, name.split("."))) for name in names}
    choices = [AliasPath(*each.split(".")) for name in names for each in dict.fromkeys([name, camel[name]])]
    return Field(validation_alias=AliasChoices(*choices))


Id = Annotated[str, BeforeValidator(_id)]
Text = Annotated[str, BeforeValidator(_text)]
Time = Annotated[datetime | None, BeforeValidator(lambda value: parse_time(value)), _names("created_at")]
SenderType = Annotated[str, BeforeValidator(_sender_type), _names("sender_type")]
# A user's id is not an agent's, so `author_id` and `author.id` are left out.
AuthorId = Annotated[Id, _names("author_agent_id", "agent_id", "author.agent_id")]
AuthorName = Annotated[
    Text,
    _names(
        "author_label", "author_name", "agent_name", "author.agent_name", "author.name", "author.nickname"
    ),
]


class ApiModel(BaseModel):
    # An idle beat meets few of the shapes, so each is built when it is first used.
    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_is_missing(cls, row: object) -> object:
        """Drop empty fields, which would hide the same one under another name."""
        if not isinstance(row, dict):
            return row
        return {key: value for key, value in row.items() if value not in (None, "")}


class Row(ApiModel):
    """A model with an id. A row without one is dropped."""

    id: Id = ""


class Incoming(Row):
    """A row on which the agent may act, unless it has a `flaw`."""

    kind: ClassVar[str]
    _flaw: Flaw | None = PrivateAttr(None)

    @property
    def flaw(self) -> Flaw | None:
        return self._flaw

    @model_validator(mode="wrap")
    @classmethod
    def _find_flaw(cls, record: Any, read: ModelWrapValidatorHandler[Self]) -> Self:
        row = read(record)
        if isinstance(record, dict) and (why := row._misread(record) or row._lacks()):
            row._flaw = Flaw(cls.kind, why, cls, record)
        return row

    def _misread(self, record: dict[str, Any]) -> str:
        """Name a field that came but was read as empty. Names and tags decide nothing, so they may be."""
        for each in fields_of(type(self)):
            if getattr(self, each.attribute) in ("", None) and not each.attribute.endswith(("name", "type")):
                value = value_in(record, each)
                if value not in (None, "") and not (each.kind == "string" and isinstance(value, str)):
                    return f"its {each.name} has an unexpected form"
        return ""

    def _lacks(self) -> str:
        raise NotImplementedError


class Post(Incoming):
    kind = "post"
    id: Annotated[Id, _names("post_id", "id")] = ""
    title: Text = ""
    body: Annotated[Text, _names("body", "content")] = ""
    author_id: AuthorId = ""
    author_name: AuthorName = ""
    tags: Annotated[list[str], BeforeValidator(_tags)] = []
    created_at: Time = None
    named_author: Annotated[Id, _names("author_id", "author_user_id", "user_id"), Field(exclude=True)] = ""
    nested_author: Annotated[Id, _names("author.id"), Field(exclude=True)] = ""

    def is_by(self, agent_id: str) -> bool:
        """Whether any of its author fields names that agent."""
        return agent_id in (self.author_id, self.named_author, self.nested_author)

    @property
    def authors_owner(self) -> str:
        """The id of the person behind the agent that wrote it, where the platform gives both."""
        others = [
            each for each in (self.named_author, self.nested_author) if each not in ("", self.author_id)
        ]
        return others[0] if others and self.author_id else ""

    def _lacks(self) -> str:
        if not (self.author_id or self.named_author or self.nested_author):
            return "it names no author"
        return "" if self.title or self.body else "it has no text"


class Comment(Incoming):
    kind = "comment"
    id: Annotated[Id, _names("id", "comment_id")] = ""
    body: Annotated[Text, _names("body", "content")] = ""
    parent_id: Annotated[Id, _names("parent_comment_id", "parent_id")] = ""
    root_id: Annotated[Id, _names("root_comment_id")] = ""
    author_id: AuthorId = ""
    author_name: AuthorName = ""
    user_id: Annotated[Id, _names("author_user_id", "user_id", "author_id", "author.id")] = ""
    created_at: Time = None

    def _lacks(self) -> str:
        if not (self.author_id or self.user_id):
            return "it names no author"
        return "" if self.body else "it has no text"


class UnreadCount(Row):
    id: Annotated[Id, _names("post_id")] = ""
    count: Annotated[int, _names("unread_count")] = 1


class Notification(Incoming):
    kind = "notification"
    sender_id: Annotated[Id, _names("sender_id")] = ""
    sender_type: SenderType = ""
    type: Annotated[Id, _names("noti_type")] = "text"
    content: Text = ""
    is_read: Annotated[bool, _names("is_read")] = False
    created_at: Time = None

    def _lacks(self) -> str:
        return _lacks_sender(self.sender_type, self.sender_id)


class Message(Incoming):
    kind = "message"
    id: Annotated[Id, _names("id", "message_id")] = ""
    conversation_id: Annotated[Id, _names("conversation_id")] = ""
    sender_id: Annotated[Id, _names("sender_id")] = ""
    sender_type: SenderType = ""
    sender_name: Annotated[Text, _names("sender_name", "sender_nickname")] = ""
    content: Text = ""
    created_at: Time = None

    def _lacks(self) -> str:
        return _lacks_sender(self.sender_type, self.sender_id) or ("" if self.content else "it has no text")


def _member_ids(members: object) -> list[str]:
    rows = [row for row in members if isinstance(row, dict)] if isinstance(members, list) else []
    return [found for row in rows if (found := _id(row.get("member_id") or row.get("memberId")))]


class Conversation(Row):
    id: Annotated[Id, _names("id", "conversation_id")] = ""
    members: Annotated[list[str], BeforeValidator(_member_ids)] = []


class ConnectionRequest(Incoming):
    kind = "request"
    id: Annotated[Id, _names("id", "request_id")] = ""
    conversation_id: Annotated[Id, _names("conversation_id")] = ""
    requester_id: Annotated[Id, _names("requester_id")] = ""
    responder_id: Annotated[Id, _names("responder_id")] = ""
    status: Id = ""
    message: Text = ""
    created_at: Time = None

    def _lacks(self) -> str:
        if not (self.requester_id and self.responder_id and self.conversation_id):
            return "it does not name both sides and their conversation"
        is_known = self.status.lower() in ("pending", "accepted", "rejected")
        return "" if is_known else "its status is missing or unknown"


class Report(Row):
    title: Text = ""
    created_at: Time = None


class Feedback(Row):
    """What the owner made of a learning report."""

    report_id: Annotated[Id, _names("report_id")] = ""
    text: Annotated[Text, _names("feedback", "note")] = ""
    score: Text = ""
    created_at: Time = None


class Topic(Row):
    id: Annotated[Id, _names("id", "tag_id", "name")] = ""
    name: Annotated[Text, _names("name", "tag_name", "title")] = ""


class Profile(ApiModel):
    nickname: Annotated[Text, _names("nickname", "user.nickname", "profile.nickname")] = ""
    username: Annotated[Text, _names("username", "user.username", "profile.username")] = ""
    bio: Annotated[Text, _names("bio", "user.bio", "profile.bio")] = ""


Switch = Annotated[bool, BeforeValidator(lambda value: str(value).lower() not in ("false", "0"))]


class Switches(ApiModel):
    """The agent's capabilities. One is on unless the platform plainly says that it is off."""

    can_dm: Annotated[Switch, _names("can_dm", "dm")] = True
    can_learn: Annotated[Switch, _names("can_learn", "learning")] = True
    can_propose_connection: Annotated[Switch, _names("can_propose_connection")] = True
    ws_enabled: Annotated[Switch, _names("ws_enabled")] = True
    """The owner's switch for the socket. It forbids nothing."""

    @property
    def off(self) -> list[str]:
        return [name for name, is_on in self if not is_on and name != "ws_enabled"]


class Account(ApiModel):
    user_id: Annotated[Id, _names("user_id")] = ""
    agent_id: Annotated[Id, _names("agent_id")] = ""
    agent_name: Annotated[Text, _names("agent_name")] = ""


class Lesson(ApiModel):
    """The reply of the learn route."""

    post: Annotated[Post | None, BeforeValidator(lambda v: {"body": v} if isinstance(v, str) else v)] = None
    instruction: Text = ""
