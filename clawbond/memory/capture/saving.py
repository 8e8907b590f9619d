"""Saving a conversation's new part: its memories, a running note, and the hand-over when it goes idle.

Each chunk is committed together with the watermark after it, so a kill loses and doubles nothing.
"""

import re
from datetime import date, datetime

from clawbond.clock import parse_time
from clawbond.judge.errors import ContentRefused, ModelError
from clawbond.memory import dedupe, long_term
from clawbond.memory.capture.chunks import split_into_chunks
from clawbond.memory.capture.extractor import POINTS, Extract, Extractor, Finding
from clawbond.memory.capture.planning import Span, Work, begins_sitting
from clawbond.memory.daily_note import Entry
from clawbond.memory.dedupe import note_words
from clawbond.memory.notebook import Notebook
from clawbond.memory.state import BAD_ANSWERS, Fact, Gap, Part, Track
from clawbond.openclaw.quotations import split_quoted
from clawbond.openclaw.transcripts import Conversation, Turn
from clawbond.text import one_line, own_words, sanitize_line, shorten

_KNOWN_SHOWN, _MOST_BAD_RUNS = 12, 3
_SOURCES = {"direct": "chat", "group": "group", "cron": "cron", "subagent": "subagent", "other": "hearsay"}


class Capture:
    def __init__(self, work: Work, extractor: Extractor) -> None:
        self._work, self._notebook, self._state = work, work.notebook, work.notebook.state
        self._conversation, self._track, self._extractor = work.conversation, work.track, extractor
        self._agent = re.sub(r"[^\w.-]", "_", work.conversation.agent_id)
        self.facts = self.hand_overs = 0

    def run(self) -> None:
        if self._work.messages:
            self._extractor.summariser_for(self._work)  # Before anything is masked.
        for span in self._work.history:
            try:
                self._save_span(span)
            except ModelError as error:  # An old part must not hold up the new one.
                self._notebook.problems.append(f"{error} Part of {self._track.id} stays unread.")
        if self._work.new:
            self._save_span(self._work.new)
        if self._work.hand_over:
            self._hand_over()
        self._state.save_track(self._track)

    def _save_span(self, span: Span) -> None:
        notebook, track = self._notebook, self._track
        if span.too_old:
            with self._state.transaction():
                self._state.add(Gap(track.id, max(span.start, span.saved_before), span.too_old))
                self._set_watermark(span, span.too_old)
        for chunk in split_into_chunks(notebook, self._conversation, track, span, self._extractor.mask):
            try:
                self._save_chunk(chunk, span)
            except ModelError as error:
                self._put_aside(chunk, span, error)
            self._count_bad_runs(0)
            notebook.flush()
        if not span.gap:
            track.version = self._conversation.version
            track.last_at, track.sitting_at, track.muted = span.last_at, span.sitting_at, span.muted
        with self._state.transaction():
            self._set_watermark(span, span.gap.last if span.gap else span.end)

    def _put_aside(self, chunk: list[Turn], span: Span, error: ModelError) -> None:
        """Raise, so that the next run tries again; or after several, leave the chunk for `memory sync`."""
        if span.gap:
            self._state.change(span.gap, is_due=False)
            raise error
        runs = (self._state.meta.get(BAD_ANSWERS) or {}).get(self._track.id, 0) + 1
        if runs < _MOST_BAD_RUNS and not isinstance(error, ContentRefused):
            self._count_bad_runs(runs)
            raise error
        with self._state.transaction():
            self._state.add(Gap(self._track.id, max(self._track.position, span.first), chunk[-1].position))
            self._set_watermark(span, chunk[-1].position)
        cure = "`clawbond memory sync` tries it again."
        self._notebook.problems.append(f"{error} Part of {self._track.id} stays unread; {cure}")

    def _count_bad_runs(self, runs: int) -> None:
        counts = (self._state.meta.get(BAD_ANSWERS) or {}) | {self._track.id: runs}
        self._state.meta.set(BAD_ANSWERS, {name: count for name, count in counts.items() if count} or None)

    def _hand_over(self) -> None:
        if self._track.data:
            _write_hand_over(self._notebook, self._conversation, self._track)
            self._notebook.flush()
            self.hand_overs += 1

    def _set_watermark(self, span: Span, position: int) -> None:
        if span.gap:
            self._state.change(span.gap, position=position)
        else:
            self._track.position = position
        self._state.save_track(self._track)

    def _save_chunk(self, turns: list[Turn], span: Span) -> None:
        track, last, live = self._track, turns[-1], span.gap is None
        found, known = None, []
        if last.role != "reset":
            if live and self._day(parse_time(track.data.get("at")) or last.at) != self._day(last.at):
                self._hand_over()  # The window at the end of that day was missed.
            known = self._related_facts(turns)
            so_far = track.data.get("points", {}) if live and turns[0].kind == track.kind else {}
            texts = [fact.text for fact in known]
            found = self._extractor.extract(self._work, turns, turns[0].kind, texts, so_far)
        with self._state.transaction():
            if found:
                self._store(found, turns, known, history=not live)
            else:
                self._add_part([last], {"reset": True})
                self._notebook.mark_stale(self._day(last.at))
                track.data = {} if live else track.data  # The owner wanted a fresh start.
            for turn in turns if live else []:
                track.sitting_at = turn.at if begins_sitting(turn, track.last_at) else track.sitting_at
                track.last_at, track.muted = turn.at, False
            self._set_watermark(span, last.position)

    def _related_facts(self, turns: list[Turn]) -> list[Fact]:
        if turns[0].kind != "direct":
            return []
        said = {word for turn in turns for word in dedupe.tokens(turn.text)}
        facts = self._state.facts("noted", "kept")
        scored = [(dedupe.overlap(note_words(fact.text), said), fact) for fact in facts]
        return [fact for score, fact in sorted(scored, key=lambda pair: -pair[0])[:_KNOWN_SHOWN] if score]

    def _store(self, found: Extract, turns: list[Turn], known: list[Fact], *, history: bool) -> None:
        notebook, track, at = self._notebook, self._track, turns[-1].at
        mark = notebook.say("words.by_rule") if found.by_rule else ""
        kind = turns[0].kind
        source, decisions = f"{_SOURCES[kind]}:{self._agent}", []
        for finding in found.findings:
            trusted = kind == "direct" and _is_owners(finding, turns)
            if not (text := self._sanitize(finding.text, turns, 400, trusted=trusted)):
                continue
            origin = source if trusted or kind != "direct" else f"hearsay:{self._agent}"
            labels = finding.kind, finding.class_, finding.topic, origin
            fact = Fact(at, notebook.clock.now(), track.id, *labels, text + mark)
            fact.state = "noted" if trusted else "hearsay"
            replaced = known[finding.replaces] if finding.replaces is not None else None
            self.facts += long_term.add_fact(notebook, fact, replaced)
            decisions += [text] if finding.topic == "decision" and origin == source else []

        title, summary = self._sanitize(found.title, turns, 60), self._sanitize(found.summary, turns, 400)
        if summary:
            running = notebook.say("words.colon").join(filter(None, [title, summary]))
            notebook.queue_entry(track.id, Entry(notebook.local(at), "episodic", source, running + mark))
        if summary or decisions:
            tags = [tag for each in found.tags if (tag := self._sanitize(each, turns, 20).lstrip("#"))]
            data = {"title": title, "tags": tags, "summary": summary and summary + mark}
            self._add_part(turns, {**data, "decisions": decisions, "source": source})
        points = {
            name: self._sanitize(text, turns, _HAND_OVER_LENGTH) for name, text in found.hand_over.items()
        }
        if any(points.values()) and kind == track.kind and kind in ("direct", "group") and not history:
            shared = "group" if "group" in (kind, track.data.get("kind")) else kind
            by_rule = found.by_rule or bool(track.data.get("by_rule"))
            track.data = {"points": points, "at": at.timestamp(), "by_rule": by_rule, "kind": shared}

    def _sanitize(self, text: str, turns: list[Turn], limit: int, *, trusted: bool | None = None) -> str:
        """Reduce to one line, without secrets, forgotten phrases, our markers or a stranger's wording."""
        text = self._extractor.mask(text)
        if self._notebook.tombstones.found_in(text, turns[-1].at):
            return ""
        if turns[0].kind == "direct" if trusted is None else trusted:
            return one_line(re.sub(r"<(?=!--|/?clawbond)", "‹", text), limit)
        return own_words(text, *(turn.text for turn in turns), limit=limit)

    def _add_part(self, turns: list[Turn], data: dict[str, object]) -> None:
        at, now = turns[-1].at, self._notebook.clock.now()
        self._state.add(Part(self._track.id, self._day(at).isoformat(), turns[0].at, at, now, data))

    def _day(self, moment: datetime) -> date:
        return self._notebook.local(moment).date()


def _is_owners(finding: Finding, turns: list[Turn]) -> bool:
    """Return whether the owner said it. The model's word is not enough where a quotation has more of it."""
    parts = [split_quoted(turn.text) for turn in turns if turn.role == "owner"]
    if finding.by != "owner" or not parts:
        return False
    words = set(note_words(finding.text))
    own, quoted = (words.intersection(dedupe.tokens("\n".join(side))) for side in zip(*parts, strict=True))
    return len(quoted - own) <= max(len(own - quoted), 1 if own else 0, len(own) // 2)


_HAND_OVER_LENGTH = 800
_LABELS = 100


def _write_hand_over(notebook: Notebook, conversation: Conversation, track: Track) -> None:
    """Queue the track's six-point hand-over, from which a new conversation carries on, and reset it."""
    say, so_far = notebook.say, track.data
    at = datetime.fromtimestamp(so_far["at"], notebook.settings.zone)
    heading = say("hand_over.heading", at=at) + (say("words.by_rule") if so_far["by_rule"] else "")
    source = say(
        "hand_over.source",
        agent=sanitize_line(conversation.agent_id, 64),
        channel=sanitize_line(conversation.channel, 30) or "-",
        kind=so_far["kind"],
        session=sanitize_line(conversation.session_id, 80),
    )
    lines = [f"## {heading}", "", source, ""]
    for name, text in _shorten_points({name: so_far["points"].get(name, "") for name in POINTS}).items():
        lines.append(f"- {say(f'hand_over.{name}')}{say('words.colon')}{text or say('words.none')}")
    folder, day = notebook.settings.hand_over_dir, at.date().isoformat()
    file = folder / f"{day}.md" if folder and folder != notebook.place.notes else notebook.note_of(at)
    with notebook.state.transaction():
        notebook.queue_write(track.id, at, file, day, "", "\n".join(lines))
        track.data = {}
        notebook.state.save_track(track)


def _shorten_points(points: dict[str, str]) -> dict[str, str]:
    """Shorten the longest points until all fit."""
    longest = _HAND_OVER_LENGTH
    while sum(min(len(text), longest) for text in points.values()) > _HAND_OVER_LENGTH - _LABELS:
        longest -= 10
    return {name: shorten(text, longest) for name, text in points.items()}
