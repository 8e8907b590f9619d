"""Long-term memory: which facts stand in `MEMORY.md`, and which go to the archive. Nothing is deleted."""

from datetime import timedelta

from clawbond import files, resources
from clawbond.errors import DamagedFile
from clawbond.memory import block, daily_note, dedupe
from clawbond.memory.notebook import Notebook
from clawbond.memory.state import Fact
from clawbond.openclaw.config import dig

EPISODES_LAST = timedelta(days=30)
_MOST_OF_A_CLASS = 50
_OPENCLAW_READS = 20_000
_SMALLEST_BLOCK = 400
_SECTIONS = {"preference": "preference", "decision": "decision", "progress": "project", "todo": "project"}
_ORDER = ("preference", "decision", "project", "other")


def supersede(notebook: Notebook, fact: Fact, named: Fact | None) -> None:
    """Of a new fact and one that it contradicts, the older goes to the archive."""
    if fact.state != "noted":
        return
    words = notebook.words(fact.text)
    for other in notebook.state.facts("noted", "kept"):
        opposed = (named and other.id == named.id) or dedupe.contradicts(words, notebook.words(other.text))
        if opposed and other.id != fact.id and fact.state == "noted":
            if other.at > fact.at:
                _archive(notebook, fact, replaced_by=other)
                continue
            if other.state == "kept":
                # MEMORY.md must not go on saying the wrong thing until Sunday.
                notebook.state.remember("refine_now", True)
            _archive(notebook, other, replaced_by=fact)


def refine(notebook: Notebook, *, promote: bool) -> bool:
    """Consolidate, and with `promote` take in the new facts. Returns whether `MEMORY.md` changed."""
    state = notebook.state
    lines, outside = block.split(files.read_text(block.path_of(notebook.place)) or "")
    room = min(notebook.settings.block_characters, _limit(notebook) - outside)
    if room < _SMALLEST_BLOCK:
        notebook.warnings.append(
            f"MEMORY.md has no room for our block: OpenClaw reads {_limit(notebook):,} characters of it, "
            f"and the rest takes {outside:,}. It was left alone; shorten it."
        )
        return False
    with state.transaction():
        state.remember("refine_now", True)  # Until the file is written too.
        owners = _owners_lines(notebook, lines)
        _follow_block(notebook, lines)
        for fact in state.facts("noted") if promote else []:
            state.change_fact(fact, state="kept")
        _follow_notes(notebook)
        _merge_and_age(notebook)
        _fit(notebook, owners, room)
    notebook.flush()

    kept = state.facts("kept")
    changed = block.write(
        notebook.place,
        lambda block_now: (
            _compose(notebook, kept, _owners_lines(notebook, block_now))
            if kept or block_now is not None
            else None
        ),
    )
    with state.transaction():
        for fact in kept:
            if fact.shown != (line := _line(notebook, fact)):
                state.change_fact(fact, shown=line)
    return changed


def undo(notebook: Notebook) -> None:
    """What comes back is long-term again; what goes stays in its daily note, and is not promoted anew."""
    lines = set(block.undo(notebook.place))
    with notebook.state.transaction():
        for fact in notebook.state.facts("kept", "archived", "superseded", "removed"):
            if (fact.shown in lines and bool(fact.shown)) != (fact.state == "kept"):
                notebook.state.change_fact(fact, state="removed" if fact.state == "kept" else "kept")


def _limit(notebook: Notebook) -> int:
    limit = dig(notebook.place.openclaw.config, "agents", "defaults", "bootstrapMaxChars")
    return limit if isinstance(limit, int) else _OPENCLAW_READS


def _follow_block(notebook: Notebook, lines: list[str] | None) -> None:
    """A line that the owner took out stays out. A block that is gone altogether was overwritten."""
    for fact in notebook.state.facts("kept") if lines is not None else []:
        if fact.shown and not {fact.shown, _line(notebook, fact)} & set(lines or []):
            # An earlier block may also have been put back by a program that had read it long before.
            if any(
                block.split(files.read_text(copy) or "")[0] == lines for copy in block.copies(notebook.place)
            ):
                _archive(notebook, fact)
            else:
                notebook.state.change_fact(fact, state="removed")


def _follow_notes(notebook: Notebook) -> None:
    """The daily note is the truth: a fact follows its line there when the owner edits or deletes it."""
    ours = {notebook.entry(fact).line[7:] for fact in notebook.state.facts()}
    notes: dict[str, list[str]] = {}
    for fact in notebook.state.facts("kept"):
        if fact.note not in notes:
            try:
                notes[fact.note] = (files.read_text(notebook.place.workspace / fact.note) or "").split("\n")
            except DamagedFile as error:
                notes[fact.note] = []
                notebook.warnings.append(str(error))
        entries = [entry for line in notes[fact.note] if (entry := daily_note.LINE.fullmatch(line))]
        # A note with none of our lines was moved or overwritten, which is not the owner's edit.
        if not entries or any(entry["text"] == fact.text for entry in entries):
            continue
        tags = fact.kind, fact.source, fact.class_
        edited = [e for e in entries if e.group("kind", "source", "class_") == tags and e[0][7:] not in ours]
        nearest = max(
            edited,
            key=lambda e: dedupe.overlap(notebook.words(fact.text), notebook.words(e["text"])),
            default=None,
        )
        if nearest:
            ours.add(nearest[0][7:])
            notebook.state.change_fact(fact, text=nearest["text"].replace("<!--", "‹!--"))
        else:
            notebook.state.change_fact(fact, state="removed")


def _merge_and_age(notebook: Notebook) -> None:
    kept, now = notebook.state.facts("kept"), notebook.clock.now()
    for fact in reversed(kept):
        words = notebook.words(fact.text)
        others = (other for other in kept if other is not fact and other.state == "kept")
        aged = fact.kind == "episodic" and not fact.is_standing and now - fact.at > EPISODES_LAST
        if aged or any(dedupe.repeats(words, notebook.words(other.text)) for other in others):
            _archive(notebook, fact)
    for class_ in daily_note.CLASSES:
        for fact in _by_worth([fact for fact in kept if fact.state == "kept" and fact.class_ == class_])[
            _MOST_OF_A_CLASS:
        ]:
            _archive(notebook, fact)


def _fit(notebook: Notebook, owners: list[str], room: int) -> None:
    crowded = room < notebook.settings.block_characters
    headings = sum(len(notebook.say(f"long_term.{name}")) + 8 for name in _ORDER)
    # Two characters a line leave room for CRLF, and forty for the index to grow.
    room -= (
        sum(len(line) + 2 for line in [block.BEGIN, *_compose(notebook, [], owners), block.END])
        + headings
        + 40
    )
    for fact in _by_worth(notebook.state.facts("kept")):
        if (size := len(_line(notebook, fact)) + 2) <= room:
            room -= size
        elif crowded and fact.is_standing:
            # The rest of the file may shrink again, so it waits for the next refinement.
            notebook.state.change_fact(fact, state="noted", shown="")
        else:
            _archive(notebook, fact)


def _by_worth(facts: list[Fact]) -> list[Fact]:
    """Newest first, with two standing facts for each of the others while both last."""
    standing, temporary = (
        [fact for fact in reversed(facts) if fact.is_standing == wanted] for wanted in (True, False)
    )
    ranks = {fact.id: place / 2 for place, fact in enumerate(standing)} | {
        fact.id: place + 0.75 for place, fact in enumerate(temporary)
    }
    return sorted(facts, key=lambda fact: ranks[fact.id])


def _archive(notebook: Notebook, fact: Fact, *, replaced_by: Fact | None = None) -> None:
    month = f"{notebook.local(fact.at):%Y-%m}"
    remark = notebook.say("long_term.superseded") if replaced_by else ""
    file, title = (
        notebook.place.notes / "archive" / f"{month}.md",
        notebook.say("long_term.archive_title", month=month),
    )
    notebook.write(fact.track, fact.at, file, title, "", _line(notebook, fact, up="../../", remark=remark))
    notebook.state.change_fact(
        fact, state="superseded" if replaced_by else "archived", replaced_by=replaced_by and replaced_by.id
    )


def _line(notebook: Notebook, fact: Fact, *, up: str = "", remark: str = "") -> str:
    link = f"[{notebook.say('words.note')}]({up}{fact.note})"
    return f"- {notebook.local(fact.at).date()} [{fact.kind}] [{fact.source}] {fact.text}{remark} ({link})"


def _compose(notebook: Notebook, facts: list[Fact], owners: list[str]) -> list[str]:
    say = notebook.say
    lines = [f"## {say('long_term.title')}", *([""] if owners else []), *owners]
    for section in _ORDER:
        if chosen := [fact for fact in facts if _SECTIONS.get(fact.topic, "other") == section]:
            lines += ["", f"### {say(f'long_term.{section}')}", *(_line(notebook, fact) for fact in chosen)]
    return [*lines, "", _index(notebook)]


def _index(notebook: Notebook) -> str:
    notes, say = notebook.place.notes, notebook.say
    daily = notebook.note_of(notebook.clock.now()).parent
    folders = {"daily": daily, **{name: notes / name for name in ("digests", "weekly", "archive")}}
    found = {name: sorted(folder.glob("[0-9]*.md")) for name, folder in folders.items()}
    links = [
        f"[{say(f'long_term.{name}', count=len(paths))}]({notebook.relative(paths[-1])})"
        for name, paths in found.items()
        if paths
    ]
    return say("long_term.index", links=say.join(links))


def _owners_lines(notebook: Notebook, lines: list[str] | None) -> list[str]:
    """What the owner added to the block, or reworded in it."""
    ours = {line for fact in notebook.state.facts() for line in (fact.shown, _line(notebook, fact))}
    phrases = [resources.table(f"memory/phrases.{language}.toml")["long_term"] for language in ("zh", "en")]
    headings = {each[name] for each in phrases for name in ("title", *_ORDER)}
    index = tuple(each["index"].split("{")[0] for each in phrases)
    return [
        line
        for line in lines or []
        if line.strip()
        and line not in ours
        and line.lstrip("# ") not in headings
        and not line.startswith(index)
    ]
