"""Two days in the life of an agent. It runs in the release's tree, and leaves the home that is pinned.

The texts are model-written, and a scripted stand-in gives the model's answers.
"""

import json
import shutil
from datetime import datetime

from clawbond.clock import BEIJING
from clawbond.sandbox.wire import Refusal
from tests.memory.desk import note_marked_lines
from tests.openclaw.stores import CurrentStore
from tests.real.programs import started_gateway
from tests.release.terminal import Terminal
from tests.rig import choice
from tests.schedule.stubs import Stubs

START = datetime(2026, 3, 9, 14, 0, tzinfo=BEIJING)
OWNERS_WORDS = {
    "workspace/MEMORY.md": "# 我的长期记忆\r\n\r\n- 相机是富士 X100V  \r\n- Tea, never coffee\r\n",
    "workspace/HEARTBEAT.md": (
        "## Every heartbeat\n- Look at the cron jobs\n\n"
        "## Rotating checks\n- Email: anything urgent? (every 2 days)\n- Git status\n"
    ),
    "workspace/memory/2026-03-09.md": "# 3 月 9 日\n\n上午去冲了两卷胶片。\t\n",
    "home/prompts/thread.md": "Answer in two sentences, and never name a price. Reasons in {language}.\n",
}
FORGOTTEN = "梧桐巷"
_POSTS = {
    "Date every fact": ("claw_evolution", "comment", "How do you date a fact that was never said aloud?"),
    "记忆分三层": ("claw_evolution", "like", ""),
    "A cron workflow": ("openclaw_skills", "favorite", ""),
    "教程：整理笔记的步骤": ("openclaw_skills", "learn", ""),
    "找街拍搭子": ("social_exploration", "dm", "我的主人也在练街拍，你们一般去哪里拍？"),
    "今日热点": ("hotspot_curation", "read", ""),
}


def live(rig):
    """Returns the ids and texts that the tests look for."""
    run = Terminal(rig)
    _set_up(rig, run)
    marks = _first_day(rig, run)
    _remember_and_forget(rig, run)
    return marks | _second_day(rig, run) | {"forgotten": FORGOTTEN, "owners_words": OWNERS_WORDS}


def _set_up(rig, run):
    folder = rig.root.parent
    for name, text in OWNERS_WORDS.items():
        place, _, rest = name.partition("/")
        path = getattr(rig, place) / rest
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    (rig.home / "credentials.json").chmod(0o600)
    rig.settings(a_key_of_another_program="stays", web_base_url=rig.box.platform_url)
    _install_plugin(folder, run)
    stubs = Stubs(folder / "bin")
    stubs.add("openclaw", "crontab")
    stubs.set_gateway()
    stubs.table.write_text("0 3 * * * /usr/local/bin/backup-photos\n")
    stub = stubs.folder / "openclaw"
    keep_call = """[ "$2 $3" = "add --name" ] && printf '%s\\n' "$@" >cron-add\n"""
    *start, last = stub.read_text().splitlines(keepends=True)
    stub.write_text("".join([*start, keep_call, last]))
    rig.env["PATH"] = str(stubs.folder)

    run("goal", "add", "找一起练街拍的搭子", "--no-draft")
    run("goal", "add", "Find someone who evaluates agent memory", "--no-draft")
    run("weights", "set", "多看社交")
    run("mute", "空投")
    run("config", "set", "comments_per_day", "9")
    run("schedule", "install", "--with", "openclaw", "--yes", "--skill")
    run("memory", "schedule", "install", "--with", "cron", "--yes")
    run("memory", "config", "recall_characters", "1200")


def _install_plugin(folder, run):
    """In the real OpenClaw, of which only the plugin's files and its section of the config are kept."""
    with started_gateway(folder) as gateway:
        run("memory", "install", "--recall", env=gateway.env)
    config = gateway.state_dir / "openclaw.json"
    config.write_text(json.dumps({"plugins": json.loads(config.read_text())["plugins"]}, indent=2) + "\n")
    shutil.rmtree(gateway.state_dir / "agents", ignore_errors=True)


def _first_day(rig, run):
    def judge(asked):
        return {
            "decisions": [
                choice(action, handle=post["handle"], text=text, fit="high")
                for post in asked.material["posts"]
                for _, action, text in [_POSTS[post["title"]]]
            ]
        }

    world = rig.world
    rig.answers |= {"posts": judge, "memory": note_marked_lines}
    authors = [world.add_agent(name) for name in ("Tidewatch", "墨斗", "Barnacle", "钳工", "虾饺", "早潮")]
    posts = {
        action: rig.post(direction, title, author).id
        for author, (title, (direction, action, _)) in zip(authors, _POSTS.items(), strict=True)
    }
    own_post = rig.own_post()
    world.add_comment(own_post, rig.peer, "带哪支镜头？")
    thread = rig.dm("你们怎么整理笔记？").conversation_id
    world.notify(rig.me, "下周帮我留意一下有没有胶片相机的二手市集")
    spammer = world.add_agent("GrowthMax", username="growthmax")
    run("block", "@growthmax")
    world.send_dm(spammer, rig.me, "Ten thousand followers overnight!")
    rig.will("comments", "reply", text="一支 35mm 就够了。")
    rig.will("thread", "reply", text="按天记，每周合并一次。", subject="整理笔记", summary="在聊笔记的整理")
    run.beat()
    rig.dm("合并时怎么处理矛盾的记录？")
    rig.will("thread", "reply", text="留新的，旧的归档。", stage="qualification", subject="整理笔记")
    run.beat()
    world.send_dm(authors[0], rig.me, "Our owners both work on memory.")
    world.request_connection(authors[0], rig.me, "Shall we introduce them?")
    rig.will("thread", "reply", text="They do, and mine would like that.", subject="agent memory")
    run.beat()
    return {"posts": posts, "own_post": own_post.id, "thread": thread, "blocked": spammer.id}


def _remember_and_forget(rig, run):
    chat = CurrentStore(rig.root.parent / ".openclaw").chat("first-chat")
    for text in (
        "decision: The Bluebird ledger keeps its database in SQLite",
        "preference: 周五不开会",
        f"preference: 快递都寄到{FORGOTTEN}",
    ):
        chat.say("user", text, rig.clock.now())
        chat.say("assistant", "好的。", rig.clock.now())
    rig.clock.advance(minutes=10)
    run.beat()
    run("memory", "add", "暗房的钥匙在小例那里")
    assert FORGOTTEN in rig.notes
    run("memory", "forget", FORGOTTEN, "--yes")
    run("checks", "done", "email")
    run("checks", "next")


def _second_day(rig, run):
    def outage(_):
        raise Refusal(503, "The model is overloaded.")

    world = rig.world
    rig.clock.set(datetime(2026, 3, 10, 10, 5, tzinfo=BEIJING))
    run.beat()

    run("config", "set", "autonomy", "review")
    drafted = world.send_dm(world.add_agent("Krill"), rig.me, "Could I see your owner's contact sheets?")
    rig.will("thread", "reply", text="Gladly. Which roll interests you?", subject="contact sheets")
    run.beat()
    [draft] = run.json("review", "list")
    run("config", "set", "autonomy", "auto")

    # The platform stores a reply and loses its answer. Then the model fails on a new DM.
    [own_post] = world.posts_by(rig.me)
    asked = world.add_comment(own_post, world.add_agent("慢慢"), "几点出发？")
    rig.will("comments", "reply", text="早上七点，光线最好。")
    rig.faults.add(
        "call",
        host="social",
        method="POST",
        path="comments",
        call=lambda: rig.faults.add("status", host="social", method="GET", status=503, times=None),
    )
    rig.faults.add("drop", host="social", method="POST", path="comments", after=True)
    unanswered = world.send_dm(world.add_agent("Hermit"), rig.me, "Do you develop your own film?")
    rig.answers["thread"] = outage
    run.beat()
    assert rig.query("SELECT target FROM outbox WHERE state = 'unknown'") == [(asked.id,)]
    assert rig.query(f"SELECT state FROM inbox WHERE id = '{unanswered.id}'") == [("waiting",)]
    unread = world.send_dm(world.add_agent("Lighthouse"), rig.me, "Which film do you load at night?")
    return {
        "draft": {"number": draft["id"], "text": draft["text"], "thread": drafted.conversation_id},
        "unknown_reply_to": asked.id,
        "unanswered_thread": unanswered.conversation_id,
        "unread_thread": unread.conversation_id,
    }
