"""A post and the comments under it, as far as the journal and the platform tell."""

from contextlib import suppress
from dataclasses import dataclass

from clawbond.agent.agent import Beat
from clawbond.api.errors import Rejected
from clawbond.home.journal.inbox import Item
from clawbond.social.quoting import excerpt
from clawbond.social.unread_comments import our_comments
from clawbond.text import clean_name, shorten

_YOU = "you"
_EARLIER_SHOWN = 6


@dataclass(frozen=True)
class _Node:
    parent: str
    author: str | None
    """None for our own."""
    text: str


class CommentThreads:
    def __init__(self, beat: Beat, post_id: str, waiting: list[Item]) -> None:
        self.post = self._fetch_post(beat, post_id)
        self._nodes: dict[str, _Node] = {}
        for item in beat.inbox.in_thread("comment", post_id):
            self._nodes[item.id] = _Node(item.data.get("parent", ""), item.sender_name, item.text)
        for comment_id, action in our_comments(beat, post_id).items():
            self._nodes[comment_id] = _Node(
                action.target if action.kind == "reply" else "", None, action.text
            )
        if any(self._has_gap(item) for item in waiting):
            with suppress(Rejected):
                for row in beat.reader.comments(post_id, pages=4).rows:
                    node = _Node(
                        row.parent_id, None if row.author_id == beat.me else row.author_name, row.body
                    )
                    if row.id not in self._nodes or not self._nodes[row.id].text:
                        self._nodes[row.id] = node

    def root(self, item: Item) -> str:
        return str(item.data["root"] or self._chain(item)[0])

    def quote(self, item: Item) -> dict[str, object]:
        known = [self._nodes[name] for name in self._chain(item)[:-1] if name in self._nodes]
        earlier = [
            {"from": _speaker(node.author), "text": excerpt(node.text, 300)}
            for node in known[-_EARLIER_SHOWN:]
        ]
        comment: dict[str, object] = {"from": _speaker(item.sender_name), "text": excerpt(item.text, 600)}
        if "refused" in item.data:
            comment["your_last_answer_was_refused"] = item.data["refused"]
        return ({"earlier": earlier} if earlier else {}) | comment

    def texts(self, item: Item) -> list[str]:
        """All that strangers wrote in what the judge is shown for this comment."""
        chain = [self._nodes[name].text for name in self._chain(item) if name in self._nodes]
        return [str(self.post.get("title", "")), str(self.post.get("text", "")), *chain]

    def _chain(self, item: Item) -> list[str]:
        """From the top comment that is known down to this one."""
        chain = [item.id]
        while (node := self._nodes.get(chain[0])) and node.parent and node.parent not in chain:
            chain.insert(0, node.parent)
        return chain

    def _has_gap(self, item: Item) -> bool:
        return any(name not in self._nodes or not self._nodes[name].text for name in self._chain(item)[:-1])

    @staticmethod
    def _fetch_post(beat: Beat, post_id: str) -> dict[str, object]:
        try:
            post = beat.reader.post(post_id)
        except Rejected:
            return {}
        author = _speaker(None if post.author_id == beat.me else post.author_name)
        return {"author": author, "title": shorten(post.title, 200), "text": excerpt(post.body, 600)}


def _speaker(name: str | None) -> str:
    """A stranger's name is marked, so that one who is called "you" cannot pose as us."""
    return _YOU if name is None else f"@{clean_name(name, 30)}"
