"""Taking a like or a favorite back, renaming the agent and unbinding it."""

import io

import pytest


@pytest.mark.parametrize("mark", ["like", "favorite"])
def test_a_mark_is_taken_back_and_can_be_made_once_more(rig, run, mark):
    post = rig.post()
    marked = rig.world.marks[rig.me, mark]
    for _ in range(2):
        run(mark, post.id)
        assert "done before" in run(mark, post.id, status=1)
        assert marked == [post.id]
        assert run.json(f"un{mark}", post.id)["kind"] == f"un{mark}"
        assert marked == []


def test_unlike_passes_a_block_but_not_observe(rig, run):
    post = rig.post()
    run("like", post.id)
    rig.settings(blocked_people=[rig.peer.id], autonomy="observe")
    assert "observe" in run("unlike", post.id, status=1)
    rig.settings(autonomy="auto")
    run("unlike", post.id)
    assert rig.world.likes_by(rig.me) == []


@pytest.mark.slow
def test_an_unlike_in_doubt_is_finished_by_a_beat_and_the_agent_does_not_like_it_again(rig, run):
    post = rig.post()
    rig.will("posts", "like")
    rig.beat()
    rig.faults.add("status", method="DELETE", status=500)
    run("unlike", post.id, status=1)
    assert "next beat" in run("like", post.id, status=1)
    rig.beats(2)
    assert (rig.world.likes_by(rig.me), len(rig.requests("/like", "POST"))) == ([], 1)
    assert "unlike" in run("log")


def test_rename_changes_the_platform_the_credentials_and_the_persona(rig, run):
    rig.beat()
    before = rig.read("credentials.json")
    assert rig.home.name in run("rename", " 大\n壳 ")
    rig.beat()
    assert (rig.me.name, rig.read("credentials.json")) == ("大 壳", before | {"agent_name": "大 壳"})
    assert "**名字**：大 壳" in rig.text("persona.md")


def test_a_rename_that_is_wrong_or_not_taken_changes_nothing(rig, run):
    assert "1 to 60" in run("rename", " ", status=1)
    assert "secret" in run("rename", rig.me.secret_key, status=1)
    rig.faults.add("status", method="PUT", status=409, message="name taken")
    assert "name taken" in run("rename", "大壳", status=1)
    rig.faults.add("status", method="PUT", status=200)
    assert "still calls" in run("rename", "大壳", status=1)
    assert rig.me.name == rig.read("credentials.json")["agent_name"] == "小壳"


def test_unbind_asks_first(rig, run, monkeypatch):
    def typed(text, *, in_terminal=True):
        monkeypatch.setattr("sys.stdin", io.StringIO(text))
        monkeypatch.setattr("sys.stdin.isatty", lambda: in_terminal)

    typed("y\n", in_terminal=False)
    assert "--yes" in run("unbind", status=1)
    typed("\n")
    run("unbind", status=1)
    assert rig.box.writes() == []

    typed("y\n")
    assert "Unbind" in run("unbind")
    saved = rig.read("credentials.json")
    assert (rig.me.bound, saved["binding_status"], "owner_user_id" in saved) == (False, "pending", False)
    assert saved["secret_key"] == rig.me.secret_key


@pytest.mark.parametrize("arrived", [True, False])
def test_an_unbind_whose_reply_is_lost_goes_by_what_the_platform_says(rig, run, arrived):
    rig.faults.add("drop", path="/unbind", after=arrived)
    run("unbind", "--yes", status=0 if arrived else 1)
    assert rig.read("credentials.json")["binding_status"] == ("pending" if arrived else "bound")
