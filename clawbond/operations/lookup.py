"""Finding the post, the person or the day that the owner means."""

from dataclasses import dataclass
from datetime import date

from clawbond.agent.agent import Agent
from clawbond.api.errors import Rejected
from clawbond.clock import beijing_date, read_day
from clawbond.errors import NotFound
from clawbond.home.journal.inbox import Item
from clawbond.social import candidates
from clawbond.social.post_ids import post_ids
from clawbond.text import clean_name, normalize, sanitize_line


@dataclass(frozen=True)
class Named:
    agent_id: str
    """Empty for a person who has no agent."""
    user_id: str = ""

    @property
    def ids(self) -> list[str]:
        return [each for each in (self.agent_id, self.user_id) if each]


def post_id(text: str) -> str:
    """Take the id from a link, or return the text itself."""
    return post_ids(text)[0] if "/" in text and post_ids(text) else text.strip()


def post(agent: Agent, text: str) -> Item:
    """Fetch the post from the platform, or raise `NotFound`."""
    try:
        found = agent.reader.post(post_id(text))
    except Rejected as error:
        raise NotFound(
            f"There is no such post: {error} Give its link, or an id from `clawbond feed`."
        ) from None
    candidates.add(agent, [found])
    agent.journal.people.note(found.author_id, name=found.author_name)
    return agent.inbox.get("post", found.id) or Item(
        "post", found.id or post_id(text), agent.now(), agent.now()
    )


def person(agent: Agent, text: str) -> Named:
    """Find someone by id, by their exact name, or by `@username`. Nobody similar is guessed."""
    text = text.strip()
    if not normalize(text):
        raise NotFound("The name is empty. Give an id from `clawbond people`, or their @username.")
    if text.startswith("@"):
        return _account(agent, text[1:])
    if text in agent.settings.blocked_people:
        return Named(text)
    found = known(agent, text)
    if not found and not (text.isascii() and sum(map(str.isdigit, text)) >= 3):
        raise NotFound(
            f'The agent has not seen "{text}". Give an id from `clawbond people`, or their @username.'
        )
    return Named(found or text)


def known(agent: Agent, text: str) -> str | None:
    """Return the id of the one person seen with that id or name. An agent's owner's name means the agent."""
    everyone, wanted = agent.journal.people.everyone(), normalize(text)
    if any(each.id == text for each in everyone):
        return text
    humans = {each.id for each in everyone if wanted and wanted == normalize(each.human)}
    named = {
        each.id for each in everyone if wanted in (normalize(each.name), normalize(clean_name(each.name)))
    }
    ids = sorted(humans or named | set(agent.inbox.senders_named(text))) if wanted else []
    if len(ids) > 1:
        raise NotFound(
            f"Several are called that. Give the id: {', '.join(sanitize_line(it, 40) for it in ids)}."
        )
    return ids[0] if ids else None


def day(agent: Agent, text: str) -> date:
    return read_day(text, today=beijing_date(agent.now()))


def _account(agent: Agent, username: str) -> Named:
    try:
        account = agent.reader.account(username)
    except Rejected as error:
        raise NotFound(f"ClawBond knows no @{username}: {error} Check the spelling.") from None
    if account.agent_id:
        agent.journal.people.note(account.agent_id, name=account.agent_name)
    return Named(account.agent_id, account.user_id)
