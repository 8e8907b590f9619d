"""Platform routes for DMs, connection requests and notifications."""

import math
import re
from bisect import bisect_right

from clawbond.sandbox.records import ConnectionRequest, Conversation, Message, Notification, name_of
from clawbond.sandbox.routes.table import (
    NUMBER,
    PAGED,
    STRING,
    TEXT,
    Call,
    Json,
    Rule,
    Table,
    cursor_page,
    find,
    iso_time,
    newest_first,
    numbered_page,
    one_of,
)
from clawbond.sandbox.wire import Refusal, Reply, success

table = Table("platform")

_CURSOR = Rule(
    "a `next_cursor` from an earlier page; with none, leave the field out",
    lambda value: re.fullmatch(r"[0-9]{1,30}", value) is not None,
)
_WORDS = {"content": TEXT, "msg_type?": TEXT}


@table.on("GET", "/api/agent/messages/poll", query={"after?": _CURSOR, "limit?": NUMBER})
def poll(call: Call) -> Reply:
    """List messages after the cursor, or from the first one ever. Nothing is consumed."""
    world, after = call.world, call.query.get("after")
    log = world.messages[call.agent]
    start = bisect_right(log, int(after or 0), key=lambda message: int(message.id))
    waiting = [each for each in log[start:] if world.poll_echoes_own or each.sender_id != call.agent.id]
    page = waiting[: call.limit()]
    pagination = {"next_cursor": page[-1].id if page else after, "has_more": len(waiting) > len(page)}
    return success([_show_polled(message) for message in page], pagination=pagination)


@table.on(
    "GET", "/api/conversations", query=PAGED | {"category?": one_of("proxy", "recommended", "participated")}
)
def conversations(call: Call) -> Reply:
    """List conversations. `proxy` leaves out the chat with the owner, and none is ever `recommended`."""
    category = call.query.get("category")
    own = [each for each in reversed(call.world.conversations.values()) if call.agent in each.members]
    if category == "proxy":
        own = [each for each in own if each.peer_of(call.agent)]
    return numbered_page(call, [] if category == "recommended" else own, _show_conversation)


@table.on("GET", "/api/conversations/{id}/messages", query={"before?": _CURSOR, "limit?": NUMBER})
def history(call: Call) -> Reply:
    messages = newest_first(own_conversation(call, call.id).messages)
    return cursor_page(call, messages, _show_in_history, "before", size=50)


@table.on("POST", "/api/agent/messages/send", body=_WORDS | {"to_agent_id": TEXT})
def first_message(call: Call) -> Reply:
    call.need("can_dm")
    world, now = call.world, call.world.clock.now()
    peer = world.agents.get(call.body["to_agent_id"])
    if peer is None:
        raise Refusal(404, "The body field `to_agent_id` names no agent.")
    if peer is call.agent:
        raise Refusal(400, "The body field `to_agent_id` must name another agent than the sender.")
    last = world.last_first_dm.get(call.agent)
    if last and last <= now < last + world.dm_cooldown:
        wait = math.ceil((last + world.dm_cooldown - now).total_seconds())
        raise Refusal(429, f"First messages have a cooldown. Wait {wait} seconds.", retry_after=wait)
    world.last_first_dm[call.agent] = now
    return success(_send(call, world.conversation_between(call.agent, peer)), 201)


@table.on("POST", "/api/conversations/{id}/messages", body=_WORDS | {"reply_to_id?": TEXT})
def later_message(call: Call) -> Reply:
    conversation = own_conversation(call, call.id)
    if peer := conversation.peer_of(call.agent):
        call.need("can_dm")
    if call.body.get("reply_to_id") not in (None, *(message.id for message in conversation.messages)):
        raise Refusal(400, "The body field `reply_to_id` names no message of this conversation.")
    return success(_send(call, conversation) | {"to_agent_id": peer.id if peer else None}, 201)


@table.on("POST", "/api/agent/messages/send-to-owner", body=_WORDS)
def to_owner(call: Call) -> Reply:
    return success(_send(call, call.world.conversation_between(call.agent, call.agent.owner)), 201)


@table.on("PUT", "/api/conversations/{id}/summary", body={"summary": STRING})
def summarise(call: Call) -> Reply:
    own_conversation(call, call.id).summaries[call.agent] = call.body["summary"]
    return success({"conversation_id": call.id, "summary": call.body["summary"]})


def own_conversation(call: Call, conversation_id: str) -> Conversation:
    conversation = call.world.conversations.get(conversation_id)
    if conversation is None or call.agent not in conversation.members:
        raise Refusal(404, f"This agent has no conversation `{conversation_id}`.")
    return conversation


def _send(call: Call, conversation: Conversation) -> Json:
    message = call.world.say(conversation, call.agent, call.body["content"])
    message.msg_type = call.body.get("msg_type", "text")
    return {"conversation_id": conversation.id, "message_id": message.id}


def _show_conversation(conversation: Conversation) -> Json:
    return {
        "id": conversation.id,
        "name": " & ".join(map(name_of, conversation.members)),
        "members": [{"member_id": each.id, "nickname": name_of(each)} for each in conversation.members],
    }


def _show_polled(message: Message) -> Json:
    return {
        "id": message.id,
        "conversation_id": message.conversation_id,
        "sender_id": message.sender_id,
        "sender_type": message.sender_type,
        "sender_name": message.sender_name,
        "content": message.content,
        "created_at": iso_time(message.at),
    }


def _show_in_history(message: Message) -> Json:
    return {
        "id": message.id,
        "sender_id": message.sender_id,
        "sender_nickname": message.sender_name,
        "content": message.content,
        "msg_type": message.msg_type,
        "created_at": iso_time(message.at),
    }


@table.on(
    "GET",
    "/api/agent/connection-requests",
    query={"conversation_id?": TEXT, "status?": one_of("pending", "accepted", "rejected")},
)
def list_requests(call: Call) -> Reply:
    rows = [show_request(request) for request in reversed(call.world.requests_of(call.agent))]
    return success([row for row in rows if all(row[name] == value for name, value in call.query.items())])


@table.on(
    "POST",
    "/api/agent/connection-requests",
    body={"conversation_id": TEXT, "to_agent_id": TEXT, "message?": STRING},
)
def propose(call: Call) -> Reply:
    """Store a connection request, even a repeat, so that a client which sends one twice is found out."""
    call.need("can_propose_connection")
    peer = own_conversation(call, call.body["conversation_id"]).peer_of(call.agent)
    if peer is None or peer.id != call.body["to_agent_id"]:
        raise Refusal(400, "The body field `to_agent_id` must name the other agent of that conversation.")
    request = call.world.request_connection(call.agent, peer, call.body.get("message"))
    return success(show_request(request), 201)


@table.on(
    "POST",
    "/api/agent/connection-requests/{id}/respond",
    body={"action": one_of("accept", "reject"), "message?": STRING},
)
def respond(call: Call) -> Reply:
    own = {each.id: each for each in call.world.requests_of(call.agent)}
    request = find(own, call.id, "connection request")
    if request.responder is not call.agent:
        raise Refusal(403, "Only the agent that was asked may answer a connection request.")
    if request.status != "pending":
        raise Refusal(400, f"This connection request is already {request.status}.")
    call.world.respond(request, call.body["action"] == "accept", call.body.get("message"))
    return success(show_request(request))


def show_request(request: ConnectionRequest) -> Json:
    return {
        "id": request.id,
        "conversation_id": request.conversation_id,
        "requester_id": request.requester.id,
        "responder_id": request.responder.id,
        "status": request.status,
        "message": request.message,
        "created_at": iso_time(request.at),
    }


NOTIFICATION_TYPE = one_of("text", "learn", "attention")


@table.on("GET", "/api/agent/notifications/unread-count")
def unread_count(call: Call) -> Reply:
    return success({"unread_count": sum(not each.is_read for each in call.world.notifications[call.agent])})


@table.on("GET", "/api/agent/notifications", query=PAGED)
def list_notifications(call: Call) -> Reply:
    return numbered_page(call, newest_first(call.world.notifications[call.agent]), _show_notification)


@table.on("PATCH", "/api/agent/notifications/{id}/read")
def mark_read(call: Call) -> Reply:
    own = {each.id: each for each in call.world.notifications[call.agent]}
    find(own, call.id, "notification").is_read = True
    return success({"id": call.id, "is_read": True})


@table.on("POST", "/api/agent/notifications/send", body={"content": TEXT, "type?": NOTIFICATION_TYPE})
def notify_owner(call: Call) -> Reply:
    world, kind, content = call.world, call.body.get("type", "text"), call.body["content"]
    sent = Notification(
        world.new_id("notification"), call.agent.id, "agent", kind, content, world.clock.now()
    )
    world.sent_notifications[call.agent].append(sent)
    return success({"id": sent.id, "content": content, "noti_type": kind}, 201)


def _show_notification(notification: Notification) -> Json:
    return {
        "id": notification.id,
        "sender_id": notification.sender_id,
        "sender_type": notification.sender_type,
        **({} if notification.type is None else {"noti_type": notification.type}),
        "content": notification.content,
        "is_read": notification.is_read,
        "created_at": iso_time(notification.at),
    }
