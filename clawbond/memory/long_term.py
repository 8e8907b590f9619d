"""Long-term memory: adding facts, and choosing which stand in `MEMORY.md` and which are archived."""

import operator
from functools import cache

from clawbond import files, resources
from clawbond.errors import DamagedFile
from clawbond.memory import block, daily_note, dedupe
from clawbond.memory.dedupe import note_words
from clawbond.memory.legacy_skills.files import warn
from clawbond.memory.notebook import Notebook
from clawbond.memory.place import Place
from clawbond.memory.state import EPISODES_LAST, REFINE_NOW, Fact
from clawbond.openclaw.config import dig

_MAX_PER_CLASS = 50
_OPENCLAW_READS, _LIMIT = 20_000, "bootstrapMaxChars"
_SMALLEST_BLOCK = 400
_SECTIONS = {"preference": "preference", "decision": "decision", "progress": "project", "todo": "project"}
_ORDER = ("preference", "decision", "project", "other")


def add_fact(notebook: Notebook, fact: Fact, replaces: Fact | None = None) -> bool:
    """Note the fact and return True, unless it is known. Call it in a transaction, then `flush`.

    A correction, or what the owner adds by hand, counts as known only in the very same words.
    """
    state, words = notebook.state, note_words(fact.text)
    # Hearsay must not stand in the way of the owner's own word, nor an entry that was replaced.
    ignored = ("superseded",) if fact.state == "hearsay" else ("superseded", "hearsay")
    opposed = [
        other
        for other in state.facts("noted", "kept")
        if (replaces and other.id == replaces.id) or dedupe.contradicts(words, note_words(other.text))
    ]
    if fact.source == "owner":
        texts = state.fact_texts(but=(*ignored, "archived", "removed"))
    else:
        # A legacy skill's line with the same words is from before the entry that this one overturns.
        texts = state.fact_texts(but=ignored) + ([] if replaces or opposed else notebook.legacy_lines)
    is_same = operator.eq if replaces or fact.source == "owner" else dedupe.repeats
    if not words or any(is_same(words, note_words(text)) for text in texts):
        return False
    fact.note = notebook.place.relative(notebook.note_of(fact.at))
    state.add(fact)
    notebook.queue_entry(fact.track, notebook.entry(fact))
    for other in opposed:
        if fact.state == "noted":
            _supersede(notebook, *sorted([other, fact], key=lambda each: each.at))
    return True


def _supersede(notebook: Notebook, older: Fact, newer: Fact) -> None:
    if older.state == "kept":
        notebook.state.meta.set(REFINE_NOW, True)  # MEMORY.md must not say the wrong thing until Sunday.
    _archive(notebook, older, replaced_by=newer)


def refine(notebook: Notebook, *, promote: bool) -> bool:
    """Merge, age and trim the block; with `promote`, add new facts. Return whether the file changed."""
    state = notebook.state
    lines, outside = block.split(files.read_text(block.path_of(notebook.place)) or "")
    limit = _limit(notebook.place)
    room = min(notebook.settings.block_characters, limit - outside)
    if room < _SMALLEST_BLOCK:
        notebook.warnings.append(
            f"MEMORY.md has no room for our block: OpenClaw reads {limit:,} characters of it, "
            f"and the rest takes {outside:,}. It was left alone; shorten it."
        )
        return False
    with state.transaction():
        state.meta.set(REFINE_NOW, True)  # Until the file is written too.
        owners = _owners_lines(notebook, lines)
        _apply_block_edits(notebook, lines)
        for fact in state.facts("noted") if promote else []:
            state.change(fact, state="kept")
        _apply_note_edits(notebook)
        _merge_and_age(notebook)
        _trim_to_fit(notebook, owners, room)
    notebook.flush()

    kept = state.facts("kept")

    def compose(current: list[str] | None) -> list[str] | None:
        is_wanted = kept or current is not None
        return _compose(notebook, kept, _owners_lines(notebook, current)) if is_wanted else None

    changed = block.write(notebook.place, compose)
    with state.transaction():
        for fact in kept:
            if fact.shown != (line := _line(notebook, fact)):
                state.change(fact, shown=line)
    return changed


def undo(notebook: Notebook) -> None:
    """Undo the block's last change. A fact that leaves stays in its daily note, and is not promoted again."""
    lines = set(block.undo(notebook.place))
    with notebook.state.transaction():
        for fact in notebook.state.facts("kept", "archived", "superseded", "removed"):
            if (fact.shown in lines and bool(fact.shown)) != (fact.state == "kept"):
                notebook.state.change(fact, state="removed" if fact.state == "kept" else "kept")


def oversize(place: Place) -> tuple[str, str] | None:
    """Return the cause and the cure, if `MEMORY.md` is longer than OpenClaw loads."""
    path, limit = block.path_of(place), _limit(place)
    size = (
        len((files.read_text(path) or "").rstrip().encode("utf-16-le", "replace")) // 2
    )  # As JavaScript counts.
    if size <= limit:
        return None
    return (
        f"{path} has {size:,} characters. OpenClaw loads {limit:,} of them, and drops the middle.",
        f"Move older parts into notes under {place.notes}, where search finds them; or raise the limit: "
        f"openclaw config set {_limit_key(place)} {(size // 10_000 + 1) * 10_000}",
    )


def _limit_key(place: Place) -> str:
    """Name the setting that holds for this workspace: its agent's own, else the default."""
    openclaw = place.openclaw
    own = (name for name, entry in openclaw.agents.items() if isinstance(entry.get(_LIMIT), int))
    agent = next((name for name in own if openclaw.workspace(name) == place.workspace), None)
    return f"agents.entries.{agent}.{_LIMIT}" if agent else f"agents.defaults.{_LIMIT}"


def _limit(place: Place) -> int:
    agents = {"entries": place.openclaw.agents, "defaults": dig(place.openclaw.config, "agents", "defaults")}
    limit = dig(agents, *_limit_key(place).split(".")[1:])
    return limit if isinstance(limit, int) and limit > 0 else _OPENCLAW_READS


def _apply_block_edits(notebook: Notebook, lines: list[str] | None) -> None:
    """Drop the facts whose lines the owner removed. A missing block was overwritten, so it drops none."""
    for fact in notebook.state.facts("kept") if lines is not None else []:
        if fact.shown and not {fact.shown, _line(notebook, fact)} & set(lines or []):
            # An earlier block may also have been put back by a program that had read it long before.
            copies = block.copies(notebook.place)
            if any(block.split(files.read_text(copy) or "")[0] == lines for copy in copies):
                _archive(notebook, fact)
            else:
                notebook.state.change(fact, state="removed")


def _apply_note_edits(notebook: Notebook) -> None:
    """Update or drop each fact whose line the owner edited or deleted in its daily note."""
    ours = {notebook.entry(fact).line[7:] for fact in notebook.state.facts()}
    read = cache(daily_note.our_entries)
    for fact in notebook.state.facts("kept"):
        try:
            entries = read(notebook.place.workspace / fact.note)
        except DamagedFile as error:
            warn(notebook.warnings, str(error))
            continue
        # A note with none of our lines was moved or overwritten, which is not the owner's edit.
        if not entries or any(entry["text"] == fact.text for entry in entries):
            continue
        tags = fact.kind, fact.source, fact.class_
        edited = [e for e in entries if e.group("kind", "source", "class_") == tags and e[0][7:] not in ours]
        words = note_words(fact.text)
        if nearest := max(edited, key=lambda e: dedupe.overlap(words, note_words(e["text"])), default=None):
            ours.add(nearest[0][7:])
            notebook.state.change(fact, text=nearest["text"].replace("<!--", "‹!--"))
        else:
            notebook.state.change(fact, state="removed")


def _merge_and_age(notebook: Notebook) -> None:
    kept, now = notebook.state.facts("kept"), notebook.clock.now()
    for fact in reversed(kept):
        words = note_words(fact.text)
        others = (other for other in kept if other is not fact and other.state == "kept")
        aged = fact.kind == "episodic" and not fact.is_standing and now - fact.at > EPISODES_LAST
        if aged or any(dedupe.repeats(words, note_words(other.text)) for other in others):
            _archive(notebook, fact)
    for class_ in daily_note.CLASSES:
        of_class = [fact for fact in kept if fact.state == "kept" and fact.class_ == class_]
        for fact in _by_priority(of_class)[_MAX_PER_CLASS:]:
            _archive(notebook, fact)


def _trim_to_fit(notebook: Notebook, owners: list[str], room: int) -> None:
    crowded = room < notebook.settings.block_characters
    headings = sum(len(notebook.say(f"long_term.{name}")) + 8 for name in _ORDER)
    # Two characters a line leave room for CRLF, and forty for the index to grow.
    frame = [block.BEGIN, *_compose(notebook, [], owners), block.END]
    room -= sum(len(line) + 2 for line in frame) + headings + 40
    for fact in _by_priority(notebook.state.facts("kept")):
        if (size := len(_line(notebook, fact)) + 2) <= room:
            room -= size
        elif crowded and fact.is_standing:
            # The rest of the file may shrink again, so it waits for the next refinement.
            notebook.state.change(fact, state="noted", shown="")
        else:
            _archive(notebook, fact)


def _by_priority(facts: list[Fact]) -> list[Fact]:
    """Sort newest first, taking two preferences or decisions for each other fact."""
    standing = [fact for fact in reversed(facts) if fact.is_standing]
    temporary = [fact for fact in reversed(facts) if not fact.is_standing]
    ranks = {fact.id: place / 2 for place, fact in enumerate(standing)}
    ranks |= {fact.id: place + 0.75 for place, fact in enumerate(temporary)}
    return sorted(facts, key=lambda fact: ranks[fact.id])


def _archive(notebook: Notebook, fact: Fact, *, replaced_by: Fact | None = None) -> None:
    month = f"{notebook.local(fact.at):%Y-%m}"
    remark = notebook.say("long_term.superseded") if replaced_by else ""
    file = notebook.place.notes / "archive" / f"{month}.md"
    title = notebook.say("long_term.archive_title", month=month)
    notebook.queue_write(fact.track, fact.at, file, title, "", _line(notebook, fact, "../../", remark))
    state = "superseded" if replaced_by else "archived"
    notebook.state.change(fact, state=state, replaced_by=replaced_by and replaced_by.id)


def _line(notebook: Notebook, fact: Fact, up: str = "", remark: str = "") -> str:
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
        f"[{say(f'long_term.{name}', count=len(paths))}]({notebook.place.relative(paths[-1])})"
        for name, paths in found.items()
        if paths
    ]
    return say("long_term.index", links=say.join(links))


def _owners_lines(notebook: Notebook, lines: list[str] | None) -> list[str]:
    """Return the lines that the owner added to the block, or reworded in it."""
    ours = {line for fact in notebook.state.facts() for line in (fact.shown, _line(notebook, fact))}
    phrases = [resources.table(f"memory/phrases.{language}.toml")["long_term"] for language in ("zh", "en")]
    headings = {each[name] for each in phrases for name in ("title", *_ORDER)}
    index = tuple(each["index"].split("{")[0] for each in phrases)
    others = [line for line in lines or [] if line.strip() and line not in ours]
    return [line for line in others if line.lstrip("# ") not in headings and not line.startswith(index)]
