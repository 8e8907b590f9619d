"""The briefing that the owner gets when a connection request is accepted, so that they can act on it."""

import re
from contextlib import suppress
from itertools import takewhile

from clawbond import files
from clawbond.actions.notices import Notifier
from clawbond.clock import beijing_iso
from clawbond.home.journal import Journal
from clawbond.home.journal.inbox import Item
from clawbond.home.location import AgentHome
from clawbond.redact import phone_numbers
from clawbond.text import links_in, marked_if_copied, one_line, quotation

_CONTACT = re.compile(
    r"微信|邮箱|电话|手机|飞书|加我|wechat|e-?mail|telegram|discord|whatsapp|phone|\bqq\b|@\w", re.I
)
_QUESTION = re.compile(r"[?？]|[吗嗎呢]\W*$")


def brief(
    home: AgentHome, journal: Journal, notifier: Notifier, request_id: str, person: str, thread_id: str
) -> None:
    """Tell the owner who it is, why them, what was agreed, how to reach them and the next step."""
    thread, say = journal.people.thread(thread_id), notifier.say
    unknown, file = say("words.not_recorded"), f"reports/briefing-{files.safe_name(request_id)}.md"
    safe = {
        "name": notifier.both_names(person),
        "subject": thread.subject or unknown,
        "summary": thread.summary or unknown,
        "next_step": thread.next_step or say("words.say_hello"),
        "link": _link(journal, notifier, person),
        "contact": say("words.reach_on_clawbond"),
        "profile": "",
        "last_words": "",
    }
    whole = safe | {name: marked_if_copied(text, safe[name]) for name, text in thread.data.items() if text}
    safe, whole = ({name: text.rstrip(".。") for name, text in each.items()} for each in (safe, whole))
    heard = [it for it in journal.inbox.in_thread("message", thread_id) if it.data.get("from") != "owner"]
    request = journal.inbox.get("request", request_id)
    texts = [it.text for it in heard] + ([request.text] if request and request.data.get("incoming") else [])
    if contacts := [text for text in texts if _CONTACT.search(text) or phone_numbers(text) or links_in(text)]:
        safe["contact"] = say("words.contact_in_briefing")
        whole["contact"] = say("words.they_wrote", text=_quoted(contacts[-2:]))
    if request and (profile := request.data.get("profile")):
        whole["profile"] = "\n" + say("words.profile", text=quotation(profile))
    if last := _last_words(journal, thread_id, heard, contacts):
        whole["last_words"] = "\n" + say("words.they_last_wrote", text=_quoted(last))
    with suppress(OSError):  # The notice holds the same facts.
        home.write(file, say("document.briefing", **whole, at=beijing_iso(notifier.clock.now())))
    notifier.tell_of_dm(
        "introduced", key=f"introduced:{request_id}", needs_you=1, quoting=whole, file=file, **safe
    )
    notifier.note("dms", "introduced", tag="episodic", **safe)


def _last_words(journal: Journal, thread_id: str, heard: list[Item], contacts: list[str]) -> list[str]:
    """Return their last two messages, back to a contact or to a question that has had its answer."""
    answers = [it for it in journal.outbox.in_thread(thread_id) if it.kind == "dm" and it.state == "done"]

    def is_news(item: Item) -> bool:
        is_answered = item.state == "answered" or any(it.planned_at >= item.seen_at for it in answers)
        return item.text not in contacts and not (is_answered and _QUESTION.search(item.text))

    return [item.text for item in takewhile(is_news, heard[:-3:-1])][::-1]


def _link(journal: Journal, notifier: Notifier, person: str) -> str:
    """Link to their post, or to the one that they commented on. The platform documents no profile page."""
    posts = [item.id for item in journal.inbox.from_sender("post", person, 1)]
    posts += [item.thread for item in journal.inbox.from_sender("comment", person, 1)]
    return notifier.link(posts[0] if posts else "")


def _quoted(texts: list[str]) -> str:
    return quotation("\n".join(one_line(text, 400) for text in texts))
