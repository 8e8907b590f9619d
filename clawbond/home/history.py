"""`history/*.jsonl`, the record that is shared with the official skill."""

import io
import json
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, BinaryIO

from clawbond import files
from clawbond.clock import BEIJING, beijing_iso, parse_time
from clawbond.errors import DamagedFile
from clawbond.home.journal import Journal
from clawbond.home.location import AgentHome

VIEWED = "history/viewed_posts.jsonl"
MY_COMMENTS = "history/my_comments.jsonl"
HANDLED = "history/handled_inbound_comments.jsonl"
KEEP = {VIEWED: 500, MY_COMMENTS: 300, HANDLED: 500}
# The skill stamps a message when it writes it down, which may be long after it was sent.
_SAME_MESSAGE = timedelta(hours=12)
_LONGEST_LINE = 256 * 1024
_ASCII_FIELD = re.compile(r'"(\w{1,20}_id|ts|action)"\s*:\s*(?!null)"?([\w:+.-]+)(?="|\s*[,}])', re.A)


@dataclass(frozen=True)
class ChatLine:
    """One message of a conversation, from the server or from the local file."""

    at: datetime
    sender: str
    text: str

    def is_copy_of(self, other: "ChatLine") -> bool:
        near = self.sender == other.sender and abs(self.at - other.at) < _SAME_MESSAGE
        return near and self.text.split() == other.text.split()


class History:
    """A line is first kept in the journal, with the fact that it mirrors, and `flush` writes it once."""

    def __init__(self, home: AgentHome, journal: Journal) -> None:
        self._home, self._journal = home, journal
        self.damaged: dict[str, DamagedFile] = {}
        """The files whose encoding could not be read, for telling the owner."""

    def viewed(self, post_id: str, title: str, action: str, at: datetime) -> None:
        self._add(VIEWED, post_id=post_id, ts=beijing_iso(at), title=title, action=action)

    def commented(self, comment_id: str, post_id: str, intent: str, at: datetime) -> None:
        self._add(MY_COMMENTS, comment_id=comment_id, post_id=post_id, intent=intent, ts=beijing_iso(at))

    def handled(self, comment_id: str, post_id: str, root: str, action: str, at: datetime) -> None:
        line = {"comment_id": comment_id, "post_id": post_id, "thread_root_id": root, "action": action}
        self._add(HANDLED, **line, ts=beijing_iso(at))

    def said(self, conversation_id: str, message: ChatLine) -> None:
        line = {"ts": beijing_iso(message.at), "from": message.sender, "body": message.text}
        self._add(_conversation_file(conversation_id), **line)

    def conversation(self, conversation_id: str) -> list[ChatLine]:
        """Empty where the file cannot be read, as the platform's rules ask: it has the messages too."""
        try:
            return [
                ChatLine(at, str(row.get("from")), row["body"])
                for row in self.rows(_conversation_file(conversation_id))
                if (at := parse_time(row.get("ts"), zone=BEIJING)) and isinstance(row.get("body"), str)
            ]
        except OSError:
            return []

    def rows(self, name: str) -> Iterator[dict[str, Any]]:
        """Yield the lines that parse. A missing file is an empty history. Raises `OSError`."""
        try:
            for line in self._lines(name):
                with suppress(ValueError, RecursionError):
                    if isinstance(row := json.loads(line), dict):
                        yield row
        except DamagedFile:
            # Ids, times and actions are ASCII in any encoding, so what was done is still not done again.
            with (self._home.path / name).open(encoding="ascii", errors="replace") as file:
                while line := file.readline(_LONGEST_LINE):
                    yield dict(_ASCII_FIELD.findall(line.replace("\0", "")))

    def signature(self, name: str) -> list[int] | None:
        """Changes whenever the file does. Raises `OSError`."""
        try:
            found = (self._home.path / name).stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        return [found.st_size, found.st_mtime_ns]

    def flush(self) -> None:
        """Write the waiting lines. Those whose file cannot be written wait for the next time."""
        for name, lines in self._journal.log.unmirrored().items():
            with suppress(OSError, DamagedFile):
                there = set(lines).intersection(self._lines(name))
                if fresh := [line for line in lines if line not in there]:
                    self._home.append(name, "".join(line + "\n" for line in fresh))
                self._journal.log.mirrored(name)

    def trim(self, name: str) -> None:
        with suppress(OSError, DamagedFile):
            last = deque(self._lines(name), KEEP[name] + 1)
            if len(last) > KEEP[name]:
                last.popleft()
                self._home.write(name, "".join(line + "\n" for line in last))

    def _add(self, name: str, /, **fields: str) -> None:
        # The skill searches these files as plain text, so the spacing and the order of keys matter.
        self._journal.log.mirror(name, json.dumps(fields, ensure_ascii=False, separators=(",", ":")))

    def _lines(self, name: str) -> Iterator[str]:
        """One at a time: a conversation's file is never cut, and the skill may fail to cut the others."""
        with suppress(FileNotFoundError, NotADirectoryError), (self._home.path / name).open("rb") as file:
            encoding = self._encoding_of(name, file)
            with io.TextIOWrapper(file, encoding, "replace", newline="\n") as text:
                while line := text.readline(_LONGEST_LINE):
                    if line := line.removeprefix("\ufeff").rstrip("\r\n"):
                        yield line

    def _encoding_of(self, name: str, file: BinaryIO) -> str:
        start = file.read(files.LARGEST_FILE)
        file.seek(0)
        if len(start) == files.LARGEST_FILE:  # Cut at a line end, which in UTF-16 BE starts with a zero.
            start = start.rpartition(b"\0\n" if start[0] in b"\0\xfe" else b"\n")[0]
        try:
            return files.decode(start, self._home.path / name)[1]
        except DamagedFile as error:
            self.damaged[name] = error
            raise


def _conversation_file(conversation_id: str) -> str:
    return f"history/conversations/{files.safe_name(conversation_id)}.jsonl"
