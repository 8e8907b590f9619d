"""Sanitizing and comparing text, so that strangers' words are safe to store, print and quote."""

import re
import unicodedata

# Controls, lone surrogates, and characters that hide or reorder text. The zero-width joiner
# is kept between emoji only.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u180e\u200b\u200c\u200e\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ud800-\udfff\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e0fff"
    "\u17b4\u17b5\u180b-\u180d\u180f\ufe00-\ufe0d\U0001bca0-\U0001bca3\U0001d173-\U0001d17a]"
    "|\u200d(?![\u2600-\u27bf\U0001f000-\U0001faff])"
)
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)")
_MARKUP = str.maketrans("<>[]`|", "‹›()'/")
_COPY_LENGTH = 24
CJK = "\u3400-\u9fff\uf900-\ufaff"
"""Chinese characters, as the inside of a character class."""

_OTHER_ENDINGS = "中国|中國|公司|网络|網絡|网址|网站|商城|在线|香港|台湾|台灣|рф|한국|xn--[a-z0-9-]{2,30}"
LINK = re.compile(
    # A host in any script, which its ending marks off from the prose that follows.
    rf"(?:[a-z][a-z0-9+]{{1,9}}://|www\.)(?:[\w-]{{1,63}}+\.){{1,5}}(?:{_OTHER_ENDINGS})(?:/[^\s，。<>\"')]*)?"
    rf"|[a-z][a-z0-9+]{{1,9}}://[{CJK}][\w-]{{0,62}}+(?:[.。][\w-]{{1,63}}+){{1,5}}(?:/[^\s，。<>\"')]*)?"
    r"|(?:[a-z][a-z0-9+]{1,9}://(?:[^\s./]{1,63}\.(?=\w))?|www\.)"
    r"[^\s<>\"'`()\[\]\u2018-\u201d\u3000-\u9fff\uff00-\uffef]+",
    re.I,
)
# Chat programs make links of these too. Endings that are also those of files (.md, .py, .sh) are left out.
BARE_ADDRESS = re.compile(
    r"(?<![a-z0-9-])(?!(?:(?:asp|ado|vb|ml)\.net|socket\.io|(?:fast|character|x)\.ai)(?![a-z0-9/-]|\.\w))"
    # Nor is a method of a logger, or one that is called.
    r"(?!(?:(?:self|this)\.)?_?(?:log|logger|logging|console)\.info(?![a-z0-9/-]|\.\w))"
    r"(?![a-z0-9.]{1,60}\.(?:info|link|store|top|app|dev)\((?:\)|f?[\"']))"
    r"(?:(?:[a-z0-9._+-]{1,64}+@)?(?:[a-z0-9-]{1,63}+\.){1,5}"
    r"(?:com|cn|net|org|io|ai|co|me|cc|ly|gg|ru|app|dev|top|xyz|vip|info|link|site|shop|example"
    r"|biz|club|online|store|icu|tk|pw|tv|hk|tw|uk|de|jp|edu|gov)(?![a-z0-9-])"
    r"|(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?::[0-9]{2,5}|(?=/)))(?:/[!-~]*)?"
    rf"|(?<![\w-])[\w-]{{1,63}}+\.(?:(?:{_OTHER_ENDINGS})(?!\w)"
    r"|(?<=[^ -~]\.)(?:com|cn|org|ru|top|xyz|vip)(?![a-z0-9-]))"
    r"(?:/[!-~]*)?",
    re.I,
)


def visible(text: str) -> str:
    """Remove terminal escapes and invisible characters. Line breaks stay."""
    lines = text.replace("\r\n", "\n").replace("\u2028", " ").replace("\u2029", " ")
    return _INVISIBLE.sub("", _ESCAPES.sub("", lines))


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def head_and_tail(text: str, limit: int) -> str:
    """Shorten a text in the middle, since the point of a long post is often in its last lines."""
    tail = limit * 2 // 5
    return text if len(text) <= limit else f"{text[: limit - tail - 3].rstrip()}[…]{text[-tail:].lstrip()}"


def quotation(text: str) -> str:
    """Mark each line as someone else's words, so that none can pass for ours."""
    return "\n".join(f"> {line}" for line in visible(text).splitlines() if line.strip())


def marked_if_copied(account: str, safe: str) -> str:
    """Return a model's account whole: as a quotation on a new line, if `own_words` cut it to make `safe`."""
    is_ours = one_line(account, 50_000).rstrip(".。") == safe.rstrip(".。")
    return account if is_ours else "\n" + quotation(account)


def is_chinese(text: str) -> bool:
    return re.search(f"[{CJK}]", text) is not None


def chinese_number(written: str) -> int:
    """Read Chinese numerals, such as 十五 or 一千二百. Of two digits in a row, the last counts."""
    total = digit = 0
    for char in written.replace("两", "二"):
        if char == "万":
            total, digit = (total + digit or 1) * 10_000, 0
        elif char in "十百千":
            total, digit = total + (digit or 1) * 10 ** ("十百千".index(char) + 1), 0
        else:
            digit = "零一二三四五六七八九".index(char)
    return total + digit


def one_line(text: str, limit: int = 200) -> str:
    return shorten(" ".join(visible(text).split()), limit)


def sanitize_line(text: str, limit: int = 200) -> str:
    """Reduce text to one line with no link, tag or marker, safe inside a note or a notice."""
    return one_line(BARE_ADDRESS.sub("…", LINK.sub("…", visible(text))).translate(_MARKUP), limit)


def clean_name(name: str, limit: int = 16) -> str:
    """Reduce a stranger's name to letters, digits and spaces, so that it cannot carry markup."""
    plain = unicodedata.normalize("NFKC", visible(name))
    line = one_line(re.sub(r"[^\w\-· ]+", " ", plain), limit)
    # Sixteen Chinese characters are room for a whole order.
    most = max(10, limit * 2 // 3)
    return shorten(line, most) if len(re.findall(f"[{CJK}]", line)) > most else line


def normalize(text: str) -> str:
    """Normalize text for comparison: one width, one case, single spaces."""
    return " ".join(unicodedata.normalize("NFKC", visible(text)).casefold().split())


def mentions(normalized: str, word: str) -> bool:
    """Check normalized text for a word. A Latin word must stand alone, or with a plural `s`."""
    word = normalize(word)
    if not word or word not in normalized:
        return False
    if not word.isascii():
        return True
    return re.search(rf"(?<![a-z0-9]){re.escape(word)}(?:e?s)?(?![a-z0-9])", normalized) is not None


def links_in(*texts: str) -> list[str]:
    """Return the web and mail addresses in the texts, normalized for comparison."""
    text = normalize("\n".join(texts))
    found = LINK.findall(text) + BARE_ADDRESS.findall(LINK.sub(" ", text))
    return sorted({re.sub(r"^(?:https?://)?(?:www\.)?", "", link).rstrip(".,;:!?)/") for link in found})


def own_words(account: str, *sources: str, limit: int = 200) -> str:
    """Sanitize a model's summary of strangers' text, and cut out any passage that it copied.

    Notes and notices are read by an agent that has tools, so nothing may reach them as it came.
    """
    line = sanitize_line(account, 4 * limit)
    original = "\n".join(sanitize_line(source, 50_000) for source in sources).lower()
    copied = _copied_positions([(place, char.lower()) for place, char in enumerate(line)], original)
    # Again by letters alone, since a copy in other spacing, punctuation or width is still a copy.
    letters = [(place, bare) for place, char in enumerate(line) if (bare := _letters(char))]
    copied |= _copied_positions(letters, _letters(original))
    kept = "".join("…" if place in copied else char for place, char in enumerate(line))
    return shorten(re.sub("…+", "…", kept), limit)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def _copied_positions(chars: list[tuple[int, str]], original: str) -> set[int]:
    """Find the positions of every long enough run of `chars` that occurs in the original."""
    copied: set[int] = set()
    for start in range(len(chars)):
        run, weight = "", 0
        for place, char in chars[start : start + _COPY_LENGTH]:
            # A Chinese character says about as much as two Latin ones.
            run, weight = run + char, weight + (1 if char.isascii() else 2)
            if weight >= _COPY_LENGTH:
                if run in original:
                    copied.update(range(chars[start][0], place + 1))
                break
    return copied


def estimate_tokens(text: str) -> int:
    """Estimate tokens where the provider gives no count: one per Chinese character or 3.5 Latin."""
    ascii_length = len(text.encode("ascii", "ignore"))
    return round(ascii_length / 3.5) + len(text) - ascii_length


def padded(text: str, width: int) -> str:
    """Add spaces up to a width in columns, where a Chinese character takes two."""
    return text.ljust(width - sum(unicodedata.east_asian_width(each) == "W" for each in text))
