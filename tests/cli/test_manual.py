"""The manual against the code, in both directions: nothing is left out, and nothing is made up."""

import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from clawbond.home.journal.schema import MIGRATIONS as JOURNAL_MIGRATIONS
from clawbond.home.settings import Settings
from clawbond.memory import block
from clawbond.memory.daily_note import LINE
from clawbond.memory.search.store import FORMAT as INDEX_FORMAT
from clawbond.memory.setting_keys import KEYS
from clawbond.memory.state import MIGRATIONS as STATE_MIGRATIONS
from clawbond.openclaw.events import KNOWN_VERSIONS
from clawbond.openclaw.transcript_db import KNOWN_SCHEMA
from clawbond.operations.archive import FORMAT as BACKUP_FORMAT
from tests.cli import reference
from tests.cli.reference import flags, subcommands

ROOT = Path(__file__).parents[2]
MARKDOWN = MarkdownIt("commonmark").enable("table")
VARIABLE = re.compile(r"\bCLAWBOND_[A-Z_]*[A-Z]\b")
FLAG = re.compile(r"(?<![\w-])--?[a-z][\w-]*")
PLACEHOLDER = re.compile(r"[A-Z\[…-]")
FOR_THE_PLUGIN = ["memory", "context"]
"""`main` runs this one before it builds the command line."""


class Page:
    def __init__(self, text: str, name: str = "docs/page.md") -> None:
        self.name, self.text, self.blocks = name, text, MARKDOWN.parse(text)
        self.inline = [token for each in self.blocks for token in each.children or []]

    def code(self) -> Iterator[str]:
        """Each span of code, and each line of a block."""
        yield from (token.content for token in self.inline if token.type == "code_inline")
        for token in self.blocks:
            if token.type in ("fence", "code_block"):
                yield from token.content.replace("\\\n", " ").splitlines()

    def links(self) -> list[str]:
        marked = [token.attrs.get("href") or token.attrs.get("src") for token in self.inline]
        html = "".join(token.content for token in self.blocks + self.inline if token.type.startswith("html"))
        return [unquote(link) for link in marked + re.findall(r'(?:href|src)="(.*?)"', html) if link]

    def anchors(self) -> set[str]:
        """As GitHub makes them."""
        found: set[str] = set()
        for opening, heading in zip(self.blocks, self.blocks[1:], strict=False):
            if opening.type == "heading_open":
                words = "".join(token.content for token in heading.children)
                anchor = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
                found.add(next(a for n in range(99) if (a := f"{anchor}-{n}" if n else anchor) not in found))
        return found

    def rows(self) -> Iterator[list[tuple[str, str]]]:
        """Each row of each table, as pairs of a column's title in lower case and the cell."""
        titles, cells = [], []
        for token in self.blocks:
            if token.type == "tr_open":
                cells = []
            elif token.type == "inline":
                cells.append(token.content)
            elif token.type == "thead_close":
                titles = [cell.lower() for cell in cells]
            elif token.type == "table_close":
                titles = []
            elif token.type == "tr_close" and titles:
                yield list(zip(titles, cells, strict=True))


@pytest.fixture(scope="module")
def manual():
    paths = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md"), ROOT / "cron/SKILL.md"])
    names = [path.relative_to(ROOT).as_posix() for path in paths]
    return {name: Page((ROOT / name).read_text(encoding="utf-8"), name) for name in names}


@pytest.fixture(scope="module")
def clawbond():
    return reference.command_line()


# Commands


def flags_of(command) -> set[str]:
    return {"--help", "-h", *(flag for parameter in command.params for flag in flags(parameter))}


def calls(code: str, clawbond) -> Iterator[list[str]]:
    """The words of each call of clawbond in a line of shell, or of a command named without `clawbond`."""
    bare = re.sub(r"\"[^\"]*\"|'[^']*'", "TEXT", code).partition(" #")[0]
    for part in re.split(r"(?<!\S)(?:\|(?! -)|&&?|>)(?!\S)|; ", bare):
        if found := re.match(r"\s*(?:\$ |[A-Z_]+=\S+ )*(?:\$|\S*(?:bin|Scripts)[/\\])?clawbond (.*)", part):
            yield found[1].split()
        elif part == bare and len(words := part.split()) > 1 and words[0] in subcommands(clawbond):
            yield words


def wrong_in_call(words: list[str], clawbond) -> list[str]:
    if words == FOR_THE_PLUGIN:
        return []
    command, rest = clawbond, list(words)
    while rest and subcommands(command) and not PLACEHOLDER.match(rest[0]):
        if rest[0] not in subcommands(command):
            return [rest[0]]
        command = subcommands(command)[rest.pop(0)]
    if rest and subcommands(command) and re.fullmatch(r"\[[a-z|]+\]?", rest[0]):
        choices = rest[0].strip("[]").split("|")
        return [word for word in choices if word not in subcommands(command)]
    return [flag for flag in FLAG.findall(" ".join(rest)) if flag not in flags_of(command)]


def made_up_commands(page: Page, clawbond) -> list[str]:
    every_flag = flags_of(clawbond).union(*(flags_of(each) for _, each in reference.shown_commands(clawbond)))
    wrong = []
    for code in page.code():
        wrong += [word for words in calls(code, clawbond) for word in wrong_in_call(words, clawbond)]
        if code.startswith("--") and page.name not in FOR_DEVELOPERS:
            wrong += [flag for flag in FLAG.findall(code) if flag not in every_flag]
    return wrong


FOR_DEVELOPERS = ("docs/development.md", "docs/figures.md")
"""A flag that stands alone there may be another program's."""


def test_the_reference_is_current(manual, clawbond):
    assert manual["docs/reference.md"].text == reference.page(clawbond), "Run `make reference`."


def test_the_reference_has_every_command_with_its_options(manual, clawbond):
    opening, *sections = re.split(r"(?m)^#{2,} ", manual["docs/reference.md"].text)
    written = {"clawbond": opening} | dict(section.split("\n", 1) for section in sections)
    missing = [
        (name, flag)
        for name, command in [("clawbond", clawbond), *reference.shown_commands(clawbond)]
        for parameter in command.params
        for flag in flags(parameter)
        if not parameter.hidden and flag not in FLAG.findall(written[name])
    ]
    assert missing == []


def test_the_page_on_commands_names_each_one(manual, clawbond):
    named = {code.removeprefix("clawbond ").split()[0] for code in manual["docs/commands.md"].code() if code}
    assert set(subcommands(clawbond)) - named == set()


def test_every_command_and_flag_that_is_shown_exists(manual, clawbond):
    wrong = {name: made_up_commands(page, clawbond) for name, page in manual.items()}
    assert {name: words for name, words in wrong.items() if words} == {}


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("`clawbond stats`", ["stats"]),
        ("`$clawbond goal finish 'TEXT'`", ["finish"]),
        ("`clawbond status --once`", ["--once"]),
        ("`memory sync --everything`", ["--everything"]),
        ("`config [get|put]`", ["put"]),
        ("`--twice`", ["--twice"]),
        ("`clawbond heartbeat [--agent KEY | --every]`", ["--every"]),
        ("```\necho | A=1 .venv/bin/clawbond init \\\n  --nmae A  # --not-this\n```", ["--nmae"]),
        ('`clawbond memory search "--quoted" --json | jq --raw-output`', []),
    ],
)
def test_a_made_up_command_or_flag_is_noticed(clawbond, text, wrong):
    assert made_up_commands(Page(text), clawbond) == wrong


# Settings


def stated_defaults(page: Page) -> dict[str, str]:
    """A key stands under "Key", "Per beat" or "Per day", and its default in the next cell."""
    return {
        key: default
        for row in page.rows()
        for (title, keys), (_, default) in itertools.pairwise(row)
        if title in ("key", "per beat", "per day")
        for key in re.findall(r"`(\w+)`", keys)
    }


def value_of(cell: str) -> object:
    """The value with which a cell begins. Words in its place say what happens while the key is not set."""
    if not (found := re.match(r"`(.*?)`|(\d[\d,]*)", cell)):
        return None
    try:
        return json.loads(found[1] or found[2].replace(",", ""))
    except ValueError:
        return found[1]


def test_the_agents_settings_are_listed_with_their_defaults(manual):
    stated = {key: value_of(cell) for key, cell in stated_defaults(manual["docs/settings.md"]).items()}
    true = Settings().model_dump(mode="json")
    (true["heartbeat_direction_weights"],) = set(true["heartbeat_direction_weights"].values())
    assert stated == true


def test_memorys_settings_are_listed_with_their_defaults(manual):
    stated = stated_defaults(manual["docs/memory-settings.md"])
    assert {key: value_of(cell) for key, cell in stated.items()} == {
        name: key.default for name, key in KEYS.items()
    }


def test_memorys_settings_have_the_names_that_the_other_skills_give_them(manual):
    rows = [
        {title: cell.strip("`") for title, cell in row} for row in manual["docs/memory-settings.md"].rows()
    ]
    columns = {"variable": "variable", "under `sessionmemoryflush`": "flush", "heartbeat-memory": "heartbeat"}
    for title, field in columns.items():
        stated = {row["key"]: row[title] for row in rows if row.get(title)}
        assert stated == {name: getattr(key, field) for name, key in KEYS.items() if getattr(key, field)}


def test_the_settings_in_examples_exist(manual):
    example = next(token for token in manual["docs/settings.md"].blocks if token.info == "json")
    assert set(json.loads(example.content)) <= set(Settings.model_fields)
    code = "\n".join(line for page in manual.values() for line in page.code())
    assert set(re.findall(r"(?<!openclaw )config (?:get|set|reset|explain) ([a-z_]+)", code)) <= set(
        Settings.model_fields
    )
    assert set(re.findall(r"memory config ([a-z_]+)", code)) <= set(KEYS)


# Variables


def variables_in(*patterns: str) -> set[str]:
    paths = [path for pattern in patterns for path in ROOT.glob(pattern) if path.is_file()]
    return {name for path in paths for name in VARIABLE.findall(path.read_text(encoding="utf-8"))}


def test_the_variables_are_those_that_the_code_reads(manual, clawbond):
    of_options = {each.envvar for _, command in reference.shown_commands(clawbond) for each in command.params}
    read = variables_in("clawbond/**/*.py", "memory/plugin/*.js") | of_options - {None}
    assert set(VARIABLE.findall(manual["docs/settings.md"].text)) == read
    elsewhere = {name for page in manual.values() for name in VARIABLE.findall(page.text)} - read
    assert elsewhere - variables_in("Makefile", ".ci/*", "benchmarks/**/*.py") == set()


# Links


def broken_links(page: Page, manual: dict[str, Page]) -> list[str]:
    broken = []
    for link in page.links():
        if re.match(r"[a-z]+:", link):
            continue
        path, _, anchor = link.partition("#")
        target = ((ROOT / page.name).parent / path).resolve()
        linked = next((each for name, each in manual.items() if (ROOT / name).resolve() == target), None)
        linked = linked if path else page
        if not target.exists() or (anchor and linked and anchor not in linked.anchors()):
            broken.append(link)
    return broken


def test_every_link_leads_somewhere(manual):
    broken = {name: broken_links(page, manual) for name, page in manual.items()}
    assert {name: links for name, links in broken.items() if links} == {}


def test_a_broken_link_is_noticed(manual):
    page = Page(
        "# `Here`, 这里\n[a](#here-这里) [b](#there) [c](files.md#the-journal) [d](files.md#no) ![e](no.png)"
    )
    assert broken_links(page, manual) == ["#there", "files.md#no", "no.png"]


# Stored formats


def test_the_stored_formats_have_the_codes_versions(manual):
    rows = [dict(row) for row in manual["docs/files.md"].rows()]
    stated = {row["stored"]: row["version"] for row in rows if re.match(r"\d", row.get("version", ""))}
    numbered = [version for version in KNOWN_VERSIONS if version]
    assert stated == {
        "`journal.db`": str(len(JOURNAL_MIGRATIONS)),
        "`state.db`": str(len(STATE_MIGRATIONS)),
        "`index*.db`": str(INDEX_FORMAT),
        "a backup": str(BACKUP_FORMAT),
        "OpenClaw's conversations in SQLite": str(KNOWN_SCHEMA),
        "OpenClaw's conversations in JSONL": f"{min(numbered)} to {max(numbered)}",
    }


def test_the_marks_and_the_note_lines_are_the_codes(manual):
    assert {block.BEGIN, block.END} <= set(manual["docs/files.md"].code())
    lines = [line for page in manual.values() for line in page.code() if re.match(r"- \d\d:\d\d ", line)]
    assert lines
    assert [line for line in lines if not LINE.fullmatch(line)] == []
