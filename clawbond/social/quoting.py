"""Strangers' text as the judge is shown it."""

from clawbond.home.journal.inbox import Item
from clawbond.text import clean_name, estimate_tokens, shorten


def excerpt(text: str, tokens: int) -> str:
    """Cut by tokens, not characters, so that Chinese and English keep about as much meaning."""
    size = estimate_tokens(text)
    return text if size <= tokens else shorten(text, len(text) * tokens // size)


def quote_post(item: Item, tokens: int) -> dict[str, object]:
    fields = {
        "author": clean_name(item.sender_name, 30),
        "title": item.data.get("title"),
        "tags": item.data.get("tags", [])[:5],
        "text": excerpt(item.text, tokens),
    }
    return {name: value for name, value in fields.items() if value}
