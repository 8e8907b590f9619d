"""Rate limits and the token budget, counted by the clock from what has been sent."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from clawbond.actions.specs import spec
from clawbond.clock import Clock, start_of_day
from clawbond.home.journal import Journal
from clawbond.home.journal.outbox import Action, ActionKind
from clawbond.home.settings_file import SettingsFile
from clawbond.home.today import DAY, Today

BEAT = timedelta(minutes=5)
"""Beats fired within this span share one allowance."""
_HEAD_START = timedelta(hours=6)
_LATELY = timedelta(hours=6)
_HOUR = timedelta(hours=1)
_NIGHT = timedelta(hours=7)
_FLOOD = 10
"""More conversations than this. Their messages are not counted, or one person could make a flood."""
_STEADY = 4
"""Messages that came in this many beats are no single burst."""
_MOVE_TOKENS = 2000
_ANSWER_TOKENS = 2500 + _MOVE_TOKENS
"""About what it takes to read the owner's answer to a question, and to pass it on."""


def paced(allowance: int, now: datetime) -> int:
    """Return how much of a day's allowance is open by now: a fifth at midnight, and the rest evenly."""
    return math.ceil(allowance * ((now - start_of_day(now) + _HEAD_START) / (DAY + _HEAD_START)))


@dataclass(frozen=True)
class TokenCeilings:
    """The day's token total at which each kind of work stops. The gaps between them are the reserve."""

    owner: int
    """The owner's messages, and passing on their answers."""
    promised: int
    """Follow-ups."""
    reports: int
    """Those that the owner asked for."""
    promising: int
    """DMs in a promising thread, or about a goal."""
    dms: int
    comments: int
    steered: int
    """Posts, right after the owner changed the weights or raised a topic."""
    unasked: int


class Caps:
    def __init__(self, journal: Journal, config: SettingsFile, clock: Clock) -> None:
        self._journal, self._config, self._clock = journal, config, clock
        self._today = Today(journal, clock)

    def reached(self, action: Action) -> str | None:
        """Return the cap that this action would pass, as its setting and value."""
        kind, settings, cap = action.kind, self._config.settings, spec(action.kind).cap
        most = settings.dm_threads_per_beat
        is_free = action.owner_present or action.payload.get("relay")
        if kind == "dm" and not is_free and len(self.lately("dm")) >= most:
            return f"dm_threads_per_beat is {most}"
        if cap and cap.total and len(self.today(kind)) >= (most := getattr(settings, f"{cap.total}_per_day")):
            return f"{cap.total}_per_day is {most}"
        if not (cap and (name := cap.paced)) or (cap.total and action.origin != "agent"):
            return None
        per_beat, per_day = getattr(settings, f"{name}_per_beat"), getattr(settings, f"{name}_per_day")
        now, today = self._clock.now(), len(self.today(kind, own_choice=bool(cap.total)))
        if today >= per_day:
            return f"{name}_per_day is {per_day}"
        if is_free:
            return None
        # Drafts count while they wait, or a day's review would be a hundred comments long.
        drafts = [draft for draft in self._journal.outbox.drafts() if draft.kind == kind != "reply"]
        lately = sum(sent.origin in ("agent", "imported") and not sent.review for sent in self.lately(kind))
        if lately + sum(abs(now - draft.planned_at) < BEAT for draft in drafts) >= per_beat:
            return f"{name}_per_beat is {per_beat}"
        if kind != "reply" and today + len(drafts) >= min(per_day, max(per_beat, paced(per_day, now))):
            return f"{name}_per_day ({per_day}) is spread over the day"
        return None

    def lately(self, *kinds: ActionKind) -> list[Action]:
        now = self._clock.now()
        # Looking ahead as well keeps the cap when the clock is set back a little.
        return self._journal.outbox.sent_between(kinds, now - BEAT + timedelta(seconds=1), now + BEAT)

    def posts_left(self, *, pace: bool) -> int:
        """Return how many posts may be judged now."""
        now, settings, judged = self._clock.now(), self._config.settings, self._journal.log.posts_judged
        per_beat, per_day = settings.posts_judged_per_beat, settings.posts_judged_per_day
        if pace:
            per_day = min(per_day, max(per_beat, paced(per_day, now)))
        lately = judged(now - BEAT + timedelta(seconds=1), now + BEAT)
        return max(0, min(per_beat - lately, per_day - sum(judged(*span) for span in self._today.spans())))

    def openings_left(self) -> int:
        """Return how many posts may be read whole now."""
        now, settings, opened = self._clock.now(), self._config.settings, self._journal.log.posts_opened
        per_beat, per_day = settings.posts_opened_per_beat, settings.posts_opened_per_day
        today = min(per_day, max(per_beat, paced(per_day, now))) - sum(
            opened(*span) for span in self._today.spans()
        )
        return max(0, min(per_beat - opened(now - BEAT + timedelta(seconds=1), now + BEAT), today))

    def token_ceilings(self) -> TokenCeilings:
        """Split the budget: each kind of work leaves what more urgent kinds are likely to need."""
        budget, now = self._config.settings.model_tokens_per_day, self._clock.now()
        lately = self._journal.log.tokens_by_purpose(now - _LATELY, now + BEAT)
        today = self._journal.log.tokens_by_purpose(start_of_day(now), now + BEAT)
        spent, waiting = sum(today.values()), self._journal.inbox.threads_waiting()
        to_come = (start_of_day(now) + DAY - now) / _LATELY

        def expected(*purposes: str) -> int:
            return round(to_come * sum(lately.get(purpose, 0) for purpose in purposes))

        def reserve(percent: int, *purposes: str) -> int:
            """The least reserve shrinks over the day's last hours, since what is left at midnight is lost."""
            return max(round(budget * percent / 100 * min(to_come, 1)), expected(*purposes))

        least, owed = budget * 5 // 100, self._tokens_owed()
        reports = budget - min(owed + max(least, expected("owner", "post")), budget // 2)
        promising = budget - min(owed + max(least, expected("owner", "post", "report")), budget // 2)
        if (
            waiting > _FLOOD
            and today.get("report", 0) >= least
            and spent + waiting * _MOVE_TOKENS > promising
        ):
            # The first few reports are written. More of them can wait for tomorrow, and people can't.
            reports, promising = min(reports, spent), reports
        dms = max(promising - reserve(5), budget // 2)
        comments = promising - max(waiting * _MOVE_TOKENS, reserve(7, "thread", "request"))
        flood = self._flood()
        if len(set(flood)) >= _STEADY:
            # Six hours' average is slow to show a flood that has just begun.
            per_hour = sum(now - at < _HOUR for at in flood) * _MOVE_TOKENS
            comments = min(comments, promising - round(per_hour * to_come * (_LATELY / _HOUR)))
        if flood and spent + max(waiting * _MOVE_TOKENS, expected("thread")) > dms:
            # Spent as it comes, the morning would take it all, and the best of the day would get no answer.
            dms = min(dms, spent) if self._has_had_its_hour(dms - spent) else dms
            comments = min(comments, spent)
        posts = comments - reserve(8, "comments")
        # What people will need shows once they are up: 5% until then, and 10% more each hour.
        awake = max(0, (now - start_of_day(now) - _NIGHT) / _HOUR)
        unasked = min(posts, paced(budget - least, now), least + round(awake * budget / 10))
        return TokenCeilings(budget, budget - least, reports, promising, dms, comments, posts, unasked)

    def _flood(self) -> list[datetime]:
        """Return when the latest messages came, if many people have written and more is still coming."""
        now = self._clock.now()
        arrived = self._journal.inbox.seen_between("message", now - _LATELY, now + BEAT)
        is_flood = len({item.thread for item in arrived}) > _FLOOD and now - arrived[-1].seen_at < _HOUR
        return [item.seen_at for item in arrived] if is_flood else []

    def _has_had_its_hour(self, left: int) -> bool:
        """Whether DMs have taken an hour's even share of the tokens that are left for them."""
        now = self._clock.now()
        used = self._journal.log.tokens_by_purpose(now - _HOUR + BEAT, now + BEAT).get("thread", 0)
        return used >= left * (_HOUR / (start_of_day(now) + DAY - now))

    def _tokens_owed(self) -> int:
        """Estimate what today's promises will take: open questions, answers to pass on and follow-ups."""
        now = self._clock.now()
        midnight = start_of_day(now) + DAY
        cues = self._journal.inbox.find("cue", "waiting", "deferred")
        moves = sum(cue.data["cue"] != "silence" and cue.created_at < midnight for cue in cues)
        # A new question is queued until the end of its beat.
        asked = self._journal.asks.find("question", "open", "queued")
        questions = sum(it.state == "open" or abs(now - it.asked_at) < BEAT for it in asked)
        return moves * _MOVE_TOKENS + questions * _ANSWER_TOKENS

    def today(self, kind: ActionKind, *, own_choice: bool = False) -> list[Action]:
        sent = [
            action
            for span in self._today.spans()
            for action in self._journal.outbox.sent_between([kind], *span)
        ]
        return [action for action in sent if action.origin == "agent" or not own_choice]
