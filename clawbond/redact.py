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
            r"(?<=[Bb]earer )(?=[A-Za-z._~+/-]{0,40}[0-9])[A-Za-z0-9._~+/=-]{16,}",
        ]
    )
)
# A value with a digit in it, after a word that says what it is: "password: x", "密钥是 x".
_LABELLED = re.compile(
    r"((?:api[ _-]?key|secret(?:[ _-]?key)?|access[ _-]?token|password|passwd|密码|密钥|口令|令牌)"
    r"[\"']?\s{0,3}(?:is|是|为|[:=：])\s{0,3}[\"']?)"
    r"(?=[A-Za-z!@#$%^&*_+./-]{0,40}[0-9])[A-Za-z0-9!@#$%^&*_+./=-]{8,}",
    re.I,
)
_MOBILE = re.compile(r"(?<!\d)(?:86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}(?!\d)")
_OTHER_PHONE = re.compile(
    r"\+\d{1,3}(?:[ -]?\(?\d\)?){8,12}(?!\d)|(?<!\d)(?:0\d{2,3}-\d{7,8}|\(?\d{3}\)?[ -]\d{3}-\d{4})(?!\d)"
)
_RESIDENT_ID = re.compile(r"(?<!\d)[1-8]\d{16}[\dx](?![\dx])", re.I)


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
    return None


def phone_numbers(text: str) -> list[str]:
    """Return the digits of each phone number in the text."""
    plain = normalize(text)
    return [re.sub(r"\D", "", found)[-10:] for found in _MOBILE.findall(plain) + _OTHER_PHONE.findall(plain)]


def mask_private(text: str) -> str:
    """Replace phone and ID numbers."""
    text = _RESIDENT_ID.sub(lambda found: PRIVATE if _is_resident_id(found[0].lower()) else found[0], text)
    return _OTHER_PHONE.sub(PRIVATE, _MOBILE.sub(PRIVATE, text))


def _is_resident_id(number: str) -> bool:
    """Check the birth date and the check digit (GB 11643), since platform ids have 18 digits too."""
    try:
        born = date(int(number[6:10]), int(number[10:12]), int(number[12:14]))
    except ValueError:
        return False
    total = sum(int(digit) * pow(2, 17 - place, 11) for place, digit in enumerate(number[:17]))
    return 1900 <= born.year <= 2100 and "10x98765432"[total % 11] == number[17]
