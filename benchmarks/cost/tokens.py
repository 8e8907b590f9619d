"""Count tokens on a typical and on a flooded day, and the work that the sandbox saw done for them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from benchmarks.cost import tokenizer
from benchmarks.cost.life import BEATS, MIDNIGHT, Day, Life
from benchmarks.cost.stand_in import TRIAGED
from clawbond.clock import ManualClock
from clawbond.home.journal import Journal
from clawbond.home.settings_file import change_settings
from clawbond.judge.model import compact_json
from clawbond.sandbox import script
from clawbond.sandbox.model import ModelRequest
from clawbond.sandbox.server import Sandbox

FLOOR = {"o200k_base": 25_018 * BEATS, "cl100k_base": 29_204 * BEATS}
"""What the prompt-driven heartbeat reads in a day before any work. docs/figures.md has the method."""
_PARTS = ("instructions", "schemas", "replies")
_CACHES = ((1024, 128), (64, 64))
"""The shortest prefix that a provider caches, and the steps in which it grows: OpenAI's, and DeepSeek's."""


@dataclass
class Figures:
    rows: dict[str, str]
    by_purpose: dict[str, str]


def report(scratch: Path, seed: int) -> Iterator[str]:
    # With no budget in the way, the typical day is always the same work, and only its price changes.
    same_work = {"posts_judged_per_day": TRIAGED, "model_tokens_per_day": 1_000_000}
    days = {"typical day": (1, same_work), "at the default budget": (1, {}), "flooded day": (10, {})}
    columns = [_measure(scratch / f"days-{place}", *day, seed) for place, day in enumerate(days.values())]
    tables = {
        "": [it.rows for it in columns],
        "calls; `o200k_base` tokens": [it.by_purpose for it in columns],
    }
    for title, table in tables.items():
        yield f"| {title} | {' | '.join(days)} |"
        yield "|---|---|---|---|"
        for name in dict.fromkeys(name for column in table for name in column):
            yield f"| {name} | {' | '.join(column.get(name, '0') for column in table)} |"
        yield ""


def _measure(root: Path, times: int, settings: dict[str, int], seed: int) -> Figures:
    clock = ManualClock(MIDNIGHT - timedelta(days=1))
    with Sandbox(clock) as box:
        life = Life(box, clock, root, seed)
        change_settings(life.home, settings)
        life.live()  # So that the measured day has notes to recall, a backlog of posts and a summary to send.
        day = life.live(times)
        with closing(Journal(life.home.path / "journal.db", "write")) as journal:
            estimated = journal.log.tokens_between(MIDNIGHT, clock.now())
        handled = _handled(life, day)

    texts = [text for asked, reply in day.calls for text in (*_read(asked), reply)]
    rows = {}
    for encoding, floor in FLOOR.items():
        total = sum(map(tokenizer.count(texts, encoding).get, texts))
        rows[f"tokens, `{encoding}`"] = f"{total:,} ({total / floor:.1%} of the floor)"
    rows["by clawbond's own estimate"] = f"{estimated:,}"

    starts, recent_starts = (
        _repeated_starts(day, timedelta(days=1)),
        _repeated_starts(day, timedelta(hours=1)),
    )
    size = tokenizer.count(
        [*texts, *starts, *recent_starts, *(post.body for post in day.posts)], "o200k_base"
    )
    read = sum(size[text] for asked, _ in day.calls for text in _read(asked))
    rows["read, written"] = f"{read:,}, {sum(size[reply] for _, reply in day.calls):,}"
    for least, step in _CACHES:
        for kept, repeated in (("a day", starts), ("an hour", recent_starts)):
            cached = sum(size[start] // step * step for start in repeated if size[start] >= least)
            rows[f"input cached, from {least:,} tokens, for {kept}"] = f"{cached / read:.0%}"
    rows["tokens in a post, on average"] = (
        f"{sum(size[post.body] for post in day.posts) / len(day.posts):.0f}"
    )
    rows["beats with no model call"] = f"{day.idle_beats} of {BEATS}"

    calls, tokens, parts = Counter(_purpose(asked) for asked, _ in day.calls), Counter(), Counter()
    for asked, reply in day.calls:
        tokens[_purpose(asked)] += sum(size[text] for text in (*_read(asked), reply))
        for part, text in zip(_PARTS, (asked.system, _read(asked)[-1], reply), strict=True):
            parts[part] += size[text]
    by_purpose = {name: f"{calls[name]}; {total:,}" for name, total in tokens.most_common()}
    parts["material"] = tokens.total() - parts.total()
    rows |= {f"of `o200k_base`, {part}": f"{total:,}" for part, total in parts.items()}
    return Figures(rows | handled, by_purpose)


def _purpose(asked: ModelRequest) -> str:
    if asked.purpose == "posts":
        return "triage" if script.is_triage(asked) else "opened posts"
    return str(asked.purpose)


def _read(asked: ModelRequest) -> list[str]:
    """List a call's message texts and schema, as the baseline counts message texts and tools."""
    return [*(message["content"] for message in asked.messages), compact_json(asked.schema)]


def _repeated_starts(day: Day, kept: timedelta) -> list[str]:
    """Return each call's longest start that a call had within `kept` before it."""
    prompts = ["".join(message["content"] for message in asked.messages) for asked, _ in day.calls]
    calls = list(zip(day.times, prompts, strict=True))
    return [
        max((_same_start(prompt, it) for then, it in calls[:place] if at - then <= kept), key=len, default="")
        for place, (at, prompt) in enumerate(calls)
    ]


def _same_start(one: str, other: str) -> str:
    return one[
        : next((place for place, char in enumerate(other) if char != one[place : place + 1]), len(other))
    ]


def _handled(life: Life, day: Day) -> dict[str, str]:
    world, me = life.world, life.me
    dms, comments = world.dms_by(me), world.comments_by(me)
    answered = [
        any(dm.conversation_id == message.conversation_id and dm.at >= message.at for dm in dms)
        for message in day.messages
    ]
    talks, heard = {it.conversation_id for it in day.messages}, {dm.conversation_id for dm in dms}
    replied = [any(ours.parent is comment for ours in comments) for comment in day.comments]
    reports = [report["content"] for report in world.reports_by(me)]
    wanted = [each.content.rpartition("/")[2] for each in day.notifications if each.type == "learn"]
    learned = [any(post_id in report for report in reports) for post_id in wanted]
    posts, tasks = Counter(), Counter()
    for asked, _ in day.calls:
        posts[_purpose(asked)] += len(asked.material.get("posts", []))
        if task := asked.material.get("task"):
            tasks["relay" if "owner_said" in task else "follow-up"] += 1
    return {
        "notifications handled": _share([each.is_read for each in day.notifications]),
        "reports that the owner asked for": _share(learned),
        "DMs answered": _share(answered),
        "conversations with an answer": _share([talk in heard for talk in talks]),
        "replies in them": str(sum(dm.conversation_id in talks for dm in dms)),
        "comments answered": _share(replied),
        "owner's answers passed on": str(tasks["relay"]),
        "follow-ups": str(tasks["follow-up"]),
        "posts triaged": f"{posts['triage']} of {len(day.posts):,}",
        "posts opened": str(posts["opened posts"]),
    }


def _share(done: list[bool]) -> str:
    return f"{sum(done)} of {len(done)}"
