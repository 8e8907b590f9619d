"""A listener on the sandbox's real socket, moved on by the test instead of by its thread."""

from clawbond.agent.agent import Runtime
from clawbond.heartbeat.listener import Listener
from clawbond.heartbeat.runner import run_beat
from clawbond.home.location import find_home


class Listening:
    def __init__(self, rig, *, clock=None, scheduled=False, show=lambda _: None):
        self.rig, self.woken, self.said = rig, [], []
        home, runtime = find_home(rig.root), Runtime(rig.env, clock or rig.clock, rig.http)

        def wake():
            self.woken.append(report := run_beat(home, runtime, scheduled=scheduled, woken=True, show=show))
            assert not [step for step in report.steps if "A bug in clawbond" in step.detail]
            return report

        self.listener = Listener(home, runtime, wake=wake, say=self.said.append, scheduled=scheduled)
        self.close = self.listener.close

    @property
    def is_open(self):
        return self.rig.box.sockets.is_open(self.rig.me)

    def hear(self):
        """Take in the frames or the close that are on their way, and do what is then due."""
        self.listener.receive(10)
        self.listener.attend()

    def after(self, seconds=0):
        self.rig.clock.advance(seconds=seconds)
        self.listener.attend()
