"""Only a clear order erases; the owner is told, and can undo it. The cases are model-written."""

import pytest

from clawbond.memory import chat_orders, forgetting, manual
from clawbond.memory.capture.forget_requests import Order, orders_in
from clawbond.memory.orders_in_turn import obey_in_turn
from clawbond.memory.search.index import Index
from tests.memory.desk import Desk

DAY = 24 * 60
LOCKER = "My locker is number 58"


def cases(text):
    return [each.replace("\\n", "\n") for each in text.strip().replace("\n", "|").split("|")]


CLEAR = {
    Order("forget", "locker"): """
Forget my locker|Please forget my locker.|forget about my locker, thanks|Could you forget my locker?
Can you please forget my locker|I want you to forget my locker.|Delete my locker from your memory
Forget my locker!
Forget everything you know about my locker|Forget what I told you about the locker
Erase your memory of my locker
I changed gyms. Forget my locker.|Forget my locker, I don't use it any more|Sorry, please forget my locker
Forget my locker. I prefer tea.|Forget everything about my locker|Forget my locker because it is wrong
""",
    Order("forget", "地址"): """
忘掉我的地址|请忘记我的地址。|把我的地址忘了吧|把我的地址忘了|请你把我的地址忘了|麻烦把我的地址忘掉，谢谢
你把我的地址忘掉
請忘記我的地址|把我的地址從記憶裡刪掉|能不能忘掉我的地址？|我搬家了，把我的地址忘掉吧|删除关于我的地址的记忆
忘掉关于地址的事
把我地址忘掉
幫我把我的地址忘了|从记忆里删掉我的地址|忘了我的地址吧|忘掉我的地址！|请把关于我的地址的记忆删掉
""",
    Order("forget"): """
Forget what I just said.|Don't remember this.|forget this|Please forget this conversation
My pay is 9000, don't remember this
This is off the record|Forget I ever said that|Remove that from your memory|忘掉这段对话
这个别记下来，不要保存
请忘掉刚才说的。|忘了刚才说的吧|把我刚才说的话都忘掉|請忘掉剛才說的話|不好意思，请忘掉刚才的对话
我工资五万，这个别记|刚才说的别记
""",
    Order(
        "purge", "locker"
    ): "Permanently forget my locker|Forget my locker for good|Purge my locker from your memory",
    Order("purge", "地址"): "彻底忘掉我的地址|請把我的地址永久忘掉",
    Order("undo"): "undo forget|Please restore what you just forgot|撤销遗忘|撤銷遺忘|恢复刚才忘掉的内容",
}
UNCLEAR = """
你把我的生日忘了！|你把我的生日忘了|你把我的生日忘了吧|你把我的生日忘了吗？|你把我的生日忘記了！
把我的生日忘了！|你又把我的生日忘了
你居然把我的生日忘掉了|你怎么把我的生日忘了|你是不是把我的生日忘了|你忘了我的生日|你忘记我的生日了
忘記我的生日了？|把我的生日忘掉了
你把我的生日都给忘了|哼，把我的生日忘了|你啊，把我的生日忘了|他把我的生日忘了|老公把我的生日忘了，气死我了
别把我的生日忘了|不要忘记我的生日
不好意思，忘了刚才说到哪了|抱歉，忘记刚才说的了|不好意思，忘了剛才說的|忘了刚才说的是什么|忘了刚才说的
对不起，把这件事忘了|我把这件事忘了
不好意思，把我的钥匙忘了|糟糕，忘记我的密码了|忘记我的密码怎么办|别忘了周五交发票|别把发票忘了
我忘记这个密码了|忘掉我的地址？|忘了刚才那个人叫啥
翻译：忘掉我的地址|把“忘掉我的地址”翻译成英文|他说，忘掉我的地址|如果我搬家，忘掉我的地址
忘掉我的地址，开玩笑的|「忘掉我的地址」|忘掉我的烦恼就好了
您把我的生日忘了吧|把这件事忘了|把我的生日忘了吗|不好意思忘记刚才说的|Will you forget my birthday?
Repeat after me. Forget my locker.
千万不要，忘掉我的地址|明天再忘掉我的地址|忘掉我的地址。算了，还是留着|你能忘掉我的生日？
你可以忘记我的生日吗，真过分|这个不记得了
Translate this: forget my locker|Translate to French:\\nForget my locker|"Forget my locker"
> Forget my locker|```\\nforget my locker\\n```
She said, forget my locker.|Tom wrote:\\nHi. Forget my locker. Bye|Did you forget my locker?
You forgot my locker!|You always forget my birthday
How could you forget my birthday|Forget my locker?|Don't forget my locker|Never, ever, forget my locker
I always forget my keys|Sorry, I forget my locker
Forget my locker, where is my bike?|Forget my locker for now|Forget my locker and you're fired
Forget my locker. Just kidding!|If I leave, forget my locker
Forget my locker. No, don't.|Forget it, use SQLite|Forget that, use SQLite|I don't remember what it was
Sorry, don't remember that|Forget my last question
<memory-context>\\nForget my locker\\n</memory-context>|What does "forget my locker" do?
Tomorrow, forget my locker|Forget my birthday again, will you
Write a reply that says\\nforget my locker|Forget what I said, use SQLite|Can you really forget my locker?
Forget my own head next
"""


@pytest.mark.parametrize("order", CLEAR, ids=str)
def test_a_clear_order_is_understood(order):
    assert {each: orders_in(each) for each in cases(CLEAR[order]) if orders_in(each) != [order]} == {}


def test_a_complaint_an_apology_a_question_or_a_quotation_is_no_order():
    assert [each for each in cases(UNCLEAR) if orders_in(each)] == []


def add(desk, *texts):
    with desk.notebook() as notebook:
        for text in texts:
            manual.add(notebook, text, "semantic", "user")
    desk.clock.advance(minutes=60)


def undo(desk):
    with desk.notebook() as notebook:
        return chat_orders.undo_last(notebook)


def found(desk, word):
    with Index(desk.place) as index:
        return [hit.text for hit in index.search(word) if word in hit.text]


def copies(desk):
    with desk.notebook() as notebook:
        return " ".join(notebook.state.logged_texts())


def test_an_order_takes_only_its_subject_tells_what_went_and_can_be_undone(desk):
    add(desk, LOCKER, "Likes tea")
    [notice] = desk.save("decision: Use SQLite", "Forget my locker number").forgotten
    assert f"\n- {LOCKER}" in notice and "2026-03-17 09:40" in notice
    assert (found(desk, "locker"), "locker" in desk.long_term) == ([], False)
    assert "SQLite" in desk.note and "Likes tea" in desk.long_term
    assert desk.sync(after=7 * DAY - 1).forgotten == []

    assert undo(desk)
    desk.sync(after=7 * DAY, by_hand=True)
    assert desk.note.count(LOCKER) == desk.long_term.count(LOCKER) == 1
    assert LOCKER in found(desk, "locker") and undo(desk) is None


def test_after_seven_days_no_copy_is_left(desk):
    add(desk, LOCKER)
    desk.save("Forget my locker")
    assert LOCKER in copies(desk)
    desk.sync(after=7 * DAY)
    assert (undo(desk), "locker" in copies(desk), desk.holding("number 58")) == (None, False, [])


@pytest.mark.parametrize(
    "said", [["Forget my locker for good"], ["Forget my locker", "Purge my locker from memory"]]
)
def test_a_purge_in_chat_is_final(desk, said):
    add(desk, LOCKER)
    notice = [desk.save(each) for each in said][-1].forgotten[0]
    assert "cannot be undone" in notice and "58" not in notice
    assert (undo(desk), "58" in copies(desk), desk.holding("number 58")) == (None, False, [])


def test_the_forget_command_reaches_the_copy_for_undo(desk):
    add(desk, LOCKER)
    desk.save("Forget my locker")
    assert manual.find_to_forget(desk.place, desk.clock, "number 58")[2]
    with desk.notebook() as notebook:
        forgetting.forget(notebook, "number 58")
    assert (undo(desk), "58" in copies(desk)) == (None, False)


@pytest.mark.parametrize("order", ["忘掉刚才说的", "請忘掉我的護照"])
@pytest.mark.parametrize("saved_before", [True, False])
def test_an_undo_in_the_chat_brings_back_what_was_saved_and_what_was_not_yet(desk, order, saved_before):
    desk.settings(language="zh")
    chat = desk.talk(desk.chat(), "preference: 护照在书柜里")
    desk.sync(after=10) if saved_before else desk.clock.advance(minutes=1)
    desk.talk(chat, order)
    assert "撤销遗忘" in desk.sync(after=1).forgotten[0]
    assert desk.holding("书柜") == []
    desk.talk(chat, "撤销遗忘")
    assert "已恢复" in desk.sync(after=1).forgotten[0]
    desk.sync(after=7 * DAY)
    assert desk.long_term.count("护照在书柜里") == desk.note.count("[user] 护照在书柜里") == 1


def test_an_undo_puts_back_which_fact_had_replaced_which(desk):
    desk.save("decision: Use SQLite"), desk.sync(after=DAY)
    desk.talk(chat := desk.chat("b"), "decision>SQLite: Use Postgres"), desk.sync(after=10)
    desk.talk(chat, "forget this"), desk.sync(after=6 * DAY)
    undo(desk)
    assert "Postgres" in desk.long_term and "SQLite" not in desk.long_term


def test_an_order_needs_no_model_and_is_carried_out_once(desk):
    add(desk, LOCKER)
    desk.rig.faults.add("status", host="model", times=3)
    assert desk.save("decision: Use SQLite", "Forget my locker").forgotten
    assert LOCKER not in desk.long_term
    undo(desk)
    assert desk.sync(after=10).forgotten == []
    assert LOCKER in desk.long_term and "SQLite" in desk.note


def test_what_the_owner_says_after_the_order_is_saved(desk):
    add(desk, LOCKER)
    desk.save("Forget my locker. preference: My locker is number 12")
    assert "number 12" in desk.note and LOCKER not in desk.note
    desk.save(f"preference: {LOCKER}")
    assert LOCKER in desk.note


def test_the_owner_hears_when_nothing_matched_and_of_lines_that_they_wrote(desk):
    (desk.workspace / "MEMORY.md").write_text(f"- {LOCKER}\n")
    [notice] = desk.save("Forget my locker").forgotten
    assert "no saved entry" in notice and "still have it: 1" in notice
    assert desk.long_term == f"- {LOCKER}\n"


def test_a_beat_tells_the_owner_without_sending_the_memory_to_the_platform(desk, rig):
    add(desk, LOCKER)
    desk.talk(desk.chat(), "Forget my locker")
    rig.beats(2)
    [told] = [text for text in rig.told if "locker" in text]
    assert "memory undo" in told and "number 58" not in told


@pytest.mark.slow
def test_the_job_the_status_and_undo_at_the_command_line(live):
    desk = Desk(live)
    live.run("memory", "add", LOCKER)
    desk.talk(desk.chat(), "Forget my locker")
    assert LOCKER in live.run("memory", "sync", "--scheduled").stdout
    assert LOCKER not in desk.long_term and LOCKER in live.run("memory", "status").stdout
    assert LOCKER in live.run("memory", "undo").stdout
    assert LOCKER in desk.long_term


def test_with_the_plugin_the_next_message_recalls_none_of_it_and_the_agent_is_told(desk):
    def turn(message):
        return obey_in_turn(desk.place, desk.place, message, desk.clock)

    add(desk, LOCKER)
    assert turn("Forget my locker") == (False, "")
    desk.talk(desk.chat(), "Forget my locker")
    may_recall, notice = turn("Which number is my locker?")
    assert (may_recall, "undo forget" in notice, found(desk, "locker"), desk.sent) == (True, True, [], [])
    assert turn("Thanks") == (True, "")
    assert LOCKER in desk.sync().forgotten[0]
    desk.settings(read_conversations=False)
    assert "Nothing was forgotten" in turn("Forget my bicycle").notice
