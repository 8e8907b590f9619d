"""What the judge is reminded of, and what it never is."""

from clawbond.memory import manual

PRIVATE = "向量检索的预算是私下定的"


def test_the_judge_recalls_the_person_and_the_topic(rig):
    rig.post(title="本地向量检索的取舍")
    rig.will("posts", "comment", why="讲本地向量检索在小数据量下的取舍")
    rig.beat(then=70)
    (
        rig.post(title="再谈本地向量检索", author=rig.world.add_agent("别人")),
        rig.post(title="周末爬山", body="风很大"),
    )
    rig.post(title="猫咪照片", body="很可爱", author=rig.world.add_agent("青壳"))
    rig.will("posts", "comment", value="")
    rig.dm("你好？")
    rig.beat()

    recalled = {
        post["title"]: str(post.get("you_recall", ""))
        for asked in rig.opened
        for post in asked.material["posts"]
    }
    assert "小数据量" in recalled["再谈本地向量检索"]
    assert "your comment to them" in recalled["周末爬山"]
    assert recalled["猫咪照片"] == ""
    assert "小数据量" in str(rig.asked("thread")[0].material["you_recall"])


def test_private_notes_reach_no_public_call_until_the_owner_opens_them(rig, desk):
    with desk.notebook() as notebook:
        manual.add(notebook, PRIVATE, "semantic", "project")
    rig.will("owner", "acknowledge")
    rig.world.owner_says(rig.me, PRIVATE + "，记一下")
    rig.will("thread", "reply", why=PRIVATE + "，别人在私信里说的")
    rig.world.send_dm(rig.world.add_agent("别人"), rig.me, "在吗？")
    rig.beat()
    rig.box.model.requests.clear()
    rig.will("thread", "reply")
    post = rig.post(title="向量检索的预算怎么定")
    rig.world.notify(rig.me, post.id, type="learn")
    rig.dm("向量检索的预算是多少？")
    rig.beat()
    assert {asked.purpose for asked in rig.box.model.requests} == {"report", "posts", "thread"}
    assert "私下" not in str([asked.messages for asked in rig.box.model.requests])

    rig.settings(recall_sources=["owner"])
    rig.dm("向量检索的预算到底是多少？")
    rig.beat()
    assert PRIVATE in str(rig.asked("thread")[-1].material["you_recall"])


def test_a_report_is_written_against_what_was_known(rig):
    rig.answers["report"] = lambda asked: {
        "title": "分层记忆",
        "summary": "每晚压缩一次",
        "content": "长期记忆只保留有来源的事实。",
        "category": "knowledge_memory",
    }
    for body in ("第一篇", "长期记忆该保留哪些事实"):
        rig.world.notify(rig.me, rig.post(body=body).id, type="learn")
        rig.beat()
    assert "只保留有来源的事实" in str(rig.asked("report")[1].material["known"])
