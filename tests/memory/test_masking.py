"""Secrets in any usual wording are masked, and look-alikes are not. The cases are model-written."""

import pytest

from clawbond.memory import manual
from clawbond.memory.masking import Masker
from clawbond.redact import Secrets, private_detail

BOT_TOKEN = "7312045588:AAHkqwe-RtyuioPasdfg_hJklzxcvbnmQwe"
WORDINGS = """
邮箱密码改成了 X|郵箱密碼改成了 X|密码换成X了|我把密码改为X|我把密碼設為 X|密碼是X|新密码：X|密码 X|wifi密码X
把路由器的密码重置为 X|密码我改了，现在是 X|X 是我的密码|X是郵箱的新密碼|用 X 当密码|就拿X作为密码吧
口令设置成「X」
密码从 Stork1188 改成 X|账号 lin，密码 X|帳號密碼：lin / X|登录密码（公司的）是 X|密码还是老的那个 X
金鑰是 X|密码：\nX
I changed the password to X|I changed my email password to X.|My new password's X|password X|pw: X|pwd=X
pass: X
The password for my work laptop is now X|Set the wifi password to "X"|X is my password|Use X as the password
I reset the passphrase, it's X now|password changed from Stork1188 to X|Log in with password X and user lin
The password I use for the bank is X|login: lin / X|{"password": "X"}|mysql --password=X
export DB_PASSWORD='X'
I changed my password. The new one is X|The password for https://mail.example.com/login is X
My password (work) -> X
X — that's the password|暗号是 X|密码改了。现在是 X|New password! X|my pass is X
the API key became X|token X|https://example.com/in?user=lin&password=X|redis://:X@db:6379
My passcode will be X
"""
SENTENCES = [
    each for each in WORDINGS.strip().replace("：\n", "：\r").replace("\n", "|").split("|") if "X" in each
]


def mask(text):
    return Masker(Secrets())(text)


@pytest.mark.parametrize("secret", ["Otter4419", "p@ss_w0rd!x"])
def test_a_password_is_masked_in_any_usual_wording(secret):
    secret_in = {each: "Otter4419" if "redis" in each else secret for each in SENTENCES}
    said = {each.replace("\r", "\n").replace("X", value): value for each, value in secret_in.items()}
    assert [
        mask(each) for each, value in said.items() if value[:4] in mask(each) or value[-4:] in mask(each)
    ] == []


@pytest.mark.parametrize(
    ("said", "masked"),
    [
        ("wifi 密码是 蓝色大象-4821,好记。蓝色大象-4821", "wifi 密码是 [secret],好记。[secret]"),
        ("The password for the NAS is hunter. OK?", "The password for the NAS is [secret]. OK?"),
        ("I changed my password to sunflower", "I changed my password to [secret]"),
        ('My passphrase is "correct horse battery"', 'My passphrase is "[secret]"'),
        ("postgres://app:s3cr3t@db/x", "postgres://app:[secret]@db/x"),
        ("用 a8Fk2mQ91zXc7Lp0 调用", "用 [secret] 调用"),
        ("试试 9f8e7d6c5b4a39281706f5e4d3c2b1a0", "试试 [secret]"),
        ("token: 4be81d07c2a9f3", "token: [secret]"),
        ("My PIN is 4821", "My PIN is [secret]"),
        ("銀行卡密碼改成了 882913", "銀行卡密碼改成了 [secret]"),
        ("验证码 551234", "验证码 [secret]"),
        ("电话 13800138000", "电话 [private]"),
        (f"机器人{BOT_TOKEN}。", "机器人[secret]。"),
        (f"https://api.telegram.org/bot{BOT_TOKEN}/getMe", "https://api.telegram.org/bot[secret]/getMe"),
        (
            "https://example.com/d/1aB3cD5eF7gH9jK2?token=abcd",
            "https://example.com/d/1aB3cD5eF7gH9jK2?token=[secret]",
        ),
        *(
            (f"pay with {card}.", "pay with [private].")
            for card in (
                "4111 1111 1111 1111",
                "4111-1111-1111-1111",
                "5555555555554444",
                "3782 822463 10005",
            )
        ),
        ("卡號 6222 0212 3456 7890 123", "卡號 [private]"),
    ],
)
def test_only_the_secret_goes(said, masked):
    assert mask(said) == masked


ORDINARY = [
    "The key is to use internationalization and SQLite 3.40 on 2026-03-10",
    "Fixed in 4be81d07c2a9f3",
    "修复见提交4be81d07c2a9f3e6b5a4c3d2e1f0a9b8c7d6e5f4。",
    "Fixed the password reset bug in 4be81d07c2a9f3",
    "Fixed the token refresh in commit 4be81d07c2a9f3",
    "sha256:" + "9f86d081884c7d65" * 4,
    "md5 9f8e7d6c5b4a39281706f5e4d3c2b1a0",
    "Build a13800138000f",
    "https://docs.example.com/d/1aB3cD5eF7gH9jK2/edit",
    "文档在https://example.feishu.cn/docx/Xk3dF9a2Lm8Qw1Zr7，记得看",
    "docs.example.com/d/1aB3cD5eF7gH9jK2/edit",
    "https://example.com/watch?v=a1B2c3D4e5F6g7H8&t=42",
    "https://example.com/help/reset-password/a1b2c3d4",
    "https://example.com/status/13800138000",
    "Request 123e4567-e89b-12d3-a456-426614174000",
    "The password is required, and is hashed with argon2id or sha256",
    "I keep my passwords in 1Password since 2019",
    "Change the password by 2026-03-10, see README.md",
    "密码是什么？密码忘了怎么办",
    "The token limit is 200000",
    "I lost my key near Room1204b",
    "Pin numpy2 in CI",
    "密码重置功能在 PR#1234 修好了，见 JIRA-1234",
    "Commit 4BE81D07C2A9F3 fixed it",
    "Post 310000000000100032, order 1234 5678 9012 3456",
]


def test_hashes_links_and_ordinary_talk_stay_whole():
    assert [mask(each) for each in ORDINARY if mask(each) != each] == []


def test_a_password_in_a_message_of_its_own_is_masked():
    masker = Masker(Secrets())
    said = ["What is the wifi password?", "Heron7726", "Thanks", "Room12b"]
    assert [masker(each) for each in said] == [said[0], "[secret]", *said[2:]]


def test_nothing_with_a_bot_token_or_a_card_number_may_be_sent():
    assert Secrets().found_in(f"try {BOT_TOKEN}")
    assert private_detail("4111 1111 1111 1111") == "a card number"
    assert private_detail("310000000000100032 in 2023 2024 2025 2027") is None


def test_secrets_reach_neither_the_model_nor_a_file_and_hashes_are_told_apart(desk):
    said = [
        "邮箱密码改成了 Otter4419",
        "I changed the password to Heron7726",
        BOT_TOKEN,
        "4111 1111 1111 1111",
    ]
    desk.save(*(f"decision: {each}" for each in said))
    with desk.notebook() as notebook:
        for text in [*said, "Fixed in 4be81d07c2a9f3", "Fixed in 77c0a1b2d3e4f5"]:
            manual.add(notebook, f"Note: {text}", "semantic", "user")
    for secret in ("Otter4419", "Heron7726", "AAHkqwe", "4111 1111"):
        assert (desk.holding(secret), secret in "".join(desk.sent)) == ([], False)
    assert "4be81d07c2a9f3" in desk.long_term and "77c0a1b2d3e4f5" in desk.long_term
