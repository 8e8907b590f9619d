"""Saving a conversation's new part: its memories, a running note, and the hand-over when it goes idle.

Each stretch is committed together with the watermark after it, so a kill loses and doubles nothing.
"""

import re
from collections.abc import Callable, Sequence
from datetime import datetime

from clawbond.memory import dedupe, forgetting, long_term
from clawbond.memory.capture.chunks import chunks
from clawbond.memory.capture.extraction import POINTS, Extract
from clawbond.memory.capture.planning import Span, begins_sitting
from clawbond.memory.daily_note import Entry
from clawbond.memory.masking import Masker
from clawbond.memory.notebook import Notebook
from clawbond.memory.state import Fact, Gap, Part, Track
from clawbond.openclaw.transcripts import Conversation, Turn
from clawbond.text import one_line, own_words, sanitize_line, shorten

ExtractChunk = Callable[[Sequence[Turn], str, Sequence[str], dict[str, str]], Extract]
"""Takes the turns, the conversation's kind, the known facts and the hand-over so far."""
_KNOWN_SHOWN = 12
_SOURCES = {"direct": "chat", "group": "group", "cron": "cron", "subagent": "subagent", "other": "hearsay"}


class Capture:
    def __init__(
        self,
        notebook: Notebook,
        conversation: Conversation,
        track: Track,
        extract: ExtractChunk,
        mask: Masker,
    ) -> None:
        self._notebook, self._state = notebook, notebook.state
        self._conversation, self._track, self._extract, self._mask = conversation, track, extract, mask
        self._agent = re.sub(r"[^\w.-]", "_", conversation.agent_id)
        self.facts = self.hand_overs = 0

    def save(self, span: Span) -> None:
        notebook, track = self._notebook, self._track
        for wish in span.wishes:
            forgetting.grant(notebook, track, wish)
        if span.too_old:
            with self._state.transaction():
                self._state.insert(
                    "gaps", vars(Gap(track.id, max(span.start, span.saved_before), span.too_old))
                )
                self._move_to(span, span.too_old)
        for chunk in chunks(notebook, self._conversation, track, span, self._mask):
            self._save_chunk(chunk, span)
            notebook.flush()
        if not span.gap:
            track.version = self._conversation.version
            track.last_at, track.sitting_at, track.muted = span.last_at, span.sitting_at, span.muted
        with self._state.transaction():
            self._move_to(span, span.gap.last if span.gap else span.end)

    def hand_over(self) -> None:
        if self._track.data:
            write(self._notebook, self._conversation, self._track)
            self._notebook.flush()
            self.hand_overs += 1

    def _move_to(self, span: Span, position: int) -> None:
        if span.gap:
            self._state.update("gaps", "id", span.gap, {"position": position})
        else:
            self._track.position = position
        self._state.save_track(self._track)

    def _save_chunk(self, turns: list[Turn], span: Span) -> None:
        track, last, live = self._track, turns[-1], span.gap is None
        found, known = None, []
        if last.role != "reset":
            if live and self._day(track.data.get("at", last.at.timestamp())) != self._day(
                last.at.timestamp()
            ):
                self.hand_over()  # The window at the end of that day was missed.
            known = self._related(turns)
            so_far = track.data.get("points", {}) if live else {}
            found = self._extract(turns, self._kind(turns), [fact.text for fact in known], so_far)
        with self._state.transaction():
            if found:
                self._keep(found, turns, known, history=not live)
            else:
                self._mark_reset(last)
                track.data = {} if live else track.data  # The owner wanted a fresh start.
            for turn in turns if live else []:
                track.sitting_at = turn.at if begins_sitting(turn, track.last_at) else track.sitting_at
                track.last_at, track.muted = turn.at, False
            self._move_to(span, last.position)

    def _kind(self, turns: list[Turn]) -> str:
        """OpenClaw can route a group's messages into the main conversation, which is then a group's too."""
        mixed = self._track.kind == "direct" and any(turn.role == "stranger" for turn in turns)
        return "group" if mixed else self._track.kind

    def _related(self, turns: list[Turn]) -> list[Fact]:
        if self._kind(turns) != "direct":
            return []
        said = {word for turn in turns for word in dedupe.tokens(turn.text)}
        scored = [
            (dedupe.overlap(self._notebook.words(fact.text), said), fact)
            for fact in self._state.facts("noted", "kept")
        ]
        return [fact for score, fact in sorted(scored, key=lambda pair: -pair[0])[:_KNOWN_SHOWN] if score]

    def _keep(self, found: Extract, turns: list[Turn], known: list[Fact], *, history: bool) -> None:
        notebook, track, at = self._notebook, self._track, turns[-1].at
        mark = notebook.say("words.by_rule") if found.by_rule else ""
        kind = self._kind(turns)
        source, decisions = f"{_SOURCES[kind]}:{self._agent}", []
        for finding in found.findings:
            trusted = kind == "direct" and finding.by != "other"
            if not (text := self._clean(finding.text, turns, 400, trusted=trusted)):
                continue
            origin = source if trusted or kind != "direct" else f"hearsay:{self._agent}"
            fact = Fact(
                at,
                notebook.clock.now(),
                track.id,
                finding.kind,
                finding.class_,
                finding.topic,
                origin,
                text + mark,
            )
            fact.state = "noted" if trusted else "hearsay"
            replaced = known[finding.replaces] if finding.replaces is not None else None
            if notebook.keep(fact, correcting=replaced is not None):
                self.facts += 1
                long_term.supersede(notebook, fact, replaced)
            decisions += [text] if finding.topic == "decision" and origin == source else []

        title, summary = self._clean(found.title, turns, 60), self._clean(found.summary, turns, 400)
        if summary:
            running = notebook.say("words.colon").join(filter(None, [title, summary]))
            notebook.note(track.id, Entry(notebook.local(at), "episodic", source, running + mark))
        if summary or decisions:
            tags = [tag for each in found.tags if (tag := self._clean(each, turns, 20).lstrip("#"))]
            told = {
                "title": title,
                "tags": tags,
                "summary": summary and summary + mark,
                "decisions": decisions,
                "source": source,
            }
            self._state.insert(
                "parts",
                vars(Part(track.id, self._day(at.timestamp()), turns[0].at, at, notebook.clock.now(), told)),
            )
        points = {name: self._clean(text, turns, LONGEST) for name, text in found.hand_over.items()}
        if any(points.values()) and track.kind in ("direct", "group") and not history:
            shared = "group" if "group" in (kind, track.data.get("kind")) else kind
            by_rule = found.by_rule or bool(track.data.get("by_rule"))
            track.data = {"points": points, "at": at.timestamp(), "by_rule": by_rule, "kind": shared}

    def _clean(self, text: str, turns: list[Turn], limit: int, *, trusted: bool | None = None) -> str:
        """One line with no secret, nothing forgotten, no marker of ours, and no stranger's own words."""
        text = self._mask(text)
        if self._notebook.tombstones.found_in(text, turns[-1].at):
            return ""
        if self._kind(turns) == "direct" if trusted is None else trusted:
            return one_line(re.sub(r"<(?=!--|/?clawbond)", "‹", text), limit)
        return own_words(text, *(turn.text for turn in turns), limit=limit)

    def _mark_reset(self, turn: Turn) -> None:
        day = self._day(turn.at.timestamp())
        self._state.insert(
            "parts",
            vars(Part(self._track.id, day, turn.at, turn.at, self._notebook.clock.now(), {"reset": True})),
        )
        self._notebook.changed(self._notebook.local(turn.at).date())

    def _day(self, timestamp: float) -> str:
        return datetime.fromtimestamp(timestamp, self._notebook.settings.zone).date().isoformat()


LONGEST = 800
_LABELS = 100


def write(notebook: Notebook, conversation: Conversation, track: Track) -> None:
    """Commit the track's hand-over so far to its note, and begin a new one."""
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
    for name, text in _within_limit({name: so_far["points"].get(name, "") for name in POINTS}).items():
        lines.append(f"- {say(f'hand_over.{name}')}{say('words.colon')}{text or say('words.none')}")
    folder, day = notebook.settings.output_dir, at.date().isoformat()
    file = folder / f"{day}.md" if folder and folder != notebook.place.notes else notebook.note_of(at)
    with notebook.state.transaction():
        notebook.write(track.id, at, file, day, "", "\n".join(lines))
        track.data = {}
        notebook.state.save_track(track)


def _within_limit(points: dict[str, str]) -> dict[str, str]:
    """The longest points give way first."""
    longest = LONGEST
    while sum(min(len(text), longest) for text in points.values()) > LONGEST - _LABELS:
        longest -= 10
    return {name: shorten(text, longest) for name, text in points.items()}
