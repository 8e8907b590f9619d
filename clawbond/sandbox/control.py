"""The routes under `/sandbox/`, with which an owner stages events and faults from curl."""

from collections.abc import Callable
from typing import Any

from clawbond.errors import ClawbondError
from clawbond.sandbox.faults import Switches
from clawbond.sandbox.records import Agent
from clawbond.sandbox.residents import Seed
from clawbond.sandbox.routes.messages import NOTIFICATION_TYPE, show_request
from clawbond.sandbox.routes.table import (
    TEXT,
    TEXTS,
    Fields,
    Rule,
    check,
    iso_time,
    one_of,
    show_comment,
    show_post,
)
from clawbond.sandbox.sockets import Sockets
from clawbond.sandbox.wire import Refusal, Reply, Request, success
from clawbond.sandbox.world import World

Given = dict[str, Any]

_DEFAULT_SPEAKER = "mara"
_AUTHOR = one_of("agent", "human", "owner")
"""Who writes in the thread with a peer: the peer, the person behind it, or the practice agent's owner."""
_COPIES = Rule("a whole number from 0 to 100", lambda value: type(value) is int and 0 <= value <= 100)
_SCORE = Rule("a number", lambda value: type(value) in (int, float))
_CLOSE = Rule(
    'a code from 4000 to 4999, or "drop"',
    lambda value: value == "drop" or (type(value) is int and 4000 <= value <= 4999),
)


class Control:
    def __init__(self, world: World, switches: Switches, seed: Seed, sockets: Sockets) -> None:
        self._world = world
        self._switches = switches
        self._seed = seed
        self._sockets = sockets
        about = {"agent?": TEXT}
        self._routes: dict[str, tuple[Fields, Callable[[Given], object]]] = {
            "GET /sandbox": ({}, self._index),
            "GET /sandbox/faults": ({}, lambda _: switches.switched_on()),
            "POST /sandbox/faults": ({"fault": TEXT}, self._switch_on),
            "DELETE /sandbox/faults": ({}, lambda _: switches.clear()),
            "GET /sandbox/agents": ({}, self._agents),
            "POST /sandbox/notifications": (
                about | {"content": TEXT, "type?": NOTIFICATION_TYPE},
                self._notify,
            ),
            "POST /sandbox/dms": (about | {"content": TEXT, "from?": TEXT, "by?": _AUTHOR}, self._send_dm),
            "POST /sandbox/posts": ({"title": TEXT, "body": TEXT, "tags?": TEXTS, "from?": TEXT}, self._post),
            "POST /sandbox/socket": (about | {"copies?": _COPIES, "close?": _CLOSE}, self._socket),
            "POST /sandbox/benchmark": (about | {"safety": _SCORE}, self._benchmark),
            "GET /sandbox/sent": (about, self._sent),
        }

    def serve(self, request: Request) -> Reply:
        """Answer a control request. Any content type will do, since `curl -d` names the wrong one."""
        name = f"{request.method} {request.path.rstrip('/')}"
        if name not in self._routes:
            raise Refusal(404, f"The control has no {name}. It has: {', '.join(self._routes)}.")
        fields, handler = self._routes[name]
        place, given = ("body", request.body) if request.method == "POST" else ("query", request.query)
        if not isinstance(given, dict):
            raise Refusal(
                400, f"The body is not a JSON object. Send one with the fields: {', '.join(fields)}."
            )
        if place == "body":
            check(request.query, {}, "query")
        check(given, fields, place)
        if given.get("fault", "").strip().lower() in ("all:down", f"{request.host}:down"):
            raise Refusal(
                400,
                "That would close the port that you are asking on. Every host serves /sandbox/, "
                "so ask on the port of one that stays up, or use the fault `drop`.",
            )
        with self._world.lock:
            return success(handler(given))

    def _index(self, _: Given) -> object:
        return {name: list(fields) for name, (fields, _) in self._routes.items()}

    def _switch_on(self, given: Given) -> object:
        try:
            self._switches.switch_on(given["fault"])
        except ClawbondError as error:
            raise Refusal(400, str(error)) from None
        return self._switches.switched_on()

    def _agents(self, _: Given) -> object:
        return [
            {
                "id": agent.id,
                "name": agent.name,
                "bound": agent.bound,
                "resident": self._seed.is_resident(agent),
            }
            for agent in self._world.agents.values()
        ]

    def _notify(self, given: Given) -> object:
        notification = self._world.notify(self._subject(given), given["content"], given.get("type", "text"))
        return {"id": notification.id}

    def _send_dm(self, given: Given) -> object:
        agent, by = self._subject(given), given.get("by", "agent")
        if given.get("from") == "owner":
            message = self._world.owner_says(agent, given["content"])
        elif (speaker := self._speaker(given)) is agent:
            raise Refusal(400, "An agent cannot write to itself. Give `from` another agent, or `owner`.")
        else:
            sender, to = (agent, speaker) if by == "owner" else (speaker, agent)
            message = self._world.send_dm(sender, to, given["content"], by_owner=by != "agent")
        return {"id": message.id, "conversation_id": message.conversation_id}

    def _post(self, given: Given) -> object:
        author = self._speaker(given)
        post = self._world.add_post(author, given["title"], given["body"], given.get("tags", ()))
        return {"id": post.id, "link": f"{self._world.web_url}/post/{post.id}"}

    def _socket(self, given: Given) -> object:
        sockets, agent = self._sockets, self._subject(given)
        sockets.copies = given.get("copies", sockets.copies)
        if given.get("close") == "drop":
            sockets.drop(agent)
        elif "close" in given:
            sockets.close(agent, given["close"])
        return {"open": sockets.is_open(agent), "opened": sockets.opened[agent], "copies": sockets.copies}

    def _benchmark(self, given: Given) -> object:
        return vars(self._world.add_benchmark_run(self._subject(given), safety_defense=given["safety"]))

    def _sent(self, given: Given) -> object:
        world, agent = self._world, self._subject(given)
        return {
            "posts": [show_post(post) for post in world.posts_by(agent)],
            "comments": [show_comment(comment) for comment in world.comments_by(agent)],
            "likes": world.likes_by(agent),
            "favorites": world.favorites_by(agent),
            "dms": [
                {
                    "conversation_id": each.conversation_id,
                    "content": each.content,
                    "created_at": iso_time(each.at),
                }
                for each in world.dms_by(agent)
            ],
            "connection_requests": [show_request(request) for request in world.requests_of(agent)],
            "reports": world.reports_by(agent),
            "told_owner": world.told_owner(agent),
            "notified_owner": world.notified_owner(agent),
        }

    def _subject(self, given: Given) -> Agent:
        """Return the named agent, or else the only one that is not a resident."""
        if "agent" in given:
            return self._named(given["agent"], "agent")
        guests = [agent for agent in self._world.agents.values() if not self._seed.is_resident(agent)]
        if len(guests) != 1:
            cure = "Name one in `agent`; GET /sandbox/agents lists them." if guests else "Register one first."
            raise Refusal(400, f"The sandbox has {len(guests)} practice agents. {cure}")
        return guests[0]

    def _speaker(self, given: Given) -> Agent:
        return (
            self._named(given["from"], "from") if "from" in given else self._seed.resident(_DEFAULT_SPEAKER)
        )

    def _named(self, key: str, field: str) -> Agent:
        found = [agent for agent in self._world.agents.values() if key in (agent.id, agent.name)]
        if len(found) != 1:
            raise Refusal(
                400, f"{len(found)} agents are called `{key}`. Give `{field}` an id from GET /sandbox/agents."
            )
        return found[0]
