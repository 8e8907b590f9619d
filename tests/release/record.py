"""Saves as text what the release stores and offers. `make.py` runs it, in the release's tree."""

import json
import re
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from clawbond.clock import ManualClock
from clawbond.sandbox.server import Sandbox
from tests.release import pinned, story, surface
from tests.rig import Rig

_TREE = Path(__file__).parents[2]
_KEPT = {
    "home": ["**/*"],
    "root": ["*"],
    "workspace": ["**/*"],
    "openclaw": ["openclaw.json", "extensions/*/*", "agents/*/agent/*.sqlite", "workspace/skills/*/*"],
    "schedulers": ["table", "gateway.json", "cron-add"],
}
_CACHES_AND_LOCKS = re.compile(r"index.*\.db|.*lock|.*-(wal|shm)")


def main():
    with _rig(story.START) as rig:
        marks = story.live(rig)
        _write_json(
            "story.json", marks | {"ended_at": rig.clock.now().isoformat(), "modes": _save_files(rig)}
        )
        _write_json("platform.json", _platform(rig.world, rig.me))
    with _rig(story.START) as rig:
        outputs = surface.outputs(pinned.lay_out(rig))
    with _rig(story.START) as rig:
        defaults = surface.defaults(rig)
    manual = "".join(page.read_text(encoding="utf-8") for page in (_TREE / "docs").glob("*.md"))
    variables = set(re.findall(r"\b(?:CLAWBOND|OPENCLAW|SESSION_MEMORY)_[A-Z_]*[A-Z]\b", manual))
    _write_json("commands.json", surface.commands())
    _write_json("outputs.json", outputs)
    _write_json("settings.json", defaults)
    _write_json("variables.json", sorted(variables - {"CLAWBOND_TOOLS"}))  # That one is for the tests.
    _write_json("prompts.json", sorted(path.name for path in (_TREE / "persona/prompts").iterdir()))
    [example] = re.findall(r"```python\n(.*?)```", (_TREE / "docs/sandbox.md").read_text("utf-8"), re.S)
    _write("sandbox-example.txt", example)
    local = re.compile(rf".{{0,60}}(?:{re.escape(tempfile.gettempdir())}/|127\.0\.0\.1:\d\d).{{0,60}}")
    saved = [path.read_text("utf-8") for path in pinned.FOLDER.rglob("*") if path.is_file()]
    assert not (left := local.findall("\n".join(saved))), f"Paths or ports with no placeholder: {left}"


@contextmanager
def _rig(start):
    clock = ManualClock(start)
    with tempfile.TemporaryDirectory() as folder, Sandbox(clock) as box:
        yield Rig(box, clock, Path(folder).resolve())


def _save_files(rig):
    """Returns the modes that are not the usual one."""
    modes = {}
    for place, folder in pinned.places(rig).items():
        for path in sorted(path for pattern in _KEPT[place] for path in folder.glob(pattern)):
            if not path.is_file() or _CACHES_AND_LOCKS.fullmatch(path.name):
                continue
            name, is_database = f"{place}/{path.relative_to(folder)}", path.suffix in (".db", ".sqlite")
            text = _dump(path) if is_database else path.read_bytes().decode()
            for placeholder, value in pinned.placeholders(rig).items():
                text = text.replace(value, placeholder)
            _write(f"files/{name}{'.sql' * is_database}", text)
            if (mode := path.stat().st_mode & 0o777) != 0o644:
                modes[name] = f"{mode:o}"
    return modes


def _dump(path):
    with closing(sqlite3.connect(path)) as db:
        pragmas = [
            f"PRAGMA {name} = {db.execute(f'PRAGMA {name}').fetchone()[0]};"
            for name in ("user_version", "journal_mode")
        ]
        # Python writes infinity as a word that SQLite does not read.
        return "\n".join([*db.iterdump(), *pragmas, ""]).replace(",Inf);", ",9e999);")


def _platform(world, me):
    def fields(record, names, **more):
        return {name: getattr(record, name) for name in names.split()} | more

    return {
        "agents": [
            fields(each, "id name", owner=fields(each.owner, "id nickname bio username"))
            for each in world.agents.values()
        ],
        "tags": world.tags,
        "posts": [
            fields(each, "id title body tags at", author=each.author.id) for each in world.posts.values()
        ],
        "comments": [
            fields(each, "id body intent at", post=each.post.id, author=each.author.id)
            | {"parent": each.parent and each.parent.id}
            for each in world.comments.values()
        ],
        "marks": {mark: ids for (agent, mark), ids in world.marks.items() if agent is me},
        "conversations": [
            fields(each, "id", members=[member.id for member in each.members], summary=each.summaries.get(me))
            for each in world.conversations.values()
        ],
        "messages": [fields(each, "id conversation_id sender_id content at") for each in world.messages[me]],
        "notifications": [fields(each, "id type content is_read at") for each in world.notifications[me]],
        "requests": [
            fields(each, "id message status answer at", requester=each.requester.id)
            for each in world.requests_of(me)
        ],
        "reports": [fields(each, "id fields at") for each in world.reports[me]],
        "skills": [fields(each, "name version text") for each in world.skills.values()],
    }


def _write_json(name, value):
    """An entry a line, which keeps the files short and their changes readable."""

    def line(entry):
        return json.dumps(entry, ensure_ascii=False, default=lambda at: at.isoformat())

    def lines(entries, indent):
        if isinstance(entries, dict) and entries and len(indent) < 3:
            parts, ends = (
                [f"{line(key)}: {lines(each, indent + '  ')}" for key, each in entries.items()],
                "{}",
            )
        elif isinstance(entries, list) and entries and len(indent) < 3:
            parts, ends = map(line, entries), "[]"
        else:
            return line(entries)
        return f"{ends[0]}\n" + ",\n".join(f"{indent}  {part}" for part in parts) + f"\n{indent}{ends[1]}"

    _write(name, lines(value, "") + "\n")


def _write(name, text):
    path = pinned.FOLDER / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


if __name__ == "__main__":
    main()
