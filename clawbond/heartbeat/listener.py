"""Listening on one agent's socket, and waking it for a short beat when something has come.

A frame is only a signal to poll, so one that comes twice, or never, doubles and loses nothing.
"""

import random
import time
from collections.abc import Callable
from contextlib import closing, suppress
from threading import Event

from clawbond.actions.capabilities import SOCKET_OFF
from clawbond.actions.caps import BEAT
from clawbond.actions.specs import MOVES
from clawbond.agent.agent import Agent, Runtime
from clawbond.agent.opening import Busy, Mode, open_agent
from clawbond.api.errors import PlatformError
from clawbond.api.realtime import Displaced, Socket, SocketDown
from clawbond.clock import Clock, is_waiting, wait_of
from clawbond.database import Key
from clawbond.errors import SetupError, describe
from clawbond.heartbeat.report import Report
from clawbond.heartbeat.runner import BUSY
from clawbond.home.location import AgentHome, listener_lock
from clawbond.openclaw import connector

# All in seconds.
MERGE = 0.4
"""Frames that come within this of the first share its beat."""
PEER_REST = 30
"""Between two beats that the same peer causes. What is sent to them is paced by the gate as well."""
_SECOND_LOOK = 2
"""A frame may come before the poll shows its message, and a request may fail."""
_NAP = 0.5
_CHECK = 60
_STEADY = 10
"""A connection that ends sooner was refused, so the pause before the next goes on growing."""
_LONGEST_PAUSE = 60

_SWITCHED_OFF = (
    "Listening, but real-time messages were off in ClawBond's settings at the last daily check. "
    "Until you switch them on there, some wait for the next beat."
)
_GAVE_WAY = Key[bool]("socket_given_up")
_OWN, _HELD, _AGAIN = " own", " held", " again"
"""Signals that no frame gave."""


class _Signals:
    """Who waits for a beat, and until when. It holds only the last half minute's senders."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._waits: dict[str, list[float]] = {}
        self._rests: dict[str, list[float]] = {}

    def add(self, sender: str, *, after: float = 0) -> None:
        self._waits.setdefault(sender, self._rests.get(sender) or wait_of(after, self._clock.now()))

    def due(self) -> set[str]:
        return {sender for sender, wait in self._waits.items() if not is_waiting(wait, self._clock.now())}

    def remove(self, senders: set[str]) -> None:
        self._waits = {sender: wait for sender, wait in self._waits.items() if sender not in senders}

    def rest(self, peers: set[str]) -> None:
        now = self._clock.now()
        self._rests = {sender: rest for sender, rest in self._rests.items() if is_waiting(rest, now)}
        self._rests |= dict.fromkeys(peers, wait_of(PEER_REST, now))


class Listener:
    """`wake` runs the short beat, or returns None if it cannot start. `say` hears how the socket is."""

    def __init__(
        self,
        home: AgentHome,
        runtime: Runtime,
        *,
        wake: Callable[[], Report | None],
        say: Callable[[str], None],
        scheduled: bool = False,
    ) -> None:
        self._home, self._runtime, self._clock, self._scheduled = home, runtime, runtime.clock, scheduled
        self._wake, self._show, self._said = wake, say, ""
        self._signals, self._stopped, self._lock = _Signals(self._clock), Event(), listener_lock(home)
        self._socket: Socket | None = None
        self._is_wanted = self._is_displaced = self._needs_token = False
        self._owner, self._account, self._pause = "", ("", ""), 0.0
        self._checked = self._paused = self._young = wait_of(0, self._clock.now())

    def run(self) -> None:
        """Listen until `stop`. A fault is said and outlived, since the scheduled beats go on without us."""
        with closing(self), suppress(BrokenPipeError):
            while not self._stopped.is_set():
                try:
                    self.attend()
                    self.receive(_NAP)
                except BrokenPipeError:
                    raise
                except Exception as error:
                    self._hang_up()
                    self._say(describe(error))
                    self._stopped.wait(_LONGEST_PAUSE)

    def stop(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        self._hang_up()
        self._lock.release()

    def attend(self) -> None:
        """Do what is due: check whether to listen, connect, and wake the agent."""
        if not is_waiting(self._checked, self._clock.now()):
            self._check()
        if self._is_wanted and not self._socket and not is_waiting(self._paused, self._clock.now()):
            self._connect()
        if due := self._signals.due():
            self._serve(due)

    def receive(self, seconds: float) -> None:
        """Wait that long for a frame, and take in those that follow it closely."""
        if self._socket is None:
            self._stopped.wait(seconds)
            return
        try:
            with suppress(TimeoutError):
                sender, end = self._socket.next_sender(seconds), time.monotonic() + MERGE
                while True:
                    if sender is not None:
                        self._signals.add(sender)
                    if (left := end - time.monotonic()) <= 0:
                        break
                    sender = self._socket.next_sender(left)
        except Displaced:
            self._is_displaced = True
            self._hang_up()
            self._check()
        except SocketDown as error:
            self._pause = self._pause if is_waiting(self._young, self._clock.now()) else 0
            self._try_later(error)

    def _serve(self, due: set[str]) -> None:
        report = self._wake()
        if report and not report.ran and report.steps[0].detail == BUSY:
            return
        self._signals.remove(due)
        self._check()  # The beat may have learned who the owner is, or left a message to wait.
        self._signals.rest(due - {self._owner or _OWN, _OWN, _HELD, _AGAIN})
        if report and report.ran and due - {_AGAIN} and (report.degraded or not report.has_news):
            self._signals.add(_AGAIN, after=_SECOND_LOOK)

    def _check(self) -> None:
        self._checked = wait_of(_CHECK, self._clock.now())
        try:
            with open_agent(self._home, self._runtime, "read") as agent:
                obstacle, self._owner = self._obstacle(agent), agent.known_owner_id
                account = agent.transport.credentials.platform_url, agent.me
                self._plan_for_held_messages(agent)
        except SetupError as error:
            obstacle, account = str(error), self._account
        if obstacle or account != self._account:
            self._hang_up()
        self._is_wanted, self._account = not obstacle, account
        if obstacle:
            self._say(obstacle)

    def _obstacle(self, agent: Agent) -> str | None:
        """Return why the socket must stay shut, if it must."""
        if self._scheduled and not agent.settings.heartbeat_enabled:
            return "Not listening, since heartbeat_enabled is false."
        if connector.serves(agent.openclaw, self._home.state_root, agent.me):
            self._is_displaced = False  # Now that we know by whom, we will also see it leave.
            self._tell_once(agent, "socket_is_connectors")
            return "Not listening, since the official connector serves this agent. The beats go on."
        if self._is_displaced:
            self._tell_once(agent, "socket_taken")
            return "Not listening until a restart, since another program took the socket. The beats go on."
        try:
            if not self._lock.is_locked:
                self._lock.acquire()
        except TimeoutError:
            return "Not listening, since another clawbond listens for this agent. The beats go on."
        if self._socket and agent.meta.get(_GAVE_WAY) and not is_waiting(self._young, self._clock.now()):
            with open_agent(self._home, self._runtime, "shared") as writable:
                writable.meta.set(_GAVE_WAY, None)
        return None

    def _tell_once(self, agent: Agent, phrase: str) -> None:
        """Tell the owner that we gave way, and not again before we have had the socket back."""
        if not agent.meta.get(_GAVE_WAY):
            with open_agent(self._home, self._runtime, "shared") as writable, writable.journal.transaction():
                writable.meta.set(_GAVE_WAY, True)
                minutes = agent.settings.heartbeat_interval_minutes
                writable.notifier.tell(phrase, needs_you=True, minutes=minutes)
            self._signals.add(_OWN)

    def _plan_for_held_messages(self, agent: Agent) -> None:
        """Wake when the gate next has room, since a message that it holds back gets no second frame."""
        sent = [move.sent_at for move in agent.gate.caps.lately(*MOVES) if move.sent_at]
        if sent and agent.inbox.count("message"):
            self._signals.add(_HELD, after=(min(sent) + BEAT - agent.now()).total_seconds())

    def _connect(self) -> None:
        # The token is renewed under the lock, so that it is not taken from under a beat.
        mode: Mode = "exclusive" if self._needs_token else "read"
        try:
            with open_agent(self._home, self._runtime, mode) as agent:
                if self._needs_token:
                    with suppress(PlatformError):  # The old one may do, and a beat tells of a lost binding.
                        agent.transport.renew_token("platform")
                signed, seconds = agent.transport.credentials, agent.settings.request_timeout_seconds
                is_switched_off = agent.meta.get(SOCKET_OFF)
            self._socket = Socket(signed.platform_url, signed.token, seconds=seconds)
        except Busy:
            return
        except SocketDown as error:
            self._try_later(error)
            return
        self._young, self._needs_token = wait_of(_STEADY, self._clock.now()), False
        self._signals.add(_OWN)  # The platform does not replay what came meanwhile.
        self._say(_SWITCHED_OFF if is_switched_off else "Listening for messages.")

    def _try_later(self, error: SocketDown) -> None:
        self._hang_up()
        self._pause, self._needs_token = min(2 * self._pause or 1, _LONGEST_PAUSE), error.may_be_token
        self._paused = wait_of(self._pause * random.uniform(0.75, 1), self._clock.now())
        self._say(f"The socket is down ({error}). It is tried again, and the beats go on.")

    def _hang_up(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    def _say(self, state: str) -> None:
        if state != self._said:
            self._said = state
            self._show(state)
