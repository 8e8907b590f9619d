"""Sorting the owner's free-form checklist into checks, notes and records of past runs.

No parser knows every way of writing a list, so a block must show that it is anything but a check for
every beat. Only records are left out.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from clawbond.memory.checks.intervals import Period, has_vague_interval, stated_period, without_period
from clawbond.memory.checks.outline import Block, Section, outline
from clawbond.text import normalize

Mode = Literal["unstated", "every", "rotating", "notes", "log"]

_ROTATING = re.compile(
    r"rotating|rotation\b(?<!log rotation)(?<!key rotation)"
    r"|rotate(?: through| between| \d|\W*$)|round.robin|in turn|(?:pick|choose|do|only) one\b|one per"
    r"|[轮輪][流换換替转轉]|[做选選挑查]一[项項个個件]"
)
_PERIODIC = re.compile(r"periodic|定期|[轮輪][询詢]")
_IN_TURNS = re.compile(r"rotat|[轮輪]流|\bone\b|一[项項个個件]")
_BEAT = (
    r"(?:every|each|per|all) (?:single )?(?:heart ?)?(?:beat|tick|wake(?:.?up)?|poll|cycle)s?\b"
    r"|每一?[次个個轮輪]? ?(?:心跳|heartbeat|[唤喚]醒)"
)
_EVERY = re.compile(rf"{_BEAT}|(?:every|each) (?:time|run)|\balways\b|每一?[次轮輪]|必做")
_OWN_EVERY = re.compile(rf"{_BEAT}|(?:^|\()(?:always|every time|每次|必做)")
# "Firewall rules" and "Release notes" are topics, so only these words may come first.
_NOTES_TITLE = re.compile(
    r"(?:(?:general|global|ground|important|other|extra|additional|heartbeat|execution|report(?:ing)?|response"
    r"|reply|output|alert(?:ing)?|notification|safety|hard|core|house) )?"
    r"(?:notes?|rules?|guidelines|principles|policy|constraints|format)"
    r"|(?:check )?state(?: file| tracking)?|track(?:ing)?(?: state)?|examples?|paused|disabled|purpose"
    r"|(?:when to|stay (?:quiet|silent)|quiet hours|do not disturb|if nothing).*"
    r"|(?:[执執]行|心跳|通用|基本|重要|核心|其他|使用|[汇匯彙]?[报報]告?|通知|回[复覆]|[输輸]出|安全)?"
    r"(?:[说說]明|[备備][注註]|注意(?:事[项項])?|[规規原][则則]|示例|[范範]例|格式(?:要求)?)"
    r"|已?(?:[暂暫]停|停用)|追[踪蹤][状狀][态態]|[状狀][态態](?:追[踪蹤]|文件|[档檔]|[记記][录錄])"
    r"|(?:安[静靜]|[静靜]默|免打[扰擾]|勿[扰擾]).{0,4}"
)
_LOG_TITLE = re.compile(
    r"(?:(?:heartbeat|run|execution|activity|status|recent|past|previous|last|latest) )*"
    r"(?:log|history|results)"
    r"|check (?:log|history|results)|(?:heartbeat|run|execution) logs|done|completed(?: \w+)?|已完成.{0,3}"
    r"|(?:recent|past|previous|last|latest) (?:runs?|checks?|heartbeats?|beats?|activity)"
    r"|(?:心跳|[执執运運]行|[检檢巡][查检檢]|[历歷]史|最近|上次)+(?:[记記纪紀][录錄]|日[志誌]|[历歷]史|[结結]果)"
    r"|[记記纪紀][录錄]|[历歷]史|今日[状狀][态態]"
)
_MAYBE_LOG_TITLE = re.compile(r"\b(?:logs?|history|journal)\b|日[志誌]|[记記纪紀][录錄]")
_RULE = re.compile(
    r"(?:if (?:nothing|no |none|all |everything)|otherwise|else|reply|respond|nothing|all clear|late night"
    r"|(?:如果|若)?(?:都|一切|全部)?(?:[没沒无無]|正常)|否[则則]|回[复覆復]).*(?:heartbeat_ok|no_reply)"
    r"|(?:track|record|log|store|use|update|read|state|[记記][录錄]|更新|[状狀][态態])"
    r".*heartbeat-state\.json"
    r"|.*clawbond['\"]? checks|keep (?:this|it|checks|replies|messages) |this file|[此本]文件|add tasks below"
    r"|(?:never|don['’]t|do not) (?!forget|miss|let|skip)|(?:不要|禁止|[请請]?勿|不得)(?!忘|漏|[错錯][过過])"
    r"|(?:be (?:brief|concise)|stay (?:quiet|silent)|quiet hours|no (?:messages|alerts|notifications))\b"
    r"|(?:note|rule|注意?|[备備][注註]|[规規原][则則]|[说說]明)\W{0,2}:|.{0,20}(?:不要?|勿|免)(?:主[动動])?打[扰擾]"
    r"|心跳(?:[频頻]率|[间間]隔)|heartbeat (?:interval|frequency|runs every)"
    r"|(?:last (?:run|check(?:ed)?|updated?)|next run|updated|上次\w\w|最[后後]更新)\W{0,2}:"
)
_ONLY_ABOUT_REPLYING = re.compile(
    r"heartbeat_ok|no_reply|clawbond['\"]? checks|keep this file|add tasks below"
)
_DATE = (
    r"20\d\d ?[-/.年] ?\d\d?[-/.月]\d\d?|\d\d?月\d\d?"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* \d"
)
_STAMP = re.compile(
    rf"(?:(?:time|date|[时時][间間])\W+)?(?:{_DATE}|\d\d?[-/:]\d\d"
    r"|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)"
    r"(?:day)?\b|yesterday|today|[昨今前][天日晚]|(?:[周週]|星期)[一二三四五六日天])"
)
_OUTCOME = re.compile(
    r"[✅✓✔❌]|已[发發完执執检檢处處修]|正常|成功|失[败敗]|[无無][异異]常"
    r"|\b(?:ok|fine|done|all clear|failed)\W*$"
)
_TO_DO = re.compile(
    r"\[ \]|\b(?:todo|remind|must|should|if|whether|make sure|retry|follow up)\b"
    r"|提醒|待[办辦处處修]|[记記]得|是否|如果|需要"
    r"|^[^a-z\u3400-\u9fff]*"
    r"(?:(?:check|scan|review|look|read|run|send|rotate|tail|watch|verify|confirm|clean) (?!ok)"
    r"|(?:[检檢]查|查看|[扫掃]描|清理|[确確][认認])(?!.*(?:正常|完成|[无無][异異]常|[通][过過])))"
)
_LOG_COLUMN = re.compile(r"\b(?:outcome|result)s?\b|[结結]果")
_FILLER = re.compile(
    r"\b(?:frequency|interval|cadence|schedule|when|run|runs|do|checks?|tasks?|items?|jobs?|routine|these|this"
    r"|the|following|them|all|of|at|on|once|only|about|roughly|and)\b|[频頻]率|[间間]隔|[周週]期|[时時][间間]|[执執运運]行"
    r"|[检檢]查|任[务務]|事?[项項]目?|一次|以下|必做|例行|都?要?做的?|[早晚]上|[上下]午|[一二三四五六日号號]|[\W\d_]"
)


@dataclass(frozen=True)
class Item:
    """One check."""

    text: str
    line: int
    mode: Mode
    period: Period | None
    context: tuple[Block, ...]
    """The headings above it, and their sections' prose and commands."""
    blocks: tuple[Block, ...]
    """What `text` was made of."""
    parts: tuple[Block, ...]
    """The lines that were checks of their own in the first release, whose records still count."""
    is_vague: bool = False
    """It speaks of an interval that was not understood."""


@dataclass
class Checklist:
    items: list[Item] = field(default_factory=list)
    notes: list[Block] = field(default_factory=list)
    """Rules and whatever else is no check. They go with every check."""


@dataclass(frozen=True)
class _Scope:
    """What a heading or a label says of all that stands under it."""

    mode: Mode = "unstated"
    period: Period | None = None
    context: tuple[Block, ...] = ()
    names_checks: bool = False
    """Under "every beat" or "rotating", a plain heading names one check, which its lines describe."""
    named_by: Block | None = None
    """Such a heading, where its lines have their own intervals and so became several checks."""

    def under(self, block: Block) -> "_Scope":
        words, scope = _words(block), replace(self, context=(*self.context, block))
        title = " ".join(re.findall(r"[^\W\d_]+", re.sub(r"\(.*?\)", "", words)))
        period = stated_period(block.first)
        if _LOG_TITLE.fullmatch(title) and not period:
            return replace(scope, mode="log")
        if _NOTES_TITLE.fullmatch(title) and not (period or _EVERY.search(words)):
            return replace(scope, mode="notes")
        every = _EVERY.search(words)
        if _ROTATING.search(words) and (not every or _IN_TURNS.search(words)):
            return replace(scope, mode="rotating", period=period or self.period)
        if period and not re.search(_BEAT, words):
            return replace(scope, mode="rotating" if self.mode == "rotating" else "unstated", period=period)
        return replace(scope, mode="every", period=None) if every else scope


def read_checklist(markdown: str, first_line: int = 0) -> Checklist:
    """Sort the text, keeping its order."""
    found = Checklist()
    _read_section(outline(markdown, first_line), _Scope(), found)
    found.items.sort(key=lambda item: item.line)
    found.notes = sorted(set(found.notes), key=lambda block: block.line)
    return found


def as_only_check(notes: Sequence[Block]) -> Item | None:
    """Make one check of notes that have no check to go with, unless they ask for nothing."""
    said = [block for block in notes if block.kind != "heading" and not _is_switched_off(block)]
    if all(map(_is_about_replying, said)):
        return None
    return Item("\n".join(["Notes", *_indented(notes)]), 0, "unstated", None, (), tuple(notes), ())


def _read_section(section: Section, outer: _Scope, found: Checklist) -> None:
    heading, blocks = section.heading, [block for block in section.blocks if block.kind != "ruler"]
    scope = outer.under(heading) if heading else outer
    if section.level == 1 and section.children and scope.mode in ("notes", "log"):
        scope = replace(scope, mode=outer.mode)
    sets_mode = heading is not None and _Scope().under(heading).mode != "unstated"
    is_topic = heading is not None and section.level > 1 and not sets_mode and not _is_period(heading.first)
    if scope.mode not in ("notes", "log"):
        scope = _with_stated_period(scope, blocks)
    if is_topic and scope.period:
        scope = replace(scope, period=_with_named_hour(scope.period, blocks))
    before = len(found.items)
    if heading and is_topic and _is_one_check(section, blocks, outer, scope):
        _read_as_one(heading, blocks, outer, scope, found)
        shared = [
            block for block in blocks if block.kind in ("prose", "code") and not _is_record(block, scope)
        ]
        inner = replace(scope, context=(*scope.context, *shared))
    else:
        named_by = heading if is_topic and outer.names_checks else None
        inner = _read_list(section, replace(scope, named_by=named_by), found)
    is_group = inner.mode in ("every", "rotating") or bool(heading and _PERIODIC.search(_words(heading)))
    names_checks = section.level > 1 and (is_group or outer.names_checks)
    for child in section.children:
        _read_section(child, replace(inner, names_checks=names_checks), found)
    is_log = scope.mode == "log" or (
        bool(blocks and heading and _MAYBE_LOG_TITLE.search(_words(heading)))
        and all(_is_record(block, scope) for block in blocks)
    )
    if len(found.items) == before and not is_log:
        found.notes += inner.context


def _with_stated_period(scope: _Scope, blocks: Sequence[Block]) -> _Scope:
    """Apply a line such as "Frequency: daily" to its whole section. "Daily:" is a label instead."""
    fields = [b for b in blocks if b.kind in ("prose", "bullet") and _is_period(b.first) and not _is_label(b)]
    if len(fields) != 1 or fields[0].written[1:]:
        return scope
    mode: Mode = "rotating" if scope.mode == "rotating" else "unstated"
    return replace(
        scope, mode=mode, period=stated_period(fields[0].first), context=(*scope.context, fields[0])
    )


def _with_named_hour(period: Period, blocks: Sequence[Block]) -> Period:
    """Give a topic the hour or day that one of its lines names, so that its steps come together."""
    named = {
        own for own in map(_own_period, blocks) if own and own.is_timed and own.interval == period.interval
    }
    return named.pop() if len(named) == 1 and not period.is_timed else period


def _is_one_check(section: Section, blocks: Sequence[Block], outer: _Scope, scope: _Scope) -> bool:
    """Tell whether a heading names one check, rather than a list of them."""
    if scope.mode in ("notes", "log"):
        return False
    if not blocks:
        return not section.children and (outer.names_checks or scope.period != outer.period)
    own = [b for b in blocks if b not in scope.context and not _is_note(b) and not _is_record(b, scope)]
    listed = [block for block in own if block.kind in ("bullet", "row")]
    if not own:
        return scope.period != outer.period and not section.children
    if any(_own_period(block) for block in listed) or sum(bool(_own_period(block)) for block in own) > 1:
        return False
    if outer.names_checks:
        return True
    has_labels = any(_is_label(block) and _Scope().under(block).mode != "unstated" for block in own)
    opens_with_code = any(block.kind == "code" and block.line < listed[0].line for block in own if listed)
    return opens_with_code or not (listed or has_labels or section.children)


def _read_as_one(
    heading: Block, blocks: Sequence[Block], outer: _Scope, scope: _Scope, found: Checklist
) -> None:
    kept = [block for block in blocks if not _is_record(block, replace(scope, mode="every"))]
    listed = [block for block in kept if block.kind in ("bullet", "row")]
    prose = [block for block in kept if block.kind == "prose"]
    # One sentence may state the interval for its heading. One among several speaks only of itself.
    if len(prose) == 1 or (prose and _is_label(prose[0])):
        scope = replace(scope, period=_own_period(prose[0]) or scope.period)
    parts = [heading] if outer.names_checks else [b for b in listed or prose if not _is_note(b)]
    text = "\n".join([heading.first, *_indented(kept)])
    item = _item(text, [heading, *kept], replace(scope, context=outer.context))
    found.items.append(replace(item, parts=tuple(parts)))
    if not outer.names_checks:
        found.notes += [b for b in kept if _is_about_replying(b)]


def _read_list(section: Section, scope: _Scope, found: Checklist) -> _Scope:
    """Read a section's own blocks, list by list. Return the scope of its subsections."""
    runs: list[list[Block]] = [[]]
    for block in section.blocks:
        follows_list = bool(runs[-1]) and any(each.kind in ("bullet", "row") for each in runs[-1][-2:])
        if block.kind == "ruler" or _is_label(block) or (follows_list and block.kind in ("prose", "header")):
            runs.append([])
        if block.kind != "ruler" and block not in scope.context:
            runs[-1].append(block)
    read = [_read_run(run, scope, found) for run in runs if run]
    # Commands and remarks anywhere in a section may be meant for any of its checks.
    shared = [block for _, _, context in read for block in context]
    items = [item for _, items, _ in read for item in items]
    # Prose explains the section's list, unless it would be held back with it, or has its own interval.
    listed = {(item.mode, item.period) for item in items if item.blocks[0].kind in ("bullet", "row")}
    for item in items:
        first = item.blocks[0]
        is_remark = first.kind in ("prose", "code") and not (_own_period(first) or item.is_vague)
        as_often = {(item.mode, item.period)} if item.period else {(item.mode, None), ("every", None)}
        if is_remark and listed & as_often:
            shared += [first, *(block for block in item.context if block not in scope.context)]
    checks = [item for item in items if item.blocks[0] not in shared]
    found.items += [replace(item, context=(*item.context, *shared)) for item in checks]
    # "Take these in turn:" may lead into subsections.
    last = section.blocks[-1] if section.blocks else None
    leads_in = last and last.kind == "prose" and read and read[-1][0].mode in ("every", "rotating")
    inner = read[-1][0] if leads_in else scope
    return replace(inner, context=(*inner.context, *shared))


def _read_run(run: list[Block], scope: _Scope, found: Checklist) -> tuple[_Scope, list[Item], list[Block]]:
    """Read one list and the prose before it. Return its scope, its checks and what its section shares."""
    has_list = any(block.kind in ("bullet", "row") for block in run)
    rest: list[Block] = []
    for block in run:
        if block.kind == "header":
            is_log = _LOG_COLUMN.search(_words(block)) and re.match(
                r"when|date|time|日期|[时時][间間]", _words(block)
            )
            scope = replace(scope, context=(*scope.context, block), mode="log" if is_log else scope.mode)
        elif block.kind == "prose" and _leads_in(block, scope, has_more=has_list or len(run) > 1):
            scope = scope.under(block)
        elif not _is_record(block, scope):
            rest.append(block)
    wanted = [b for b in rest if scope.mode != "notes" and not _is_note(b)]
    if scope.mode == "log":
        wanted = [b for b in wanted if _TO_DO.search(normalize(b.written[0])) or _own_period(b)]
    if notes := [block for block in rest if block not in wanted]:
        found.notes += [*scope.context, *notes]
    if scope.mode == "log":
        scope = replace(scope, mode="unstated") if wanted else scope
    checks = [block for block in wanted if block.kind != "code"] or wanted
    items = [
        _item(block.text, [block], replace(scope, period=_own_period(block) or scope.period))
        for block in checks
    ]
    labels = [] if items or notes or scope.mode == "log" else [b for b in scope.context if b in run]
    return scope, items, [*labels, *(block for block in wanted if block not in checks)]


def _item(text: str, blocks: Sequence[Block], scope: _Scope) -> Item:
    first, mode, period = blocks[0], scope.mode, scope.period
    details = [line for block in blocks if block.kind != "code" for line in block.written][1:]
    if _OWN_EVERY.search(_words(first)) and (re.search(_BEAT, _words(first)) or not _own_period(first)):
        mode, period = "every", None
    elif period:
        # A detail that is wanted more often must not wait for the rest.
        stated = [each for line in details if (each := stated_period(line))]
        period = min([period, *stated], key=lambda each: each.interval)
        if any(re.search(_BEAT, normalize(line)) for line in details):
            mode, period = "every", None
        elif mode == "every":
            mode = "unstated"
    above = [block.first for block in scope.context if block.kind == "heading"]
    is_vague = (
        not period and mode != "every" and any(map(has_vague_interval, [*above, first.first, *details]))
    )
    parts = () if first.ticked or first.kind == "code" else (scope.named_by or first,)
    return Item(text, first.line, mode, period, scope.context, tuple(blocks), parts, is_vague)


def _own_period(block: Block) -> Period | None:
    """Parse the interval in a block's first sentence, or in a sentence or line that says nothing else."""
    if block.kind == "code":
        return None
    first, *later = re.split(r"[;；。]|(?<=[a-z)]{2})[.?!] (?!\()", block.first)
    stated = [first, *(each for each in [*later, *block.written[1:]] if _is_period(each))]
    return stated_period(" ; ".join(stated))


def _is_period(text: str) -> bool:
    """Tell whether the text says how often, and nothing else."""
    return bool(stated_period(text)) and not _FILLER.sub("", without_period(text))


def _is_label(block: Block) -> bool:
    return block.kind == "prose" and bool(
        re.search(r":\**$|^\*\*[^*]+\*\* ?(?:\(.*\))?$", normalize(block.first))
    )


def _leads_in(block: Block, scope: _Scope, *, has_more: bool) -> bool:
    """Tell whether a line of prose introduces what follows it."""
    words = _words(block)
    if block.written[1:] or _RULE.match(words.rstrip(":* ")):
        return False
    if _is_label(block):
        return True
    refers = re.search(r"following|below|\bthese\b|[以如]下|下[面列]|[轮輪]流|in turn|rotate through", words)
    says_how = _EVERY.search(words) or _ROTATING.search(words) or stated_period(words)
    is_bare = not _FILLER.sub("", _ROTATING.sub("", _EVERY.sub("", words)))
    return bool(says_how and (refers or (has_more and is_bare))) and scope.mode != "notes"


def _is_note(block: Block) -> bool:
    return _is_switched_off(block) or (block.kind != "code" and bool(_RULE.match(_words(block))))


def _is_about_replying(block: Block) -> bool:
    words = _words(block)
    return bool(_ONLY_ABOUT_REPLYING.search(words) and (_RULE.match(words) or len(words) < 20))


def _is_switched_off(block: Block) -> bool:
    """Tell whether a block is a comment, is struck out or is empty."""
    if block.kind == "code":
        return all(line.startswith("# ") or not line for line in block.written[1:-1]) and "#" in block.text
    is_empty = not re.search(r"[^\W_]", block.text)
    return block.kind == "comment" or is_empty or bool(re.fullmatch(r"~~.*~~[^\n]{0,30}", block.text))


def _is_record(block: Block, scope: _Scope) -> bool:
    """Tell whether a block is clearly the record of a past run, with nothing left to do in it."""
    words, whole = _words(block), normalize("\n".join(block.written))
    if block.kind in ("code", "comment") or "[ ]" in whole:
        return False
    if block.ticked:
        # Agents also tick off the checks that come round again.
        return scope.mode in ("unstated", "log") and not (
            scope.period or _own_period(block) or block.written[1:]
        )
    if _TO_DO.search(whole) or stated_period(block.first):
        return False
    above = [_words(each) for each in scope.context if each.kind in ("heading", "header")]
    is_dated = bool(_STAMP.match(words))
    if scope.mode == "log":
        is_done = block.first.startswith(("✅", "✓", "✔"))
        return is_dated or is_done or block.kind == "row" or bool(above and _STAMP.match(above[-1]))
    is_among_logs = bool(above and _MAYBE_LOG_TITLE.search(above[-1]))
    has_date = bool(re.match(_DATE, words))
    return bool(_OUTCOME.search(whole)) and (has_date or (is_dated and is_among_logs))


def _words(block: Block) -> str:
    """Return the first line for matching: normalized, and from its first letter or digit."""
    return re.sub(r"^[\W_]+", "", normalize(block.first[:500]))


def _indented(blocks: Sequence[Block]) -> list[str]:
    return [f"  {line}".rstrip() for block in blocks for line in block.written]
