"""Masking secrets in a private conversation, more strictly than `redact`: people paste any shape."""

import re
from collections.abc import Iterator

from clawbond.redact import MASK, PRIVATE, Secrets, mask_private
from clawbond.text import BARE_ADDRESS, LINK, visible

_PASSWORD_WORDS = (
    r"(?<![0-9])pass ?(?:word|phrase|code)s?|passwd"
    r"|(?<![a-z])(?:pwd?|psw|pin(?: code| number)?|cv[vc]|otp)(?![a-z])"
    r"|_pass\b|\bpass(?=\s?[:=])|\bmy pass\b|\bsshpass\b"
    r"|\b(?:code|combination) (?:for|to) the (?:safe|door|lock)"
    r"|(?:verification|security|door|access|unlock|alarm|gate|recovery|2fa) code"
    r"|密[码碼](?![学學])|口令|暗[号號]|(?:[验驗][证證]|安全|授[权權]|解[锁鎖]|通行|pin ?)[码碼]"
)
_KEY_WORDS = (
    r"(?:(?<![a-z])|api|access|auth|secret|app|bot)(?:key|token|secret|credentials?)(?![a-z])"
    r"|[密秘私金][钥鑰]|令牌|[权權]杖"
)
_LABEL = re.compile(rf"(?P<password>{_PASSWORD_WORDS})|(?P<key>{_KEY_WORDS})|\blogin\b|[账帳][号號]", re.I)
_BECOMES = r"(?:[改换換设設]|[设設][置定]|重[置设設]|更新|修改|[变變])了?[成为為]了?"
_VERB = rf"\bis\b|\bwas\b|\bnow\b|就是|{_BECOMES}|如下|是|[为為]|[:=：]"
_IS = rf"[\s\"'*`]{{0,4}}(?:(?:{_VERB})[\s*]{{0,4}}){{1,3}}"
_VALUE = (
    r"(?:[\"“「『`']([^\"”」』`'\n]{3,80})[\"”」』`']"
    r"|[\"'“「`]?([^\s,，。;；、\"'”」`:：][^\s,，。;；、\"'”」`]{2,200}))"
)
# Right after these, even a plain word is the password.
_PASSWORD = re.compile(
    rf"(?:(?:{_PASSWORD_WORDS})(?: (?:for|to|of|on|at) [\w .-]{{1,30}}?)?{_IS}"
    rf"|(?:chang|set|reset|updat)\w{{0,3}} (?:[\w'-]{{1,20}} ){{0,3}}(?:{_PASSWORD_WORDS}) to )"
    rf"{_VALUE}",
    re.I,
)
_NO_PASSWORD = re.compile(
    r"(?:required|needed|wrong|incorrect|invalid|correct|expired|stored|saved|kept|written|changed|reset|set|the"
    r"|not|too|very|still|now|also|same|weak|strong|long|short|empty|missing|optional|hashed|encrypted|something"
    r"|what|being|only|always|never|under|your|his|her|their|our|this|that)$|什[么麼]|多少|在?哪|怎[么麼]|[啥吗嗎]|[不错錯][是对對误誤的]",
    re.I,
)
_TOKEN = re.compile(r"[A-Za-z0-9!@#$%^&*+_~][A-Za-z0-9!@#$%^&*+_~./=?-]{3,200}")
_HARMLESS = re.compile(
    r"(?:sha|md|aes|rsa|argon|pbkdf|utf|base|oauth|wpa|rfc|iso|ipv|tls|ed|fido|win|windows|ios|python|x)-?\d[\w.-]{0,6}"
    r"|v?\d+(?:[./-]\d+)+\w{0,3}|\d+(?:st|nd|rd|th|[ap]m|[kmg]b?|s|ms)|\d+-[a-z]+|1password"
    r"|(?-i:[A-Z]{2,8}-\d+|(?:PR|MR)?#\d+)"
    r"|[\w./-]+\.(?:[a-z]{2,4})",
    re.I,
)
_LEADS_TO_VALUE = re.compile(
    r"(?:^|\b(?:is|was|to|be|became|now|it's|use|from)|[是为為成了用:：=→>，,])[\s\"'“「*`]*$", re.I
)
_NAMES_IT = re.compile(
    r"[\s\"'”」`,，—-]{0,4}(?:(?:is|was|as|will be|for|that's|that is) (?:[\w'-]{1,20} ){0,4}|\("
    r"|[这這那]?(?:就?是|[当當作做][作为為成]?)[^，。,.\n]{0,12})",
    re.I,
)
_SENTENCE_END = re.compile(
    r"(?:[。；]|[.;](?:\s|$))(?!\s{0,3}(?:it's|it is|the new|new one|now\b|[现現]在|新的|改成))|\n\n", re.I
)
_REACH = 70
_IN_LINK = re.compile(
    r"://[^\s:/@]{0,100}:([^\s/@]{1,200})@"
    r"|[?&#;][\w-]{0,30}?(?:token|key|secret|sig|signature|password|passwd|pwd|auth|phone|mobile)=([^\s&#]{4,500})",
    re.I,
)
_CARD = re.compile(
    r"(?:card(?: number| no\.?)?|卡[号號]|[银銀]行卡|信用卡)[^\d\n]{0,12}(\d(?:[ -]?\d){12,18})", re.I
)
_WORD = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]{14,}")
# Thirty-two digits are as often a key as a checksum, so they need a word that says which.
_HASH = re.compile(
    r"(?<![A-Za-z0-9])(?=\d{0,63}[a-f])(?:[0-9a-f]{7,31}|[0-9a-f]{33,40}|[0-9a-f]{64})(?![A-Za-z0-9])"
    r"|(?i:(?:md5|hash|checksum|commit|哈希|校[验驗])[^\n\d]{0,30}?(?<![a-z])[0-9a-f]{14,64}(?![a-z0-9]))"
)
_KEPT_WHOLE = re.compile(f"((?i:{LINK.pattern}|{BARE_ADDRESS.pattern})|{_HASH.pattern})")
_NARROW_DIGITS = str.maketrans("０１２３４５６７８９", "0123456789")
_ENDS_SENTENCE = ".!?)）"
_MIN_REMEMBERED = 6


class Masker:
    """Masks secrets and remembers them, since the agent's answer often repeats one with no label."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._seen: set[str] = set()
        self._was_asked = False
        self.secrets_seen = 0
        """How many values it has had to remember."""

    def __call__(self, text: str) -> str:
        text = visible(text).translate(_NARROW_DIGITS)
        # A password often comes in a message of its own, after one that speaks of it.
        if self._was_asked and _TOKEN.fullmatch(alone := text.strip()) and _could_be_secret(alone, "", True):
            text = self._hide(text, [(text.index(alone), text.index(alone) + len(alone))])
        self._was_asked = any(found["password"] for found in _LABEL.finditer(text[-200:]))
        text = self._hide(text, [found.span(found.lastindex or 0) for found in _IN_LINK.finditer(text)])
        text = self._hide(text, list(_labelled_values(text)))
        text = self._secrets.mask(text)
        for secret in sorted(self._seen, key=len, reverse=True):
            text = text.replace(secret, MASK)
        pieces = _KEPT_WHOLE.split(_CARD.sub(lambda found: found[0].replace(found[1], PRIVATE), text))
        pieces[::2] = [mask_private(_WORD.sub(_unless_plain, prose)) for prose in pieces[::2]]
        pieces[1::2] = [mask_private(each) if "@" in each else each for each in pieces[1::2]]
        return "".join(pieces)

    def _hide(self, text: str, spans: list[tuple[int, int]]) -> str:
        kept, at = [], 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            value = text[start:end].rstrip(_ENDS_SENTENCE)
            if start < at or not value or MASK in value:
                continue
            # A password that is a plain word must not take that word out of the whole conversation.
            if len(value) >= _MIN_REMEMBERED and not value.isalpha():
                self._seen.add(value)
                self.secrets_seen += 1
            kept += [text[at:start], MASK]
            at = start + len(value)
        return "".join([*kept, text[at:]])


def _labelled_values(text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each value that a word near it, in any wording, calls a password or a key."""
    text = LINK.sub(lambda link: "\t" * len(link[0]), text.replace(MASK, "\t" * len(MASK)))
    for found in _PASSWORD.finditer(text):
        if not _NO_PASSWORD.match((found[1] or found[2]).rstrip(_ENDS_SENTENCE + "？")):
            yield found.span(found.lastindex or 0)
    tokens = {found.start(): found for found in _TOKEN.finditer(text)}
    for label in _LABEL.finditer(text):
        for start in range(max(0, label.start() - _REACH), label.start()):
            if (token := tokens.get(start)) and _NAMES_IT.fullmatch(text, token.end(), label.start()):
                yield from [token.span()] if _is_value_of(label, token[0], "") else []
        after = label.end()
        stop = _SENTENCE_END.search(text, after, after + _REACH)
        # A value may follow its label with nothing between: `key=abc123`.
        joined = _TOKEN.match(text, after + text.startswith("=", after))
        later = map(tokens.get, range(after + 1, stop.start() if stop else after + _REACH))
        for token in filter(None, [joined, *later]):
            if _is_value_of(label, token[0], text[after : token.start()]):
                yield token.span()


def _is_value_of(label: re.Match[str], token: str, lead: str) -> bool:
    """Return whether the token is the secret that the label speaks of. `lead` stands between the two."""
    value = token.rstrip(_ENDS_SENTENCE)
    if _HASH.fullmatch(value) and re.search(r"(?:commit|\bin|提交)\s*$", lead, re.I):
        return False
    if label["key"]:
        return _could_be_secret(value, lead, False) and (
            len(value) >= 12 or bool(_LEADS_TO_VALUE.search(lead))
        )
    if label["password"]:
        return _could_be_secret(value, lead, True) and (label[0].lower() != "pin" or value.isdigit())
    return lead.rstrip().endswith("/") and _could_be_secret(value, "", True)  # "login: lin / Otter4419"


def _could_be_secret(value: str, lead: str, is_password: bool) -> bool:
    if _HARMLESS.fullmatch(value):
        return False
    if value.isdigit():
        is_year = len(value) == 4 and value.startswith(("19", "20")) and len(lead) > 5
        return is_password and not is_year and bool(_LEADS_TO_VALUE.search(lead))
    has_sign = re.search(r"\d|[A-Za-z][!@#$%^&*]+[A-Za-z]" if is_password else r"\d", value)
    return bool(has_sign) and len(value) >= (5 if is_password else 8)


def _unless_plain(word: re.Match[str]) -> str:
    return MASK if len(re.findall(r"[A-Za-z][0-9]|[0-9][A-Za-z]", word[0])) >= 4 else word[0]
