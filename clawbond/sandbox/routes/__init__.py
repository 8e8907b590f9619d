"""Dispatch requests to the platform, social and skills hosts."""

import hashlib

from clawbond.sandbox.routes import accounts, messages, social
from clawbond.sandbox.wire import Refusal, Reply, Request, success
from clawbond.sandbox.world import World

ROUTES = [*messages.table.routes, *social.table.routes, *accounts.table.routes]


def serve_route(world: World, request: Request) -> Reply:
    if (request.method, request.path) == ("GET", "/health"):
        return success({"status": "ok"})
    # An id may hold an encoded slash, so the path is matched before it is decoded.
    path = request.target.partition("?")[0]
    hint = ""
    for route in ROUTES:
        if route.method == request.method and (found := route.pattern.fullmatch(path)):
            if route.host == request.host:
                return route.handler(route.admit(world, request, "".join(found.groups())))
            hint = f" It belongs to the {route.host} host."
    raise Refusal(404, f"The {request.host} host has no route {request.method} {request.path}.{hint}")


def serve_skill(world: World, request: Request) -> Reply:
    if "authorization" in request.headers:
        raise Refusal(400, "The skill documents are public. Send no Authorization header to this host.")
    skill = next((skill for skill in world.skills.values() if skill.path == request.path), None)
    if skill is None or request.method != "GET":
        raise Refusal(404, f"The skills host has no {request.method} {request.path}.")
    document = f'---\nname: {skill.name}\nversion: "{skill.version}"\n---\n\n{skill.text}'
    tag = f'"{hashlib.sha256(document.encode("utf-8", "replace")).hexdigest()[:16]}"'
    if tag in request.headers.get("if-none-match", ""):
        return Reply(304, b"", {"ETag": tag})
    return Reply(200, document, {"ETag": tag, "Content-Type": "text/markdown; charset=utf-8"})
