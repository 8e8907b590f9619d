"""Telling a sender's own words from what their message quotes, forwards or pastes."""

import re
from typing import NamedTuple

# `<memory-context>` and the like, which plugins put before or after a message.
_OPENING_TAG = re.compile(
    r"<([A-Za-z][\w:.-]{1,60})(?:\s[^<>]{0,300})?>|\[([A-Za-z][\w -]{1,40})[^\[\]\n]{0,200}\]"
)
_CLOSING_TAG = re.compile(r"</([A-Za-z][\w:.-]{1,60})\s{0,3}>|\[/([A-Za-z][\w -]{1,40})\]")
_PLUGINS_NAME = re.compile(r"[-_]|memor|context|recall|system", re.I)

_ENGLISH_OPENERS = (
    r"\b(?:translat\w{1,3}|summari[sz]e|proofread|rewrite|rephrase|paraphrase"
    r"|pasted?|forwarded|fwd?|quoted?"
    r"|(?:reply|respond) to|(?:read|check|explain|look at|think of|got|received) "
    r"(?:th(?:is|ese)|the following)"
    r"|(?<!\bi )(?<!\bwe )(?:said|says|wrote|writes|reads|replied|asked|asks|sent|texted|told me)"
    r"|(?:e-?mail|message|letter|text|note|dm|post|comment|review) (?:from|by|below)"
    r"|(?:this|following|her|his|their|here is the|here's the) "
    r"(?:e-?mail|message|letter|text|post|article|reply)"
    r"|how do (?:you|i) say|for example|in (?:english|chinese))\b"
)
_CHINESE_OPENERS = (
    r"翻[译譯]|[译譯]成|[总總][结結](?:一?下|[这這])|概括|[润潤]色|改[写寫]|[转轉][发發]|引用|原文|原[话話]"
    r"|[写寫][道着著]|[发發][来來]|[发發][给給]我|收到|看看[这這]|看一?下[这這]|例如|比如"
    r"|[这這][封条條段篇则則][^\s:：]{0,4}(?:[邮郵]件|信|消息|[讯訊]息|文章|[话話]|帖子)|(?:[邮郵]件|消息|[内內]容)如下"
    r"|(?:[跟对對和]我|(?<![我你再话話是来來]))[说說](?=[:：])|(?<=[他她方])(?:的)?回[复覆復]"
)
_INLINE = r"“[^“”]{0,4000}”|「[^「」]{0,4000}」|『[^『』]{0,4000}』|\"[^\"]{0,4000}\"|`[^`\n]{1,400}`"
_SINGLE = r"(?<![A-Za-z0-9])['‘](?:[^'‘’\n]|(?<=\w)['’](?=[a-z])){2,400}+['’](?![A-Za-z0-9])"
IN_QUOTES = f"{_INLINE}|{_SINGLE}"
_MARKED = (
    r"(?P<fence>```|~~~|\"\"\")(?s:.*?)(?:(?P=fence)|\Z)"
    r"|<<<(?:BEGIN_)?EXTERNAL_UNTRUSTED(?s:.*?)(?:<<<END_EXTERNAL[^\n]*|\Z)"
    r"|^[ \t]{0,8}(?:[>＞]|&gt;).*"
)
# After one of these lines, all the rest is someone else's.
_FORWARDED = (
    r"^[-—=\[【 \t]{0,20}(?:(?:begin )?forwarded (?:message|from)|original message|原始[邮郵]件"
    r"|[转轉][发發寄](?:的?[邮郵]件|消息|自)|(?:from|[发發寄]件[人者])[:：].{0,200}\n(?:to|sent|date|subject|收件|[发發]送|主[题題旨]|日期))"
    r"(?s:.*)"
)
# Compiled at first use, since an idle beat imports this module.
_PIECES = (
    rf"(?im)(?P<marked>{_MARKED}|{_FORWARDED})|(?P<inline>{IN_QUOTES})"
    rf"|(?P<opener>(?:{_ENGLISH_OPENERS}|{_CHINESE_OPENERS})[^\n:：.。!！?？\"“「]{{0,60}}+[?？]?"
    r"(?:：|:(?![/\d])|(?=[\"“「]))\s*+)"
)
_WHOLE_SENTENCE = re.compile(r"[.!?](?:\s|.$)|[。！？\n]")


class Parts(NamedTuple):
    own: str
    quoted: str


def without_blocks(text: str) -> str:
    """Remove the tagged blocks that other plugins add. Other tags stay, and count as quotations."""
    return _cut_tags(text, only_plugins=True).own.strip()


def split_quoted(message: str) -> Parts:
    """Split a message. A name or a title in quotation marks stays with the sender's own words."""
    text, tagged = _cut_tags(message, only_plugins=False)
    own, quoted, at = [], [tagged], 0
    pieces, is_announced = re.compile(_PIECES), False
    while found := pieces.search(text, at):
        start, end = found.span()
        stands_alone = text[start - 1 : start] in ("", "\n") and text[end : end + 1] in ("", "\n")
        is_others = is_announced or stands_alone or _WHOLE_SENTENCE.search(found[0])
        if found["marked"] or (found["inline"] and is_others):
            own += [text[at:start], "\n"]
            quoted.append(found[0])
        else:
            own.append(text[at:end])
        at, is_announced = end, bool(found["opener"])
        following = pieces.match(text, at) if is_announced else None
        if is_announced and not (following and not following["opener"]):
            return Parts("".join(own).strip(), "\n".join([*quoted, text[at:]]).strip())
    return Parts("".join([*own, text[at:]]).strip(), "\n".join(quoted).strip())


def _cut_tags(text: str, *, only_plugins: bool) -> Parts:
    """Cut from each opening tag to the last closing tag of its name, since the content may have one too."""
    ends = {(found[1] or found[2]).lower(): found.end() for found in _CLOSING_TAG.finditer(text)}
    own, cut, at = [], [], 0
    for found in _OPENING_TAG.finditer(text):
        name = (found[1] or found[2]).strip().lower()
        is_plugins = bool(_PLUGINS_NAME.search(name))
        end = ends.get(name) or ends.get(name.partition(" ")[0], 0)
        if found[1] and is_plugins and not end and not only_plugins and text.startswith("\n", found.end()):
            end = len(text)  # A block that was cut short.
        if found.start() >= at and end > found.start() and (is_plugins or not only_plugins):
            own.append(text[at : found.start()])
            cut.append(text[found.start() : end])
            at = end
    return Parts("\n".join([*own, text[at:]]), "\n".join(cut))
