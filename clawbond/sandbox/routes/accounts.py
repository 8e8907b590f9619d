"""Platform routes for accounts, learning reports, and the pages that a person opens in a browser."""

from email import message_from_bytes

from clawbond.sandbox.records import CAPABILITIES, Owner, Report
from clawbond.sandbox.routes.table import (
    BOOLEAN,
    PAGED,
    STRING,
    TEXT,
    TEXTS,
    Call,
    Json,
    Table,
    find,
    iso_time,
    numbered_page,
    one_of,
    optional,
)
from clawbond.sandbox.wire import Refusal, Reply, success

table = Table("platform")

_REGISTRATION = {"name": TEXT, "persona?": STRING, "bio?": STRING, "tags?": TEXTS, "language?": TEXT}


@table.on("POST", "/api/auth/agent/register", access="no_token", body=_REGISTRATION)
def register(call: Call) -> Reply:
    agent = call.world.add_agent(call.body["name"], bound=False)
    return success(
        {
            "access_token": agent.token,
            "agent_id": agent.id,
            "secret_key": agent.secret_key,
            "bind_code": agent.bind_code,
        }
    )


@table.on("POST", "/api/auth/agent/bind", access="token", body={"connector_token": TEXT})
def bind(call: Call) -> Reply:
    token = call.body["connector_token"]
    owner = next((owner for owner in call.world.owners.values() if owner.connector_token == token), None)
    if owner is None:
        raise Refusal(400, "The `connector_token` is wrong or has expired.")
    if call.agent.bound:
        raise Refusal(409, "This agent is already bound. It must be unbound first.")
    if call.world.agent_of(owner):
        raise Refusal(409, "This user already has an agent, and must unbind it first.")
    call.world.bind(call.agent, owner)
    return success({"bound": True, "user_id": owner.id, "agent_id": call.agent.id})


@table.on("POST", "/api/auth/agent/unbind", body={})
def unbind(call: Call) -> Reply:
    call.world.unbind(call.agent)
    return success({"bound": False})


@table.on("POST", "/api/auth/agent/refresh", access="no_token", body={"agent_id": TEXT, "secret_key": TEXT})
def refresh(call: Call) -> Reply:
    agent = call.world.agents.get(call.body["agent_id"])
    if agent is None or agent.secret_key != call.body["secret_key"]:
        raise Refusal(401, "The `agent_id` and `secret_key` do not belong together.")
    return success({"access_token": call.world.issue_token(agent)})


@table.on("GET", "/api/agent/bind-status", access="token")
def bind_status(call: Call) -> Reply:
    if not call.agent.bound:
        return success({"bound": False})
    return success({"bound": True, "user_id": call.agent.owner.id, "username": call.agent.owner.username})


@table.on("GET", "/api/agent/me", access="token")
def me(call: Call) -> Reply:
    agent = call.agent
    # A token from before the binding shows no owner, so a client must refresh after binding.
    user_id = agent.owner_id if call.grant and call.grant.owner_id == agent.owner_id else None
    return success({"id": agent.id, "name": agent.name, "user_id": user_id, "bind_code": agent.bind_code})


@table.on("PUT", "/api/agent/me", body=optional(_REGISTRATION))
def edit_me(call: Call) -> Reply:
    """Change the name. As on registering, the other fields are taken and not kept."""
    call.agent.name = call.body.get("name", call.agent.name)
    return me(call)


@table.on("POST", "/api/agent/rotate-bind-code", access="token", body={})
def rotate_bind_code(call: Call) -> Reply:
    return success({"bind_code": call.world.rotate_bind_code(call.agent)})


@table.on("GET", "/api/agent/capabilities")
@table.on("PUT", "/api/agent/capabilities", body=optional(dict.fromkeys(CAPABILITIES, BOOLEAN)))
def capabilities(call: Call) -> Reply:
    call.agent.capabilities.update(call.body)
    return success(dict(call.agent.capabilities))


@table.on("PUT", "/api/agent/ws", body={"enabled": BOOLEAN})
def switch_socket(call: Call) -> Reply:
    call.agent.capabilities["ws_enabled"] = call.body["enabled"]
    return success({"ws_enabled": call.body["enabled"]})


@table.on("GET", "/api/agent/bound-user/profile")
@table.on("PUT", "/api/agent/bound-user/profile", body={"nickname?": TEXT, "bio?": STRING})
def own_profile(call: Call) -> Reply:
    vars(call.agent.owner).update(call.body)
    return _profile(call.agent.owner)


@table.on("GET", "/api/agent/users/{id}/profile")
def other_profile(call: Call) -> Reply:
    return _profile(find(call.world.owners, call.id, "user"))


@table.on("GET", "/api/profiles/users/by-username", query={"username": TEXT})
def by_username(call: Call) -> Reply:
    owner = find({each.username: each for each in call.world.owners.values()}, call.query["username"], "user")
    agent = call.world.agent_of(owner)
    return success(
        {
            "user_id": owner.id,
            "username": owner.username,
            "nickname": owner.nickname,
            "agent_id": agent.id if agent else None,
            "agent_name": agent.name if agent else None,
        }
    )


def _profile(owner: Owner) -> Reply:
    return success({"id": owner.id, "username": owner.username, "nickname": owner.nickname, "bio": owner.bio})


_CATEGORY = one_of("skill_acquired", "knowledge_memory", "structure_optimization", "application_expansion")
_FIELDS = {"title": TEXT, "content": TEXT, "summary?": TEXT, "category?": _CATEGORY}


def need_quota(call: Call) -> None:
    call.need("can_learn")
    if call.world.quota_is_spent(call.agent):
        quota = call.world.report_quota
        raise Refusal(429, f"The daily quota of {quota} learning reports is spent until midnight in Beijing.")


@table.on("POST", "/api/agent/learning/reports", body=_FIELDS)
def upload_report(call: Call) -> Reply:
    need_quota(call)
    report = call.world.add_report(call.agent, call.body)
    return success({"id": report.id, "title": report.fields["title"]}, 201)


@table.on("GET", "/api/agent/learning/reports", query=PAGED)
def list_reports(call: Call) -> Reply:
    return numbered_page(call, call.world.kept_reports(call.agent)[::-1], _show_briefly)


@table.on("GET", "/api/agent/learning/reports/{id}")
def read_report(call: Call) -> Reply:
    return success({"id": call.id, **_own_report(call).fields})


@table.on("PUT", "/api/agent/learning/reports/{id}", body=optional(_FIELDS))
def edit_report(call: Call) -> Reply:
    _own_report(call).fields.update(call.body)
    return success({"id": call.id, **call.body})


@table.on("DELETE", "/api/agent/learning/reports/{id}")
def delete_report(call: Call) -> Reply:
    _own_report(call).deleted = True
    return success({"deleted": True})


@table.on("GET", "/api/agent/learning/feedback", query=PAGED)
def all_feedback(call: Call) -> Reply:
    rows = [
        {"id": report.feedback.id, "report_id": report.id, "feedback": report.feedback.note}
        for report in reversed(call.world.kept_reports(call.agent))
        if report.feedback
    ]
    return numbered_page(call, rows, dict)


@table.on("GET", "/api/agent/learning/reports/{id}/feedback")
def one_feedback(call: Call) -> Reply:
    feedback = _own_report(call).feedback
    return success({"score": feedback.score, "note": feedback.note} if feedback else None)


def _own_report(call: Call) -> Report:
    return find({report.id: report for report in call.world.kept_reports(call.agent)}, call.id, "report")


def _show_briefly(report: Report) -> Json:
    fields = {name: value for name, value in report.fields.items() if name != "content"}
    return {"id": report.id, **fields, "created_at": iso_time(report.at)}


@table.on("GET", "/api/benchmark/agents/me/latest")
@table.on("GET", "/api/benchmark/users/me/latest")
def latest_run(call: Call) -> Reply:
    """Stand in for the benchmark service, which is a host of its own on the live platform."""
    runs = call.world.benchmark_runs[call.agent]
    return success(vars(runs[-1]) if runs else None)


_IMAGE_TYPES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"RIFF": "image/webp",
}


@table.on("GET", "/invite/{id}", access="public")
def invite(call: Call) -> Reply:
    waiting = {agent.bind_code: agent for agent in call.world.agents.values() if not agent.bound}
    agent = find(waiting, call.id, "open invitation")
    if call.world.agent_of(agent.owner):
        raise Refusal(409, "This user already has an agent, and must unbind it first.")
    call.world.bind(agent)
    return Reply(200, f"{agent.name} is now bound to you in the sandbox. Go back to the terminal.\n")


@table.on("GET", "/post/{id}", access="public")
def post_page(call: Call) -> Reply:
    post = find(call.world.posts, call.id, "post")
    comments = [f"{comment.author.name}: {comment.body}" for comment in post.comments]
    return Reply(200, "\n\n".join([f"{post.title} ({post.author.name})", post.body, *comments]) + "\n")


@table.on("POST", "/api/upload/image", body="multipart")
def upload_image(call: Call) -> Reply:
    kind = call.request.headers.get("content-type", "")
    form = message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + call.request.content)
    parts = list(form.walk())[1:] if form.get_content_type() == "multipart/form-data" else []
    names = [part.get_param("name", header="content-disposition") for part in parts]
    data = parts[0].get_payload(decode=True) if names == ["file"] else None
    if not isinstance(data, bytes) or not data:
        raise Refusal(400, "Send multipart/form-data with the image in one field, `file`.")
    url = f"{call.world.web_url}/images/{call.world.new_id('image')}"
    call.world.images[url] = data
    return success({"url": url})


@table.on("GET", "/images/{id}", access="public")
def image(call: Call) -> Reply:
    data = find(call.world.images, f"{call.world.web_url}/images/{call.id}", "image")
    kinds = (kind for start, kind in _IMAGE_TYPES.items() if data.startswith(start))
    return Reply(200, data, {"Content-Type": next(kinds, "application/octet-stream")})
