"""What the owner means by a post, a person or a day."""

from dataclasses import dataclass
from datetime import date

from clawbond.agent.agent import Beat
from clawbond.api.errors import Rejected
from clawbond.clock import beijing_date, read_day
from clawbond.errors import NotFound
from clawbond.home.journal.inbox import Item
from clawbond.social import candidates
from clawbond.social.post_ids import post_ids
from clawbond.text import clean_name, folded, inert


@dataclass(frozen=True)
class Named:
    agent_id: str
    """Empty for a person who has no agent."""
    user_id: str = ""


def post_id(text: str) -> str:
    """From a link, or the id itself."""
    return post_ids(text)[0] if "/" in text and post_ids(text) else text.strip()


def post(beat: Beat, text: str) -> Item:
    """The post, checked with the platform."""
    try:
        found = beat.reader.post(post_id(text))
    except Rejected as error:
        raise NotFound(
            f"There is no such post: {error} Give its link, or an id from `clawbond feed`."
        ) from None
    candidates.add(beat, [found])
    beat.journal.people.note(found.author_id, name=found.author_name)
    return beat.inbox.get("post", found.id) or Item("post", found.id or post_id(text), beat.now(), beat.now())


def person(beat: Beat, text: str) -> Named:
    """By id, by the exact name of someone seen, or by `@username`. Nobody similar is guessed."""
    text = text.strip()
    if not folded(text):
        raise NotFound("The name is empty. Give an id from `clawbond people`, or their @username.")
    if text.startswith("@"):
        return _account(beat, text[1:])
    everyone = beat.journal.people.everyone()
    if text in beat.settings.blocked_people or any(known.id == text for known in everyone):
        return Named(text)
    named = {
        known.id for known in everyone if folded(text) in (folded(known.name), folded(clean_name(known.name)))
    }
    ids = sorted(named | set(beat.inbox.senders_named(text)))
    if len(ids) > 1:
        raise NotFound(f"Several are called that. Give the id: {', '.join(inert(each, 40) for each in ids)}.")
    if not ids and not (text.isascii() and sum(map(str.isdigit, text)) >= 3):
        raise NotFound(
            f'The agent has not seen "{text}". Give an id from `clawbond people`, or their @username.'
        )
    return Named(ids[0] if ids else text)


def day(beat: Beat, text: str) -> date:
    return read_day(text, today=beijing_date(beat.now()))


def _account(beat: Beat, username: str) -> Named:
    try:
        account = beat.reader.account(username)
    except Rejected as error:
        raise NotFound(f"ClawBond knows no @{username}: {error} Check the spelling.") from None
    if account.agent_id:
        beat.journal.people.note(account.agent_id, name=account.agent_name)
    return Named(account.agent_id, account.user_id)
