"""A short digest of hot topics, at most daily, for an owner who gives them more than an even share."""

from contextlib import suppress

from clawbond.agent.agent import Agent
from clawbond.api.errors import PlatformError
from clawbond.clock import beijing_date
from clawbond.errors import OutOfTime
from clawbond.home.today import DAY
from clawbond.home.weights import EVEN
from clawbond.social.candidates import HOT
from clawbond.text import one_line, quotation, sanitize_line

_WORTH = ("favorite", "comment", "learn", "open", "like")
"""What the model did with a post, from the most telling down. One that it only read may be spam."""
_MOST = 4
_MOST_TOPICS = 5
_HOUR = 18
"""By the owner's clock."""


def send(agent: Agent) -> None:
    """Queue the digest from the model's decisions of the last day. It makes no model call."""
    now, notifier = agent.now(), agent.notifier
    key = f"digest:{beijing_date(now)}"
    if agent.settings.weights[HOT] <= EVEN[HOT] or agent.journal.notices.by_key(key):
        return
    if agent.settings.local(now).hour < _HOUR:
        return
    last = agent.journal.notices.by_key(f"digest:{beijing_date(now - DAY)}")
    made = agent.journal.log.decisions_between(last.at if last else now - DAY, now)
    latest = {it.item: it for it in made if it.direction == HOT and it.decider == "model"}
    worth = sorted(
        (it for it in latest.values() if it.action in _WORTH), key=lambda it: _WORTH.index(it.action)
    )
    posts = [(it, post) for it in worth[:_MOST] if (post := agent.inbox.get("post", it.item))]
    if posts:
        safe = [
            notifier.say("words.digest_line", title="", why=it.why, link=notifier.link(it.item))
            for it, _ in posts
        ]
        whole = [
            notifier.say(
                "words.digest_line",
                title=f"{quotation(one_line(post.title, 40))}\n",
                why=it.why,
                link=notifier.link(it.item),
            )
            for it, post in posts
        ]
        if tags := hot_topics(agent):
            whole.append(notifier.say("words.hot_topics", topics=quotation(notifier.say.join(tags))))
        notifier.tell("digest", key=key, lines="\n".join(safe), quoting={"lines": "\n".join(whole)})


def hot_topics(agent: Agent) -> list[str]:
    """Return the platform's hottest tags, without muted ones, or none if it does not say."""
    with suppress(PlatformError, OutOfTime):
        wanted = [name for name in agent.reader.hot_topics() if not agent.gate.blocked_or_muted("", name)]
        return [sanitize_line(name, 20) for name in wanted[:_MOST_TOPICS]]
    return []
