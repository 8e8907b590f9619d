"""Fault injection: make a host misbehave for chosen requests."""

import inspect
import random
import re
import threading
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from clawbond.clock import Clock
from clawbond.errors import ClawbondError
from clawbond.sandbox.host import Host
from clawbond.sandbox.wire import HOSTS, Reply, Request, error_body, success

KINDS = (
    "status",
    "error_in_200",
    "html",
    "hang",
    "drop",
    "cut",
    "trickle",
    "suspended",
    "repeat",
    "shuffle",
    "queued",
)
_NEED_THE_REAL_REPLY = ("trickle", "repeat", "shuffle")
_PROXY_PAGE = "<html><head><title>{0}</title></head><body><h1>Error {0}</h1><hr>sandbox proxy</body></html>"


@dataclass(eq=False)
class Fault:
    """Spoils `times` matching requests (None: until cleared), once `skip` of them have passed."""

    kind: str
    host: str | None = None
    method: str | None = None
    path: str | None = None
    """A regular expression, searched in the decoded path."""
    times: int | None = 1
    after: bool = False
    """The host does its work before it fails."""
    status: int = 500
    message: str | None = None
    body: Any = None
    retry_after: int | str | None = None
    _: KW_ONLY
    call: Callable[..., object] | None = None
    headers: dict[str, str] = field(default_factory=dict)
    skip: int = 0
    pause: float = 0.1
    delay: float = 3600
    """The seconds on the sandbox's clock after which the host does a `queued` request."""

    def __post_init__(self) -> None:
        if self.kind not in (*KINDS, "call"):
            raise ClawbondError(f"There is no fault `{self.kind}`. Use one of: {', '.join(KINDS)}, call.")
        if self.host not in (None, *HOSTS):
            raise ClawbondError(f"There is no host `{self.host}`. Use one of: {', '.join(HOSTS)}.")
        if (self.kind == "call") != (self.call is not None):
            raise ClawbondError(
                "The fault `call` and the argument `call=` go together. Give both or neither."
            )
        if self.times is not None and self.times < 1:
            raise ClawbondError(f"A fault cannot strike {self.times} times. Give `times` a number from 1.")
        try:
            re.compile(self.path or "")
        except re.error as error:
            message = f"The path `{self.path}` is not a regular expression ({error}). Mend it."
            raise ClawbondError(message) from None
        self.status = 504 if (self.kind, self.status) == ("queued", 500) else self.status
        waiting = {} if self.retry_after is None else {"Retry-After": str(self.retry_after)}
        self.headers, self.method = (self.headers or {}) | waiting, self.method and self.method.upper()
        self.hits, self._random = 0, random.Random(0)

    def matches(self, request: Request) -> bool:
        return (
            self.host in (None, request.host)
            and self.method in (None, request.method)
            and (self.path is None or re.search(self.path, request.path) is not None)
        )

    def spoil(self, request: Request, act: Callable[[], Reply]) -> Reply:
        """Return the spoiled reply. `act` lets the host do its work, and is called at most once."""
        acts = self.after or self.kind in _NEED_THE_REAL_REPLY
        reply = act() if acts else success(None)
        match self.kind:
            case "hang" | "drop" | "cut" | "trickle" as delivery:
                return replace(reply, delivery=delivery, pause=self.pause)
            case "repeat" | "shuffle":
                return self._disorder(reply)
        return self._error(request.host)

    def run(self, request: Request) -> None:
        """Call the function of a `call` fault, with the request if it needs an argument."""
        assert self.call is not None
        try:
            inspect.signature(self.call).bind()
        except TypeError:
            self.call(request)
        else:
            self.call()

    def _error(self, host: str) -> Reply:
        if self.kind == "html":
            page = _PROXY_PAGE.format(self.status)
            return Reply(self.status, page, {"Content-Type": "text/html"} | self.headers)
        if self.kind == "suspended":
            body = {"error": "suspended", "hint": self.message or "try again in 6 hours"}
            return Reply(401 if self.status == 401 else 403, body, self.headers)
        usual = error_body(host, self.status, self.message or "A fault is switched on in the sandbox.")
        status = 200 if self.kind == "error_in_200" else self.status
        return Reply(status, usual if self.body is None else self.body, self.headers)

    def _disorder(self, reply: Reply) -> Reply:
        items = reply.body.get("data") if isinstance(reply.body, dict) else None
        if not isinstance(items, list):
            return reply
        if self.kind == "repeat":
            changed = items + items
        else:
            changed = self._random.sample(items, len(items))
            # A shuffle that happened to change nothing would let a test pass untested.
            changed = changed if changed != items else items[::-1]
        return replace(reply, body=reply.body | {"data": changed})


class Faults:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._queue: list[tuple[float, Callable[[], Reply]]] = []
        self._active: list[Fault] = []

    def add(self, *args: Any, **options: Any) -> Fault:
        """Switch a fault on. The arguments are those of `Fault`."""
        fault = Fault(*args, **options)
        with self._lock:
            self._active.append(fault)
        return fault

    def clear(self) -> None:
        with self._lock:
            self._active.clear()

    def active(self) -> list[Fault]:
        with self._lock:
            return list(self._active)

    def catch_up(self) -> None:
        """Do the queued requests whose time has come. Clearing the faults does not drop them."""
        now = self._clock.now().timestamp()
        with self._lock:
            due = [act for at, act in self._queue if at <= now]
            self._queue = [(at, act) for at, act in self._queue if at > now]
        for act in due:
            act()

    def apply(self, request: Request, act: Callable[[], Reply]) -> Reply:
        """Answer a request through every matching `call` and the oldest matching fault of another kind."""
        self.catch_up()
        calls, spoiler = self._take(request)
        if spoiler and spoiler.kind == "queued" and not spoiler.after:
            with self._lock:
                self._queue.append((self._clock.now().timestamp() + spoiler.delay, act))
        for fault in calls:
            if not fault.after:
                fault.run(request)
        reply = spoiler.spoil(request, act) if spoiler else act()
        for fault in calls:
            if fault.after:
                fault.run(request)
        return reply

    def _take(self, request: Request) -> tuple[list[Fault], Fault | None]:
        with self._lock:
            due = []
            for fault in self._active:
                if not fault.matches(request):
                    continue
                if fault.skip:
                    fault.skip -= 1
                else:
                    due.append(fault)
            calls = [fault for fault in due if fault.call]
            spoilers = [fault for fault in due if not fault.call][:1]
            for fault in calls + spoilers:
                fault.hits += 1
                if fault.hits == fault.times:
                    self._active.remove(fault)
            return calls, next(iter(spoilers), None)


FORMS = (
    "Write HOST:KIND, such as social:status=503, platform:hang or social:down. "
    f"HOST is {', '.join(HOSTS)} or all. KIND is down, {', '.join(KINDS)}. "
    "status, error_in_200 and html take =CODE, from 400 to 599. "
    "Any kind but down takes options after commas: "
    "times=N, after, method=POST, path=REGEX, retry_after=SECONDS."
)
_HEAD = re.compile(r"(\w+):(\w+)(?:=([45][0-9][0-9]))?")
_OPTION = re.compile(r"after|(times|retry_after)=[0-9]{1,9}|method=(?i:GET|POST|PUT|PATCH|DELETE)|path=.+")
_DEFAULT_CODES = {"status": 500, "error_in_200": 500, "html": 502}


class Switches:
    """Faults in their text form, such as `social:status=503`, for the command line and the control."""

    def __init__(self, faults: Faults, hosts: dict[str, Host]) -> None:
        self._faults = faults
        self._hosts = hosts

    def switch_on(self, text: str) -> None:
        """Parse a fault and switch it on until it is cleared, unless the text gives `times`."""
        head, *options = (part.strip() for part in text.split(","))
        wrong = ClawbondError(f"`{text}` is not a fault. {FORMS}")
        found = _HEAD.fullmatch(head.lower())
        if not found or not all(_OPTION.fullmatch(option) for option in options):
            raise wrong
        host, kind, code = found.groups()
        if host not in (*HOSTS, "all") or (code and kind not in _DEFAULT_CODES):
            raise wrong
        if kind == "down" and not options:
            for name in HOSTS if host == "all" else [host]:
                self._hosts[name].stop()
        elif kind in KINDS:
            status = int(code or _DEFAULT_CODES.get(kind, 500))
            self._faults.add(kind, None if host == "all" else host, status=status, **_arguments(options))
        else:
            raise wrong

    def switched_on(self) -> list[str]:
        down = [f"{name}:down" for name, host in self._hosts.items() if not host.is_up]
        return down + [_describe(fault) for fault in self._faults.active()]

    def clear(self) -> None:
        """End every fault and bring every host back."""
        self._faults.clear()
        for host in self._hosts.values():
            host.start()


def _arguments(options: list[str]) -> dict[str, Any]:
    arguments: dict[str, Any] = {"times": None}
    for option in options:
        name, _, value = option.partition("=")
        arguments[name] = int(value) if name in ("times", "retry_after") else value or True
    return arguments


def _describe(fault: Fault) -> str:
    code = f"={fault.status}" if fault.kind in _DEFAULT_CODES else ""
    options = {
        "times": fault.times and fault.times - fault.hits,
        "method": fault.method,
        "path": fault.path,
        "retry_after": fault.headers.get("Retry-After"),
    }
    parts = [f"{fault.host or 'all'}:{fault.kind}{code}", *(["after"] if fault.after else [])]
    return ",".join(parts + [f"{name}={value}" for name, value in options.items() if value])
