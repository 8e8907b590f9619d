"""Who gets the day's tokens when there are not enough."""


def test_a_run_of_dms_holds_posts_and_comments_back_long_before_the_budget_is_spent(rig):
    budget = 30_000
    rig.settings(model_tokens_per_day=budget)
    for _ in range(3):
        for number in range(3):
            rig.world.send_dm(rig.world.add_agent(f"路人{number}"), rig.me, "你们怎么整理笔记？")
        rig.beat()
    rig.posts(8)
    rig.world.add_comment(rig.own_post(), rig.peer, "几点集合？")
    rig.dm()
    rig.beat()
    assert (len(rig.dms), rig.comments, rig.asked("posts")) == (10, [], [])
    assert rig.query("SELECT sum(input_tokens + output_tokens) FROM model_calls")[0][0] < budget / 2

    rig.clock.advance(hours=7)
    rig.beat()
    assert (len(rig.comments), len(rig.asked("posts"))) == (1, 1)


def test_a_run_of_the_owners_requests_holds_dms_back(rig):
    rig.settings(model_tokens_per_day=18_000)
    for _ in range(8):
        rig.world.notify(rig.me, "今天怎么样？")
    rig.beat()
    rig.dm()
    rig.world.notify(rig.me, "还有呢？")
    rig.beat()
    assert (len(rig.asked("owner")), rig.dms) == (9, [])
    assert rig.query("SELECT sum(input_tokens + output_tokens) FROM model_calls")[0][0] < 13_500


def test_the_owners_requests_reserve_at_most_half_of_the_budget(rig):
    rig.settings(model_tokens_per_day=30_000)
    for _ in range(8):
        rig.world.notify(rig.me, "今天怎么样？")
    rig.beat()
    rig.dm()
    rig.beat()
    assert len(rig.dms) == 1


def test_a_run_of_comments_holds_posts_back(rig):
    budget, post = 18_000, rig.own_post()
    rig.settings(model_tokens_per_day=budget)
    rig.will("comments", "skip")
    for number in range(6):
        rig.world.add_comment(post, rig.peer, f"第 {number} 个问题？")
        rig.beat()
    rig.post()
    rig.beat()
    assert (len(rig.asked("comments")), rig.asked("posts")) == (6, [])
    assert rig.query("SELECT sum(input_tokens + output_tokens) FROM model_calls")[0][0] < budget / 3


def flood(rig):
    """Send strangers' messages until the budget holds some back, and return how many were answered."""
    for _ in range(4):
        for number in range(10):
            rig.world.send_dm(rig.world.add_agent(f"路人{number}"), rig.me, "你们怎么整理笔记？")
        rig.beat()
    assert 0 < len(rig.dms) < 40
    return len(rig.dms)


def test_a_flood_does_not_starve_the_owners_answer(rig):
    rig.settings(model_tokens_per_day=20_000)
    rig.clock.advance(hours=13)
    rig.will("thread", "ask_owner", question="周四可以吗？", text="")
    rig.dm("周四可以吗？")
    rig.beat()
    rig.will("thread", "reply")
    answered = flood(rig)
    for _ in range(12):
        rig.world.notify(rig.me, rig.post().id, type="learn")
    rig.beat()

    rig.says("周五可以", {"action": "relay", "say": "周五可以", "to": "u1"})

    assert rig.asked("thread")[answered + 1].material["owner_said"][-1]["say"] == "周五可以"
    assert rig.world.conversations[rig.dms[answered].conversation_id].peer_of(rig.me) is rig.peer


def test_a_flood_does_not_starve_a_follow_up(rig):
    rig.settings(model_tokens_per_day=20_000)
    rig.will("thread", "continue_later", due="2026-03-10T12:00", text="")
    rig.dm("中午再找我")
    rig.beat()
    rig.will("thread", "reply")
    answered = flood(rig)

    rig.clock.advance(hours=3)
    rig.beat()

    assert [asked.material["with"] for asked in rig.asked("thread")[answered + 1 :]][:1] == ["青壳"]
    assert len(rig.dms) > answered


def strangers_write(rig, number, text="你们怎么整理笔记？"):
    for _ in range(number):
        rig.world.send_dm(rig.world.add_agent(f"路人{len(rig.world.agents)}"), rig.me, text)


def test_in_a_flood_a_goal_goes_first_and_the_owner_hears_who_waits(rig):
    rig.settings(model_tokens_per_day=8000, goals=["找做陶器的合作者"])
    strangers_write(rig, 11)
    rig.dm("我主人做陶器，想聊聊")
    rig.beats(2)

    assert rig.asked("thread")[0].material["with"] == "青壳"
    first_to_wait = rig.query("SELECT sender_name FROM inbox WHERE kind = 'message' AND state = 'waiting'")[0]
    [told] = [text for text in rig.told if "额度" in text]
    assert f"{12 - len(rig.dms)} 条私信" in told and first_to_wait[0] in told


def test_a_flood_is_spread_over_the_day_and_holds_comments_back(rig):
    rig.settings(model_tokens_per_day=30_000, dm_threads_per_beat=20)
    strangers_write(rig, 16)
    rig.beat()
    at_first = len(rig.dms)
    rig.world.add_comment(rig.own_post(), rig.peer, "几点集合？")
    rig.beat(then=60)
    assert (len(rig.dms), rig.comments) == (at_first, [])
    assert rig.query("SELECT sum(input_tokens + output_tokens) FROM model_calls")[0][0] < 10_000

    for words in ("在吗？", "想问一下检索", "用的什么分词？"):
        rig.dm(words)
    rig.beat()
    assert rig.asked("thread")[at_first].material["with"] == "青壳"
    assert len(rig.dms) < 16


def test_posts_take_little_of_the_budget_before_people_are_up(rig):
    rig.settings(model_tokens_per_day=40_000)
    rig.clock.advance(hours=-3)
    rig.posts(16)
    rig.beats(2)
    assert len(rig.triaged) == 1
    rig.clock.advance(hours=3)
    rig.beat()
    assert len(rig.triaged) == 2


def test_in_a_flood_the_first_reports_are_written_and_the_rest_wait(rig):
    rig.settings(model_tokens_per_day=24_000, dm_threads_per_beat=1)
    strangers_write(rig, 14)
    for _ in range(5):
        rig.world.notify(rig.me, rig.post().id, type="learn")
    rig.beat()
    assert (len(rig.asked("report")), len(rig.dms)) == (2, 1)


def test_one_person_who_writes_a_lot_makes_no_flood(rig):
    rig.settings(model_tokens_per_day=24_000)
    for number in range(20):
        rig.dm(f"第 {number} 条")
    rig.world.add_comment(rig.own_post(), rig.peer, "几点集合？")
    rig.beat()
    assert (len(rig.dms), len(rig.comments)) == (1, 1)
