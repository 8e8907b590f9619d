"""Masking secrets in a private conversation, more strictly than `redact`: people paste any shape."""

import re

from clawbond.redact import MASK, Secrets, mask_private
from clawbond.text import visible

_IS = r"[\s\"'*`]{0,4}(?:(?:\bis\b|\bwas\b|就是|改成|改为|设为|如下|是|为|[:=：])[\s*]{0,4}){1,3}[\"'“「`]?"
_VALUE = r"([^\s,，。;；、\"'”」`:：][^\s,，。;；、\"'”」`]{3,200})"
_PASSWORD = re.compile(
    rf"(?:password|passwd|passphrase|passcode|(?<![a-z])pwd|_pass|\bpin\b|密码|口令|验证码)"
    rf"(?: (?:for|to|of) [\w .-]{{1,30}}?)?{_IS}{_VALUE}",
    re.I,
)
_PASSWORD_NO_VERB = re.compile(
    r"(?:password|passwd|密码|口令)\s{0,3}((?=[!-~]{0,30}[0-9])[!-~]{6,200})", re.I
)
_KEY = re.compile(
    rf"(?:key|token|secret|密钥|秘钥|令牌){_IS}((?=[!-~]{{0,60}}[0-9])[A-Za-z0-9_+/=.-]{{8,200}})", re.I
)
_URL_PASSWORD = re.compile(r"://[^\s:/@]{1,100}:([^\s/@]{1,200})@")
_WORD = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]{14,}")
_ENDS_SENTENCE = ".!?)）"
_MIN_REMEMBERED = 6


class Masker:
    """Masks secrets and remembers them, since the agent's answer often repeats one with no label."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._seen: set[str] = set()
        self.secrets_seen = 0
        """How many values it has had to remember."""

    def __call__(self, text: str) -> str:
        text = visible(text)
        for pattern in (_PASSWORD, _PASSWORD_NO_VERB, _KEY, _URL_PASSWORD):
            text = pattern.sub(self._hide, text)
        text = self._secrets.mask(text)
        text = _WORD.sub(lambda word: MASK if _looks_random(word[0]) else word[0], text)
        for secret in sorted(self._seen, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return mask_private(text)

    def _hide(self, found: re.Match[str]) -> str:
        value = found[1].rstrip(_ENDS_SENTENCE)
        if not value or MASK in found[1]:
            return found[0]
        # "The password is required" must not take that word out of the whole conversation.
        if len(value) >= _MIN_REMEMBERED and not value.isalpha():
            self._seen.add(value)
            self.secrets_seen += 1
        start = found.start(1) - found.start()
        return found[0][:start] + MASK + found[0][start + len(value) :]


def _looks_random(word: str) -> bool:
    return len(re.findall(r"[A-Za-z][0-9]|[0-9][A-Za-z]", word)) >= 4
