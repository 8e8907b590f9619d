"""The `Sandbox`: four HTTP hosts on loopback that share one `World`."""

import re
from email.utils import formatdate
from typing import Self

from clawbond.clock import Clock
from clawbond.errors import SetupError
from clawbond.resources import Language
from clawbond.sandbox.control import Control
from clawbond.sandbox.faults import Faults, Switches
from clawbond.sandbox.host import Host
from clawbond.sandbox.model import Model
from clawbond.sandbox.owners import Owners
from clawbond.sandbox.records import Agent, Post
from clawbond.sandbox.residents import Residents, Seed
from clawbond.sandbox.routes import serve_route, serve_skill
from clawbond.sandbox.sockets import PATH, Sockets
from clawbond.sandbox.wire import HOSTS, Refusal, Reply, Request
from clawbond.sandbox.world import World


class Sandbox:
    """Serves inside a `with` block, on `port` and the three after it, or on any free ports.

    An unexpected exception while answering, such as a failed assertion in a model's script,
    is answered with a 500, kept in `errors`, and raised when the block ends.
    """

    def __init__(self, clock: Clock, seeded: bool = False, port: int = 0) -> None:
        self.world = World(clock)
        self.faults = Faults(clock)
        self.model = Model(clock)
        self.residents = Residents(self.world)
        self.owners = Owners(self.world)
        self.sockets = Sockets(self.world, self._catch_up)
        self.requests: list[Request] = []
        self.errors: list[Exception] = []
        self._clock, self._port = clock, port
        self._hosts: dict[str, Host] = {}
        self._switches = Switches(self.faults, self._hosts)
        self._seed = Seed(self.world, self.residents)
        self._control = Control(self.world, self._switches, self._seed, self.sockets)
        if seeded:
            self._seed.add_posts()
            self.residents.answering = True

    def __enter__(self) -> Self:
        if not 0 <= self._port <= 65536 - len(HOSTS):
            raise SetupError(f"The sandbox cannot start at port {self._port}. Choose one from 1024 to 65532.")
        for offset, name in enumerate(HOSTS):
            port = self._port and self._port + offset
            try:
                self._hosts[name] = Host(name, port, self._answer)
                self._hosts[name].start()
            except OSError as error:
                self._close()
                raise SetupError(
                    f"The sandbox cannot listen on port {port}: {error.strerror}. "
                    "It needs four free ports in a row; choose another first port."
                ) from None
        self.world.web_url = self.platform_url
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._close()
        if self.errors and failure is None:
            raise self.errors[0]

    @property
    def platform_url(self) -> str:
        """The platform's address, which is also the web base for invitations and links to posts."""
        return self._hosts["platform"].url

    @property
    def social_url(self) -> str:
        return self._hosts["social"].url

    @property
    def skills_url(self) -> str:
        return self._hosts["skills"].url

    @property
    def model_url(self) -> str:
        return f"{self._hosts['model'].url}/v1"

    def credentials(self, agent: Agent) -> dict[str, str]:
        """Return the content of `credentials.json`, as the official skill writes it."""
        return {
            "platform_base_url": self.platform_url,
            "social_base_url": self.social_url,
            "agent_access_token": agent.token,
            "agent_id": agent.id,
            "agent_name": agent.name,
            "agent_slug": re.sub(r"[\W_]+", "-", agent.name.lower()),
            "secret_key": agent.secret_key,
            "binding_status": "bound" if agent.bound else "pending",
            **({"owner_user_id": agent.owner.id} if agent.bound else {}),
        }

    def welcome(self, agent: Agent, language: Language = "zh") -> None:
        """Stage a first visit: the owner's post with three comments, a DM and three notifications."""
        with self.world.lock:
            self._seed.welcome(agent, language)

    def add_askers(self, language: Language = "zh") -> Post:
        """Add two residents who ask what only an owner knows. Returns one's post, which seeks a partner."""
        with self.world.lock:
            return self._seed.add_askers(language)

    def writes(self) -> list[Request]:
        """List the requests to platform and social that were not GETs, whether or not they succeeded."""
        return [
            each for each in self.requests if each.method != "GET" and each.host in ("platform", "social")
        ]

    def switch_on(self, text: str) -> None:
        """Switch on a fault such as `social:status=503`. Raises `ClawbondError` with the valid forms."""
        self._switches.switch_on(text)

    def stop_host(self, name: str) -> None:
        """Refuse connections and end the open ones. The port stays ours."""
        self._hosts[name].stop()

    def start_host(self, name: str) -> None:
        self._hosts[name].start()

    def _close(self) -> None:
        for host in self._hosts.values():
            host.close()

    def _catch_up(self) -> None:
        self.residents.catch_up()
        self.owners.catch_up()

    def _answer(self, request: Request) -> Reply:
        try:
            self._catch_up()
            # Every host serves the control, free of faults, so that any fault can be cleared.
            if request.path.split("/")[1:2] == ["sandbox"]:
                return self._control.serve(request)
            self.requests.append(request)
            reply = self.faults.apply(request, lambda: self._act(request))
        except Refusal as refusal:
            reply = refusal.reply(request.host)
        except Exception as error:
            self.errors.append(error)
            reply = Refusal(500, f"The sandbox failed: {error!r}").reply(request.host)
        reply.headers = {"Date": formatdate(self._clock.now().timestamp(), usegmt=True)} | reply.headers
        request.status = None if reply.delivery in ("hang", "drop") else reply.status
        return reply

    def _act(self, request: Request) -> Reply:
        try:
            if request.host == "model":
                return self.model.serve(request)
            with self.world.lock:
                if (request.host, request.path) == ("platform", PATH):
                    return self.sockets.serve(request)
                serve = serve_skill if request.host == "skills" else serve_route
                return serve(self.world, request)
        except Refusal as refusal:
            return refusal.reply(request.host)
