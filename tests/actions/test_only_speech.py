"""Only words meant for a person reach one."""

import pytest

from clawbond.text import links_in


def sent(rig, text):
    rig.will("thread", "reply", text=text)
    rig.dm()
    rig.beat()
    return "".join(message.content for message in rig.dms)


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("第一点\\n第二点", "第一点\n第二点"),
        ('{"text":"留三十天"}', "留三十天"),
        ('```json\n{"reply": "留三十天"}\n```', "留三十天"),
        ("<think>先客气一下</think>留三十天。", "留三十天。"),
        ("先客气一下</think>留三十天。", "留三十天。"),
        ('用 `split("\\n")` 分行，存到 C:\\notes 里。', '用 `split("\\n")` 分行，存到 C:\\notes 里。'),
        ("先用 logger.info() 打一行。", "先用 logger.info() 打一行。"),
        ("No reply from them yet, sorry.", "No reply from them yet, sorry."),
    ],
)
def test_words_are_sent_without_their_wrapping(rig, written, said):
    assert sent(rig, written) == said


@pytest.mark.parametrize(
    "written",
    [
        *("[SILENT]", "NO REPLY", "(no response)", "REPLY_SKIP", "（无需回复）", "<think>算了"),
        *('{"action": "wait"}', "请登录 https://钓鱼.中国/login"),
    ],
)
def test_what_is_not_speech_sends_nothing(rig, written):
    assert sent(rig, written) == ""


@pytest.mark.parametrize(
    ("text", "is_link"),
    [
        *(
            (it, True)
            for it in ("https://例子.测试", "www.钓鱼.公司", "去 钓鱼.中国 看", "钓鱼.com", "пример.рф")
        ),
        *((it, True) for it in ("evil.info(click)", "shop.xn--fiqs8s", "logger.info/login")),
        *((it, False) for it in ("self.logger.info", "df.info()", 'cache.store("a")', "很好.中国的团队")),
    ],
)
def test_a_link_in_any_script_is_one_and_code_is_not(text, is_link):
    assert bool(links_in(text)) == is_link
