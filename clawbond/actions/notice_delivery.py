"""Delivering notices: to the owner's chat, else as a notification, else on standard output.

What needs the owner also goes to their OpenClaw chat, if they have chosen one.
"""

from collections.abc import Callable
from datetime import timedelta
from itertools import groupby

from clawbond.actions.notices import Notifier
from clawbond.actions.outbox import Outbox
from clawbond.actions.specs import Kinds, key
from clawbond.clock import start_of_day
from clawbond.home.journal import Journal
from clawbond.home.journal.notices import URGENT, Notice
from clawbond.home.journal.outbox import Action, ActionKind, Payload
from clawbond.home.today import DAY

FAULT = "fault:"
"""The start of the key of a notice about a lasting fault, or about its end."""
DIRECT = "direct-"
"""The start of the id of an owner's message that came by `clawbond chat` or the chat plugin."""
_FRESH = timedelta(hours=1)
_ROUTES: Kinds = ("owner_message", "owner_notification")
_MOST_A_DAY = 5
_LONGEST_MESSAGE = 1800
WAKING_HOURS = range(8, 23)


class NoticeDelivery:
    def __init__(
        self,
        journal: Journal,
        outbox: Outbox,
        notifier: Notifier,
        owner_id: str,
        *,
        output_is_read: bool,
        to_openclaw: Callable[[list[Notice]], None] | None,
    ) -> None:
        self._journal, self._notices, self._outbox = journal, journal.notices, outbox
        self._settings, self._clock, self._owner_id = notifier.settings, notifier.clock, owner_id
        self._output_is_read, self._to_openclaw = output_is_read, to_openclaw

    def deliver(self) -> None:
        """Send what is due. What neither the platform nor OpenClaw takes is left for `to_print`."""
        if self._to_openclaw:
            self._mark_for_openclaw()
        try:
            self._outbox.settle(_ROUTES)
            for message in self._due():
                self._hand_to("owner_message", message)
            for route in _ROUTES:
                self._outbox.send((route,))
                self._follow_up()
        finally:
            self._deliver_in_openclaw()

    def to_print(self) -> list[Notice]:
        """Return the notices left for standard output. If nobody reads it, they wait for `status`."""
        queued = self._notices.find("queued") if self._output_is_read else []
        return [notice for notice in queued if notice.route == "stdout"]

    def printed(self, notices: list[Notice]) -> None:
        self._notices.change(notices, state="told", told_at=self._clock.now())
        self._notices.change([notice for notice in notices if notice.openclaw == "due"], openclaw="dropped")

    def _mark_for_openclaw(self) -> None:
        """Mark what needs the owner, and answers while their last order did not come by the platform."""
        if fresh := [notice for notice in self._notices.find("queued") if not notice.openclaw]:
            order = self._journal.inbox.latest("order")
            spoke_there = bool(order and order.sender.startswith(DIRECT))
            wanted = [notice for notice in fresh if notice.needs_you or (notice.asked and spoke_there)]
            self._notices.change(wanted, openclaw="due")

    def _deliver_in_openclaw(self) -> None:
        if self._to_openclaw is None:
            return
        now = self._clock.now()
        is_day = self._settings.local(now).hour in WAKING_HOURS
        # An answer goes at once, but not in the night after an outage.
        if due := [
            notice
            for notice in self._notices.due_in_openclaw()
            if is_day or ((notice.asked or notice.needs_you == URGENT) and now - notice.at < _FRESH)
        ]:
            self._to_openclaw(due)
        if left := [it for it in self._notices.find("queued") if it.openclaw in ("sent", "exact")]:
            self._notices.change(left, state="told", route="openclaw", told_at=now)

    def _due(self) -> list[list[Notice]]:
        """Group the notices that may go now into messages: the answers, what needs the owner, then news."""
        queued, now = (
            [notice for notice in self._notices.find("queued") if not notice.route],
            self._clock.now(),
        )
        answers = [[notice] for notice in queued if notice.asked]
        needs_you = [notice for notice in queued if notice.needs_you and not notice.asked]
        news = [notice for notice in queued if not (notice.needs_you or notice.asked)]
        if self._settings.local(now).hour not in WAKING_HOURS:
            return answers + [[notice] for notice in needs_you if notice.needs_you == URGENT]
        midnight = start_of_day(now)
        if self._notices.unasked_messages_between(midnight, midnight + DAY) >= _MOST_A_DAY:
            # Small news must not keep the owner from hearing that the agent has stopped working.
            news = [notice for notice in news if (notice.key or "").startswith(FAULT)]
        return answers + _merged(needs_you) + _merged(news)[:1]

    def _hand_to(self, route: ActionKind, notices: list[Notice]) -> None:
        now, gap = self._clock.now(), "\n\n" if notices[0].needs_you else "\n"
        words: Payload = {"text": gap.join(notice.quoting or notice.text for notice in notices)}
        if any(notice.quoting for notice in notices):
            words["safe_text"] = gap.join(notice.text for notice in notices)
        with self._journal.transaction():
            action = Action(key(route, notices[0].id), route, self._owner_id, now, payload=words)
            action = self._outbox.plan(action)
            self._notices.change(notices, state="sending", action=action.id, route=route, told_at=now)

    def _follow_up(self) -> None:
        under_way = sorted(self._notices.find("sending"), key=lambda notice: notice.action or 0)
        for action_id, group in groupby(under_way, key=lambda notice: notice.action or 0):
            notices, action = list(group), self._journal.outbox.get(action_id)
            assert action is not None
            if action.state == "done":
                self._notices.change(notices, state="told")
            elif action.kind == "owner_notification" or action.state not in ("sending", "unknown"):
                self._take_next_route(action, notices)

    def _take_next_route(self, action: Action, notices: list[Notice]) -> None:
        with self._journal.transaction():
            if may_work_later := action.state == "planned":
                self._outbox.withdraw(action, action.reason)
            if action.kind == "owner_message":
                self._hand_to("owner_notification", notices)
            else:
                # A notification cannot be read back, so one in doubt is printed as well.
                route = "" if may_work_later and not self._output_is_read else "stdout"
                self._notices.change(notices, state="queued", route=route, told_at=None)


def _merged(notices: list[Notice]) -> list[list[Notice]]:
    """Pack the notices, in order, into as few messages as their length allows."""
    messages: list[list[Notice]] = []
    for notice in notices:
        if messages and sum(len(it.quoting or it.text) for it in [*messages[-1], notice]) <= _LONGEST_MESSAGE:
            messages[-1].append(notice)
        else:
            messages.append([notice])
    return messages
