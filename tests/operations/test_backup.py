"""`backup` on one machine, and `restore` on another."""

import gzip
import hashlib
import io
import json
import os
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock

from clawbond.operations import backup
from clawbond.operations.archive import MANIFEST
from tests.release.terminal import Terminal
from tests.rig import MODEL_KEY

posix = pytest.mark.skipif(os.name != "posix", reason="it needs links and modes")


class Move:
    """The rig's machine, a backup of it, and a second machine with other paths."""

    def __init__(self, rig, folder):
        self.rig, self.run = rig, Terminal(rig)
        self.file, self.there = folder / "小壳.tar.gz", folder / "new machine"
        self.there.mkdir()
        self.root, self.workspace = self.there / ".clawbond", self.there / "notes"
        self.home = self.root / "agents" / rig.home.name
        self.env = dict.fromkeys(("HOME", "USERPROFILE"), str(self.there))
        self.env |= {"CLAWBOND_STATE_ROOT": str(self.root), "OPENCLAW_WORKSPACE": str(self.workspace)}
        rig.env["PATH"] = str(folder / "no programs")
        rig.settings(language="en")

    def back_up(self, *options):
        return self.run("backup", self.file, *options)

    def restore(self, *options):
        return self.run("restore", self.file, *options, env=self.env)

    def refusal(self, *options):
        """Why restoring failed, which must have written nothing."""
        before = tree(self.there)
        done = self.run.attempt("restore", self.file, *options, env=self.env)
        assert (done.status, tree(self.there)) == (1, before)
        return done.out + done.err

    def arrive(self):
        """The rig goes on at the new machine."""
        self.rig.env |= self.env
        self.rig.root, self.rig.home, self.rig.workspace = self.root, self.home, self.workspace

    def contents(self):
        with tarfile.open(self.file) as tar:
            return {each.name: tar.extractfile(each).read() for each in tar}

    def repack(self, files=None, link=None, **changes):
        """Write the backup again with other files, and a manifest that agrees with them."""
        contents = self.contents() | (files or {})
        sums = {name: hashlib.sha256(data).hexdigest() for name, data in contents.items() if name != MANIFEST}
        manifest = json.loads(contents[MANIFEST]) | {"checksums": sums} | changes
        with tarfile.open(self.file, "w:gz") as tar:
            for name, data in (contents | {MANIFEST: json.dumps(manifest).encode()}).items():
                info = tarfile.TarInfo(name)
                info.size = len(data)
                if link and not data:
                    info.type, info.linkname = link, "../../../elsewhere"
                tar.addfile(info, io.BytesIO(data))


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


@pytest.fixture
def move(rig, tmp_path_factory):
    return Move(rig, tmp_path_factory.mktemp("outside"))


@pytest.fixture
def packed(move):
    write(move.rig.workspace / "MEMORY.md", "- 周五不开会\n")
    write(move.rig.workspace / "memory/2026-03-09.md", "- A note\n")
    move.back_up()
    return move


@pytest.mark.slow
def test_the_agent_and_its_memory_go_on_at_a_new_machine_and_repeat_nothing(move, rig, desk):
    rig.settings(workspace=str(rig.workspace), openclaw_state_dir=str(desk.state_dir), likes_per_day=7)
    rig.write("prompts/thread.md", "Never name a price.")
    write(rig.root / "model-key", MODEL_KEY)
    (rig.root / "model-key").chmod(0o600)
    move.run("card", "add", "住在杭州")
    rig.will("posts", "comment")
    rig.post()
    rig.dm()
    desk.talk(desk.chat(), "decision: Scans are kept as TIFF")
    rig.beats(3)
    move.run("memory", "search", "TIFF")
    rig.write("schedule.json", "{}")
    notes, sent, asked = rig.notes, (len(rig.comments), len(rig.dms)), len(rig.asked("memory"))
    assert (sent, asked, "TIFF" in notes) == ((1, 1), 1, True)

    assert "not encrypted" in move.back_up()
    names = {Path(name).name for name in move.contents()}
    assert names >= {"credentials.json", "journal.db", "card.md", "thread.md", "state.db", "model-key"}
    assert [name for name in names if "lock" in name or name.startswith(("index", "schedule"))] == []

    shutil.copytree(desk.state_dir, move.there / ".openclaw")
    said = move.restore()
    assert ("clawbond schedule remove" in said, "clawbond schedule install" in said) == (True, True)
    old = rig.files()
    move.arrive()
    rig.beats(2)
    move.run("memory", "sync", "--all")
    assert (rig.notes, (len(rig.comments), len(rig.dms)), len(rig.asked("memory"))) == (notes, sent, asked)
    assert move.run.json("card")["facts"] == ["住在杭州"]
    assert rig.read("user-settings.json")["likes_per_day"] == 7
    assert "TIFF" in move.run("memory", "search", "scans")

    rig.dm("归档放在哪里？")
    rig.beat()
    assert (len(rig.dms), rig.notes != notes) == (2, True)
    assert {path: path.read_bytes() for path in old} == old
    if os.name == "posix":
        private = [move.file, move.root / "model-key", *move.home.glob("[cj]*.[jdm]*")]
        assert {path.stat().st_mode & 0o777 for path in private if path.suffix != ".used"} == {0o600}


@pytest.mark.slow
def test_what_the_old_machine_did_after_the_backup_is_not_done_again(move, rig, desk):
    def sent():
        return len(rig.comments), len(rig.dms), len(rig.summaries), len(rig.told)

    rig.will("posts", "comment")
    chat = desk.talk(desk.chat(), "decision: Scans are kept as TIFF")
    rig.beats(2)
    move.back_up()

    rig.clock.advance(days=1, hours=2)
    rig.post()
    rig.dm()
    rig.world.add_comment(rig.own_post(), rig.peer, "用什么镜头？")
    desk.talk(chat, "decision: Prints are made on Sundays")
    rig.beats(3)
    before = sent()
    assert before[:3] == (2, 1, 1)

    shutil.copytree(desk.state_dir, move.there / ".openclaw")
    move.restore()
    move.arrive()
    rig.beats(3)
    assert sent() == before
    days = "".join(path.read_text("utf-8") for path in sorted(move.workspace.glob("memory/*.md")))
    entries = [line for line in days.splitlines() if "[chat:" in line]
    assert [sum(word in line for line in entries) for word in ("TIFF", "Sundays")] == [1, 1]


@pytest.mark.slow
def test_a_backup_from_the_middle_of_a_beat_has_what_is_only_in_the_log(move, rig):
    def answer_after_a_backup(asked):
        assert (rig.home / "journal.db-wal").stat().st_size
        done.append(rig.run("backup", str(move.file)))
        return {"why": "a", "value": "b", "next_step": "c", "action": "reply", "text": "按主题。"}

    done, rig.answers["thread"] = [], answer_after_a_backup
    rig.dm()
    rig.beat()
    assert [each.returncode for each in done] == [0]
    move.restore()
    move.arrive()
    assert rig.query("PRAGMA integrity_check") == [("ok",)]
    assert "整理笔记" in str(rig.query("SELECT * FROM inbox"))
    rig.will("thread", "reply")
    rig.beats(2)
    assert [each.content for each in rig.dms] == ["按主题。"]


@pytest.mark.slow
def test_no_backup_is_made_halfway_through_a_save_of_memory(move, desk, monkeypatch):
    monkeypatch.setattr(backup, "_LONGEST_WAIT", 0)
    with FileLock(desk.place.own / "lock"):
        assert "Another memory run" in move.run.attempt("backup", move.file).err
    assert list(move.file.parent.iterdir()) == [move.there]


def test_a_file_is_replaced_only_when_asked_and_never_by_a_damaged_journal(move, rig):
    write(move.file, "mine")
    assert "--overwrite" in move.run.attempt("backup", move.file).err
    rig.write("journal.db", "not a database " * 100)
    assert "is damaged" in move.run.attempt("backup", move.file, "--overwrite").err
    assert move.file.read_text() == "mine"
    (rig.home / "journal.db").unlink()
    move.back_up("--overwrite")
    assert "agent/credentials.json" in move.contents()
    assert os.name != "posix" or move.file.stat().st_mode & 0o777 == 0o600


@posix
def test_linked_notes_and_names_in_gbk_are_kept(move, rig):
    write(rig.workspace / "vault/ideas.md", "- An idea\n")
    (rig.workspace / "memory").mkdir()
    (rig.workspace / "memory/vault").symlink_to("../vault")
    (rig.workspace / "vault/again").symlink_to("../memory")
    (rig.workspace / "memory/gone.md").symlink_to("nowhere")
    names = ["vault/ideas.md"]
    if os.uname().sysname == "Linux":
        names.append(os.fsdecode("笔记要点.md".encode("gbk")))
        write(rig.workspace / "memory" / names[1], "- 一条\n")
    move.back_up()
    move.restore()
    assert set(move.workspace.rglob("*.md")) == {move.workspace / "memory" / name for name in names}


def test_what_differs_is_replaced_only_when_asked_and_then_kept(packed):
    write(packed.workspace / "MEMORY.md", "- Mine\n")
    write(packed.workspace / "memory/2026-03-11.md", "- Later\n")
    assert str(packed.workspace / "MEMORY.md") in packed.refusal()
    packed.restore("--no-memory")
    assert (packed.workspace / "MEMORY.md").read_text() == "- Mine\n"

    packed.restore("--overwrite")
    [kept] = packed.root.glob("replaced-*/workspace/MEMORY.md")
    assert kept.read_text() == "- Mine\n"
    assert "周五不开会" in (packed.workspace / "MEMORY.md").read_text("utf-8")
    assert (packed.workspace / "memory/2026-03-11.md").read_text() == "- Later\n"
    assert "replaced" not in packed.restore()


def test_the_log_of_a_replaced_journal_is_not_applied_to_the_restored_one(move, rig):
    rig.beat()
    move.back_up()
    with closing(sqlite3.connect(rig.home / "journal.db")) as db:
        db.execute("CREATE TABLE later (n)")
        log = (rig.home / "journal.db-wal").read_bytes()
    (rig.home / "journal.db-wal").write_bytes(log)
    move.run("restore", move.file, "--overwrite")
    assert rig.query("SELECT name FROM sqlite_master WHERE name = 'later'") == []


def test_a_named_workspace_is_remembered_and_this_machines_agent_and_key_stay(packed, rig):
    packed.repack({"model-key": b"theirs"})
    write(packed.root / "model-key", "mine")
    write(packed.root / "agents/other-1/credentials.json", '{"agent_id": "1"}')
    said = packed.restore("--workspace", packed.there / "else")
    assert (packed.root / "model-key").read_text() == "mine"
    assert json.loads((packed.root / "active-agent.json").read_bytes()) == {"agent_key": "other-1"}
    assert f"--agent '{rig.home.name}'" in said
    assert json.loads((packed.home / "user-settings.json").read_bytes())["workspace"] == str(
        packed.there / "else"
    )
    assert (packed.there / "else/MEMORY.md").exists()


def test_with_no_openclaw_here_the_notes_go_into_the_agents_home(packed):
    packed.env["OPENCLAW_WORKSPACE"] = None
    assert "no OpenClaw here yet" in packed.restore()
    assert (packed.home / "workspace/MEMORY.md").exists()


def test_memory_with_no_agent_moves_too(packed, rig):
    shutil.rmtree(rig.root)
    packed.back_up("--overwrite")
    assert "schedule install" not in packed.restore()
    assert (packed.workspace / "memory/2026-03-09.md").read_text() == "- A note\n"


def test_a_damaged_or_cut_archive_is_refused(packed):
    whole = packed.file.read_bytes()
    cuts = [whole[:size] for size in (0, 5, len(whole) // 2, len(whole) - 1)]
    flips = [
        whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in (len(whole) // 2, len(whole) - 6)
    ]
    edited = gzip.compress(gzip.decompress(whole).replace(b"A note", b"B note"))
    for data in (*cuts, *flips, edited, b"PK\x03\x04", gzip.compress(bytes(2000))):
        packed.file.write_bytes(data)
        assert "damaged, cut short" in packed.refusal()


def test_a_newer_archive_or_database_is_refused(packed):
    packed.repack({"agent/journal.db": bytes(60) + (99).to_bytes(4) + bytes(36)})
    assert "journal.db was made by a newer clawbond" in packed.refusal()
    packed.repack(format=2, agent={"of another shape": 1})
    assert "tar.gz was made by a newer clawbond" in packed.refusal()


def test_a_path_or_link_that_leads_outside_is_refused(packed):
    whole = packed.file.read_bytes()
    paths = ["agent/../../../x", str(packed.there / "x"), "agent/..\\..\\x", "C:x", "workspace/AGENTS.md"]
    paths += ["agent/schedule.json", "agent/credentials.json/x"]
    changes = [{"files": {path: b"x"}} for path in paths]
    changes += [
        {"files": {"agent/reports": b""}, "link": kind} for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE)
    ]
    for change in [*changes, {"agent": "../.."}, {"agent": "a/b"}]:
        packed.file.write_bytes(whole)
        packed.repack(**change)
        assert "Use another backup" in packed.refusal("--overwrite"), change


@posix
def test_nothing_is_written_through_a_link_that_is_here(packed):
    (packed.there / "elsewhere").mkdir()
    packed.workspace.mkdir()
    (packed.workspace / "memory").symlink_to("../elsewhere")
    assert "A link leads" in packed.refusal("--overwrite")
