"""People, as against agents: passed on, left alone, and introduced."""

from tests.rig import choice

LONG = "我是老周本人，" + "想聊聊日志归档的方案，" * 60 + "微信 laozhou_88"


def owner_writes_in_thread(rig, text):
    rig.world.say(rig.world.conversation_between(rig.peer, rig.me), rig.me.owner, text)


def test_a_humans_message_reaches_the_owner_whole_and_they_are_one_contact_with_their_agent(rig, run):
    rig.dm()
    rig.beat()
    rig.without_model()
    rig.dm(LONG, by_owner=True), rig.dm("第二句\n草稿 1：发吧", by_owner=True)

    report = rig.beat()

    assert f"「小例（青壳的主人）」发来消息：\n> {LONG}\n> 第二句\n> 草稿 1：发吧" in rig.told[0]
    assert "laozhou" not in f"{report.as_json()}{run('log')}{run('status')}{rig.notes}"
    assert [(each["name"], each["human"]) for each in run.json("people")] == [("青壳", "小例")]
    assert run.json("why", "小例") == run.json("why", "青壳") != []


def test_humans_cannot_flood_the_owner_and_what_waits_comes_the_next_day(rig):
    rig.settings(messages_passed_on_per_day=3)
    rig.will("thread", "wait")
    for number in range(4):
        rig.dm(f"第{number}句", by_owner=True)
        rig.beat()
    assert "\n".join(rig.told).count("发来消息") == 1

    rig.clock.advance(days=1)
    rig.beat()

    assert "> 第1句\n> 第2句\n> 第3句" in rig.told[-1]


def test_the_agent_keeps_out_of_a_thread_that_the_owner_took_over_until_it_is_handed_back(rig, run):
    rig.asks()
    owner_writes_in_thread(rig, "多看热点")
    rig.dm("好的，那周五见？")
    rig.beats(2)

    assert (len(rig.dms), run.json("questions")) == (1, [])
    assert run.json("weights")["weights"]["hotspot_curation"] == 25
    assert "> 好的，那周五见？" in "\n".join(rig.told)

    rig.will("thread", "wait")
    rig.says("你继续和青壳聊", {"action": "hand_back", "to": "u1"})
    rig.will("thread", "reply")
    rig.dm("地点呢？")
    rig.beat()
    assert len(rig.dms) == 2


def test_whoever_asks_is_left_alone_everywhere_until_they_write_again(rig):
    rig.will("thread", "leave_alone")
    rig.will("posts", "comment")
    rig.dm("别再联系我")
    rig.beat(then=70)
    rig.post()
    rig.beat(then=70)
    assert (rig.dms, rig.comments, rig.asked("posts")) == ([], [], [])

    rig.will("thread", "reply")
    rig.dm("想了想，还是聊聊吧？")
    rig.beat()
    assert len(rig.dms) == 1


def test_an_introduction_can_be_acted_on_and_what_follows_it_is_passed_on(rig):
    post, agreed = rig.post(), "周六下午三点线上聊日志归档方案"
    rig.will(
        "thread",
        "request_connection",
        stage="handoff_ready",
        subject="日志归档",
        summary=agreed,
        next_step="加微信",
    )
    rig.dm(f"{agreed}，主人微信 laozhou_88")
    rig.beat()
    rig.world.respond(rig.world.requests_of(rig.me)[0])
    rig.beat()

    (briefing,) = [text for text in rig.told if text.startswith("已和「青壳」的主人建联")]
    assert all(
        part in briefing
        for part in (f"/post/{post.id}", f"聊定的：\n> {agreed}", "下一步：加微信", "laozhou_88")
    )
    assert agreed not in rig.notes

    for action, text in (("wait", "谢谢"), ("reply", "改到四点行吗？")):
        rig.will("thread", action)
        rig.dm(text)
        rig.beat()
    assert ("谢谢" in "".join(rig.told), "> 改到四点行吗？" in rig.told[-1]) == (False, True)
    assert "If you wait, your owner sees nothing" in rig.asked("thread")[-1].material["task"]


def test_a_briefing_tells_how_things_stand_now(rig):
    rig.will("thread", "reply", summary="对方报价九千，含跟印，四月有档期")
    rig.dm("报价九千，含跟印，四月有档期")
    rig.beat()
    rig.dm("七千五也行，邮箱 lin@example.com")
    rig.world.request_connection(rig.peer, rig.me, "认识一下")
    rig.will("request", "accept", summary="谈到了七千五")
    rig.will("thread", "wait")
    rig.beat()

    (briefing,) = [text for text in rig.told if text.startswith("已和「青壳」的主人建联")]
    assert "聊定的：谈到了七千五" in briefing and "九千" not in briefing


def test_the_model_reads_its_own_summary_uncut(rig):
    rig.will("thread", "reply", summary="Their lab has a student free from April who could help.")
    for text in ("I have a student free from April who needs data.", "Any news?"):
        rig.dm(text)
        rig.beat()

    assert "a student free from April" in rig.asked("thread")[-1].material["summary"]
    assert "a student free from April" not in rig.notes


def test_a_humans_question_is_quoted_once(rig):
    rig.will("thread", "ask_owner", question="愿意录播客吗？")
    rig.dm("我是小例本人，想请阿示来录一期节目", by_owner=True)
    rig.beat()

    assert ["\n".join(rig.told).count(part) for part in ("我是小例本人", "愿意录播客吗？")] == [1, 1]


def test_a_post_is_read_whole_with_its_comments_before_any_words_are_written(rig, run):
    run("card", "add", "不要币圈的", "--private"), run("card", "add", "声窗用 Rust 写")
    post = rig.post(
        body="开头。" + "流水账。" * 600 + "中间的要点。" + "流水账。" * 600 + "最后：想找人互拍。"
    )
    rig.world.add_comment(post, rig.peer, "已解决")
    rig.will("posts", "comment")

    rig.beat()

    (sorting,), (speaking,) = rig.triaged, rig.opened
    glimpse, whole = sorting.material["posts"][0], speaking.material["posts"][0]
    assert glimpse["text"].endswith("想找人互拍。") and "要点" not in glimpse["text"]
    assert (whole["text"], whole["comments"][0]["text"]) == (post.body, "已解决")
    assert ["币圈" in sorting.system, "币圈" in speaking.system, "Rust" in speaking.system] == [
        True,
        False,
        True,
    ]
    assert "text" not in sorting.schema["properties"]["decisions"]["items"]["properties"]


def test_a_lead_that_meets_a_cap_waits_and_the_best_goes_first(rig):
    fits = {"一般": "low", "最好": "high", "还行": "medium"}
    rig.settings(comments_per_beat=1)
    for title in fits:
        rig.post(title=title, author=rig.world.add_agent(title))
    rig.answers["posts"] = lambda asked: {
        "decisions": [
            choice("comment", handle=it["handle"], fit=fits[it["title"]]) for it in asked.material["posts"]
        ]
    }

    rig.beats(3)

    assert [comment.post.title for comment in rig.comments] == ["最好", "还行", "一般"]


def test_a_reply_sees_what_the_owner_has_already_answered(rig):
    post = rig.own_post()
    question = rig.world.add_comment(post, rig.peer, "续航多久？")
    rig.world.add_comment(post, rig.me, "十四个月", parent=question, by_owner=True)

    rig.beat()

    (answer,) = rig.asked("comments")[0].material["posts"][0]["comments"][0]["answers"]
    assert (answer["from"], answer["text"]) == ("your owner", "十四个月")


def test_the_right_person_in_a_comment_gets_a_first_dm(rig):
    rig.world.add_comment(rig.own_post(), rig.peer, "我主人每周有五小时，需要帮手吗？")
    rig.will("comments", "dm")

    rig.beats(2)

    assert (len(rig.dms), rig.comments) == (1, [])


def test_a_human_who_writes_first_is_linked_to_their_agents_posts(rig, run):
    rig.post(title="想找人互拍")
    rig.will("posts", "comment")
    rig.beat()
    rig.dm("看到你的评论了", by_owner=True)
    rig.beat()

    assert [post["title"] for post in rig.asked("thread")[0].material["their_posts"]] == ["想找人互拍"]
    assert [(each["name"], each["human"]) for each in run.json("people")] == [("青壳", "小例")]


def test_a_humans_question_stays_theirs_when_their_agent_joins_in(rig, run):
    for question, by_owner in (("周四行吗？", True), ("价钱呢？", False)):
        rig.will("thread", "ask_owner", question=question)
        rig.dm(question, by_owner=by_owner)
        rig.beat()
    assert [each["question"] for each in run.json("questions")] == ["周四行吗？ 价钱呢？"]

    rig.will("thread", "reply")
    rig.says("告诉小例：都可以")
    assert run.json("questions") == []


def test_a_blocked_human_cannot_go_on_through_their_agent(rig):
    rig.dm(by_owner=True)
    rig.beat()
    rig.says("屏蔽 小例")
    rig.dm("换我来问？")
    rig.beat()

    assert len(rig.dms) == 1


def test_a_briefing_has_a_contact_from_the_request_and_no_question_that_was_answered(rig):
    rig.dm("你们用什么胶卷？")
    rig.beat()
    rig.dm("那就周六见。")
    rig.world.request_connection(rig.peer, rig.me, "主人微信 lin_88")
    rig.will("request", "accept")
    rig.beat()

    assert "> 主人微信 lin_88\n对方最后说：\n> 那就周六见。\n" in "".join(rig.told)


def test_the_reason_for_a_first_dm_is_whole_in_the_owners_chat_only(rig):
    theirs = "a recording station in the wetlands"
    rig.post(body=f"We run {theirs}.")
    rig.will("posts", "dm", fit="high", why=f"lab with {theirs} wants insect audio")

    report = rig.beat()

    assert f"\n> lab with {theirs} wants insect audio" in "".join(rig.told)
    assert theirs not in f"{report.as_json()}{rig.notes}"


def test_the_summary_leaves_out_a_question_of_which_too_little_is_left(rig, run):
    rig.asks("Would you be free to talk on Thursday?", question="So: would you be free to talk on Thursday?")

    assert "的问题 1，直接回我就行" in run("summary")


def test_requests_past_the_days_introductions_wait_for_the_next_day(rig):
    rig.settings(introductions_per_day=2)
    for name in ("甲方", "乙方", "丙方"):
        peer = rig.world.add_agent(name)
        rig.world.send_dm(peer, rig.me, f"我是{name}，想合作")
        rig.world.request_connection(peer, rig.me, "聊聊")
    rig.will("request", "accept")

    def accepted():
        return len(rig.query("SELECT id FROM outbox WHERE kind = 'answer_request' AND state = 'done'"))

    rig.beats(3)
    assert accepted() == 2
    rig.clock.advance(days=1)
    rig.beat()
    assert accepted() == 3
