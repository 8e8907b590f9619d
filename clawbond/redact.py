"""Finding secrets and private details in text."""

import re
import unicodedata
from datetime import date

from clawbond.text import normalize, visible

MASK = "[secret]"
PRIVATE = "[private]"
_SHORTEST_SECRET = 8  # Shorter "keys" are placeholders, such as Ollama's "ollama".

_START = r"(?<![A-Za-z0-9])"
_KEY_SHAPED = re.compile(
    "|".join(
        [
            r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
            _START + r"(?:sk|pk|rk)[-_](?=[A-Za-z_-]{0,40}[0-9])[A-Za-z0-9_-]{14,}",
            _START + r"(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|gsk_|xai-|AIza)[A-Za-z0-9_-]{20,}",
            _START + r"(?:AKIA|ASIA|LTAI|AKID)[A-Za-z0-9]{12,}",
            _START + r"eyJ[A-Za-z0-9_-]{8,2000}+\.[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]*",
            _START + r"[0-9a-f]{32}\.[A-Za-z0-9]{16}",
            r"(?<!\d)\d{6,12}:AA[A-Za-z0-9_-]{28,}",  # A Telegram bot's token,
            _START
            + r"[MNO][A-Za-z0-9_-]{23,27}+\.[A-Za-z0-9_-]{6}\.[A-Za-z0-9_-]{27,}",  # and a Discord bot's.
            _START + r"(?:npm_[A-Za-z0-9]{30,}|pypi-AgE[A-Za-z0-9_-]{30,}|xapp-\d-[A-Za-z0-9-]{20,})",
            r"(?:(?<=hooks\.slack\.com/services/)|(?<=/api/webhooks/)|(?<=/bot/v2/hook/))[\w/-]{20,}",
            r"(?<=[Bb]earer )(?=[A-Za-z._~+/-]{0,40}[0-9])[A-Za-z0-9._~+/=-]{16,}",
        ]
    )
)
# A value with a digit in it, after a word that says what it is: "password: x", "密钥是 x".
_LABELLED = re.compile(
    r"((?:api[ _-]?key|secret(?:[ _-]?key)?|access[ _-]?token|password|passwd|密[码碼钥鑰]|金鑰|口令|令牌)"
    r"[\"']?\s{0,3}(?:is|是|为|為|[:=：])\s{0,3}[\"']?)"
    r"(?=[A-Za-z!@#$%^&*_+./-]{0,40}[0-9])[A-Za-z0-9!@#$%^&*_+./=-]{8,}",
    re.I,
)
_MOBILE = re.compile(r"(?<!\d)(?:86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}(?!\d)")
_OTHER_PHONE = re.compile(
    r"\+\d{1,3}(?:[ -]?\(?\d\)?){8,12}(?!\d)|(?<!\d)(?:0\d{2,3}-\d{7,8}|\(?\d{3}\)?[ -]\d{3}-\d{4})(?!\d)"
)
_RESIDENT_ID = re.compile(r"(?<!\d)[1-8]\d{16}[\dx](?![\dx])", re.I)
_CARD = re.compile(
    r"(?<![0-9A-Za-z])(?<!\d[ .-])(?:[2-6]\d{3}([ -])\d{4}\1\d{4}\1\d{4}(?:\1\d{3})?"
    r"|3[47]\d\d([ -]?)\d{6}\2\d{5}"
    r"|(?:4\d|5[1-5]|35|6[025])\d{14}|62\d{17})(?![0-9A-Za-z])"
)


class Secrets:
    """Our own tokens and keys, which must appear in nothing that is stored, printed or sent."""

    def __init__(self) -> None:
        self._known: list[str] = []

    def add(self, *values: str | None) -> None:
        fresh = {value for value in values if value and len(value) >= _SHORTEST_SECRET}
        self._known = sorted({*self._known, *fresh}, key=len, reverse=True)

    def mask(self, text: str) -> str:
        """Replace our secrets, and anything shaped like a key."""
        # One that invisible characters split would come together when the text is cleaned.
        plain = visible(text)
        if plain != text and (masked := self._mask(plain)) != plain:
            return masked
        return self._mask(text)

    def _mask(self, text: str) -> str:
        for secret in self._known:
            text = text.replace(secret, MASK)
        return _LABELLED.sub(rf"\1{MASK}", _KEY_SHAPED.sub(MASK, text))

    def found_in(self, text: str) -> bool:
        """Check for a secret, even one of ours that was spaced out or changed in case."""
        squeezed = normalize(text).replace(" ", "")
        narrow = unicodedata.normalize("NFKC", text)
        return self.mask(narrow) != narrow or any(secret.casefold() in squeezed for secret in self._known)


def private_detail(text: str) -> str | None:
    """Name the kind of personal number that the text holds, if any."""
    plain = normalize(text)
    if any(_is_resident_id(number) for number in _RESIDENT_ID.findall(plain)):
        return "an ID number"
    if _MOBILE.search(plain) or _OTHER_PHONE.search(plain):
        return "a phone number"
    if any(_is_card(found[0]) for found in _CARD.finditer(plain)):
        return "a card number"
    return None


def phone_numbers(text: str) -> list[str]:
    """Return the digits of each phone number in the text."""
    plain = normalize(text)
    return [re.sub(r"\D", "", found)[-10:] for found in _MOBILE.findall(plain) + _OTHER_PHONE.findall(plain)]


def mask_private(text: str) -> str:
    """Replace phone, ID and bank card numbers."""
    text = _CARD.sub(lambda found: PRIVATE if _is_card(found[0]) else found[0], text)
    text = _RESIDENT_ID.sub(lambda found: PRIVATE if _is_resident_id(found[0].lower()) else found[0], text)
    return _OTHER_PHONE.sub(PRIVATE, _MOBILE.sub(PRIVATE, text))


def _is_card(number: str) -> bool:
    """Check the last digit (Luhn), since other long numbers are common."""
    digits = [int(char) for char in reversed(number) if char.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _is_resident_id(number: str) -> bool:
    """Check the birth date and the check digit (GB 11643), since platform ids have 18 digits too."""
    try:
        born = date(int(number[6:10]), int(number[10:12]), int(number[12:14]))
    except ValueError:
        return False
    total = sum(int(digit) * pow(2, 17 - place, 11) for place, digit in enumerate(number[:17]))
    return 1900 <= born.year <= 2100 and "10x98765432"[total % 11] == number[17]
