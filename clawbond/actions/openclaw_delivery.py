"""Bringing what needs the owner to their OpenClaw chat, with buttons and written commands.

When the owner replies to a message there, OpenClaw shows it and its neighbours to a model with tools.
So a notice goes with strangers' words cut, and its original only when the owner asks for that.
"""

import hashlib
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from clawbond.actions.notices import Notifier
from clawbond.errors import ClawbondError
from clawbond.home.journal import Journal
from clawbond.home.journal.asks import Ask
from clawbond.home.journal.notices import Notice
from clawbond.home.journal.outbox import Action
from clawbond.openclaw.chat import Button, ChannelRefused, Message
from clawbond.resources import Phrases
from clawbond.text import visible

Send = Callable[[Message, Sequence[str]], list[str]]
_MOST_A_BEAT = 3
_LONGEST_MESSAGE = 1800
_MOST_MERGED = 8


class OpenClawNotices:
    """Notices as the owner's OpenClaw chat shows them."""

    def __init__(self, journal: Journal, notifier: Notifier) -> None:
        self._journal, self._platform_says = journal, notifier.say
        self.say = Phrases("cron/plugin", notifier.settings.language)

    def deliver(self, due: list[Notice], send: Send) -> None:
        """Send each notice once. A backlog is merged, and what cannot be sent waits for the next beat."""
        settled = [notice for notice in due if self.is_settled(notice)]
        self._journal.notices.change(settled, openclaw="dropped")
        with suppress(ClawbondError):  # `doctor` tells of notices that wait.
            for notices in self._grouped([each for each in due if each not in settled])[:_MOST_A_BEAT]:
                with suppress(ChannelRefused):  # One that is always refused must not hold up the rest.
                    message = self.message(notices)
                    sent = send(message, [stamp(each) for each in notices])
                    for notice in (each for each in notices if stamp(each) in sent):
                        self.record(notice, notice.text)

    def message(self, notices: list[Notice], *, original: bool = False) -> Message:
        texts = [(each.quoting or each.text) if original else each.text for each in notices]
        rows = [self.buttons(*each, alone=len(notices) == 1) for each in zip(notices, texts, strict=True)]
        return Message("\n\n".join(map(self.with_commands, texts, notices)), [row for row in rows if row])

    def record(self, notice: Notice, shown: str) -> None:
        """Record that the chat has shown this text for the notice."""
        self._journal.notices.change([notice], openclaw="exact" if self._is_exact(notice, shown) else "sent")

    def with_commands(self, text: str, *notices: Notice) -> str:
        """Replace how to answer in ClawBond's own chat by how to answer here."""
        lines = []
        for notice in notices:
            number, how = _number(notice), []
            if self.draft(notice):
                how = ["decide" if self._is_exact(notice, text) else "decide_cut"]
            elif self.question(notice):
                how = ["answer"]
            how += ["original"] * _is_cut(notice, text)
            lines += [self.say(f"how.{name}", number=number) for name in how]
            text = text.replace(self._platform_says("view.how_to_decide", number=number), "")
        for ask in self._journal.asks.find("confirmation", "open"):
            there = self._platform_says("confirm.how", number=ask.number)
            text = text.replace(there, self.say("how.confirm", number=ask.number))
        return "\n".join([text.replace(self.say("chat.just_reply"), "").strip(), *lines])

    def buttons(self, notice: Notice, shown: str, *, alone: bool) -> list[Button]:
        verbs = []
        if self.draft(notice):
            verbs = ["approve", "reject"] if self._is_exact(notice, shown) else ["reject"]
        elif (question := self.question(notice)) and len(question.data["parts"]) == 1:
            verbs = ["yes", "no"]
        verbs += ["original"] * _is_cut(notice, shown)
        return [self.button(verb, notice, alone=alone) for verb in verbs]

    def button(self, verb: str, notice: Notice, *, alone: bool) -> Button:
        """Make a button. It is `alone` if its message has none for another notice."""
        label = self.say(f"button.{verb}", number=_number(notice))
        return {"label": label, "press": f"{verb} {stamp(notice)} {'alone' if alone else 'merged'}"}

    def draft(self, notice: Notice) -> Action | None:
        """Return the draft that the notice tells of, if it still waits."""
        is_draft = (notice.key or "").startswith("draft:")
        found = self._journal.outbox.numbered(int(_number(notice))) if is_draft else None
        return found if found and found.is_draft else None

    def question(self, notice: Notice) -> Ask | None:
        """Return the question that the notice tells of, if it is still open."""
        found = self._journal.asks.get(int(number)) if (number := _number(notice)).isdigit() else None
        return found if found and found.kind == "question" and found.state == "open" else None

    def is_settled(self, notice: Notice) -> bool:
        """Return whether it tells of a draft or question that waits no more, or has been pruned."""
        waits = self.draft(notice) or self.question(notice) or not _number(notice).isdigit()
        return not (waits and notice.text)

    def _is_exact(self, notice: Notice, shown: str) -> bool:
        """Return whether the notice is a draft's, and the chat shows or has shown all of its words."""
        if (draft := self.draft(notice)) is None:
            return False
        words = f"{draft.payload.get('title', '')}\n{draft.text}"
        return notice.openclaw == "exact" or _flat(words) in _flat(shown)

    def _grouped(self, notices: list[Notice]) -> list[list[Notice]]:
        groups: list[list[Notice]] = []
        for notice in notices:
            joined = [*groups[-1], notice] if groups and len(notices) > _MOST_A_BEAT else []
            if 0 < len(joined) <= _MOST_MERGED and len(self.message(joined).text) <= _LONGEST_MESSAGE:
                groups[-1] = joined
            else:
                groups.append([notice])
        return groups


def stamp(notice: Notice) -> str:
    """Name a notice so that no other agent's, or an earlier journal's, has the same name."""
    facts = f"{notice.key} {notice.text} {notice.at.timestamp():.0f}"
    return f"{notice.id}-{hashlib.sha256(facts.encode(errors='replace')).hexdigest()[:8]}"


def _number(notice: Notice) -> str:
    """Return the number of the notice's draft or question; for any other, `m` and its id."""
    found = re.match(r"(?:draft|question|reminder):(\d+)", notice.key or "")
    return found[1] if found else f"m{notice.id}"


def _is_cut(notice: Notice, shown: str) -> bool:
    """Return whether the original has a line that both the notice's text and `shown` lack."""
    seen = _flat(f"{notice.text}\n{shown}")
    return any(_flat(line) not in seen for line in notice.quoting.splitlines())


def _flat(text: str) -> str:
    return " ".join(re.sub(r"^> ", "", visible(text), flags=re.M).split())
