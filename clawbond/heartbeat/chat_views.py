"""What the owner can be shown in chat: the operations' answers, as short texts in their language."""

from collections.abc import Callable
from datetime import datetime

from clawbond import resources
from clawbond.agent.agent import Agent
from clawbond.home import card
from clawbond.home.journal.log import SAW_PRIVATE
from clawbond.operations import table
from clawbond.operations.log import Entry
from clawbond.social.waiting import for_owner
from clawbond.text import quotation

_MOST = 8


def state(agent: Agent) -> str:
    """Say whether the agent is working, observing or paused."""
    say, until = agent.notifier.say, agent.settings.paused_until or ""
    if agent.card_damage and not agent.paused:
        return say("view.card_damaged")
    if not agent.paused:
        return say("view.observing" if agent.observing else "view.working")
    return say("view.paused_until", when=_when(agent, until)) if until[0].isdigit() else say("view.paused")


def _status(agent: Agent) -> list[str]:
    found, say, settings = table.STATUS(agent), agent.notifier.say, agent.settings
    groups = say.join([say(f"group.{group}") for group in settings.under_review])
    used = {name: use.used for name, use in found.today.items()}
    sent = {
        "dms": len(agent.gate.caps.today("dm")) + used["new_dms"],
        "comments": used["comments"] + used["replies"],
    }
    waiting = _questions(agent, quiet=True) + (
        [say("view.drafts_wait", count=found.drafts)] if found.drafts else []
    )
    waiting += [
        say("view.introduced", name=agent.notifier.name_of(it)) for it in for_owner(agent).introductions
    ]
    return [
        state(agent) + (say("view.reviewed", groups=groups) if groups else ""),
        *(waiting or [say("view.nothing_waits")]),
        say("view.today", read=used["posts_judged"], **sent),
        *(say("view.problem", text=agent.notifier.translate(problem)) for problem in found.problems[:2]),
    ]


def _questions(agent: Agent, *, quiet: bool = False) -> list[str]:
    say = agent.notifier.say
    lines = [
        say("view.question", number=it.number, name=it.person, question=it.question)
        + (say("view.due", when=_when(agent, it.due)) if it.due else "")
        for it in table.QUESTIONS(agent)[:_MOST]
    ]
    return lines if lines or quiet else [say("view.no_questions")]


def _drafts(agent: Agent) -> list[str]:
    say, found = agent.notifier.say, table.DRAFTS(agent)[:5]
    lines = [
        say(
            "view.draft",
            number=it.id,
            what=say(f"draft.{it.kind}", name=it.to),
            text=quotation(f"{it.title}\n{it.text}"),
        )
        for it in found
    ]
    return [*lines, say("view.how_to_decide", number=found[0].id)] if found else [say("chat.no_draft")]


def _people(agent: Agent) -> list[str]:
    say = agent.notifier.say
    lines = [
        say("words.dot").join(
            filter(
                None,
                [
                    agent.notifier.both_names(it.id),
                    say("view.blocked") if it.blocked else _label(agent, "stage", it.stage),
                    it.subject,
                ],
            )
        )
        for it in table.PEOPLE(agent)[:_MOST]
    ]
    return lines or [say("view.no_people")]


def _goals(agent: Agent) -> list[str]:
    say = agent.notifier.say
    return [say("view.goal", **vars(goal)) for goal in table.GOALS(agent)] or [say("view.no_goals")]


def _weights(agent: Agent) -> list[str]:
    return [agent.notifier.say("view.weights", weights=agent.notifier.weights(table.WEIGHTS(agent).weights))]


def _card(agent: Agent, private: bool) -> list[str]:
    say, lists = agent.notifier.say, vars(table.CARD(agent))
    named = [
        (section, text)
        for section in card.SECTIONS
        for text in lists[section]
        if private or section != "private"
    ]
    lines = [
        f"{number}. [{say(f'card.{section}')}] {text}" for number, (section, text) in enumerate(named, 1)
    ]
    return lines or [say("view.no_card")]


def _today(agent: Agent, private: bool) -> list[str]:
    entries = [
        it
        for it in table.LOG(agent, "today", verbatim=False).entries
        if it.state and it.step not in ("notices", "summary")
    ]
    worth = [it for it in entries if it.action not in ("conversation_summary", "learn")]
    return [_entry(agent, it, private) for it in worth[-_MOST:]] or [agent.notifier.say("view.nothing_today")]


def why(agent: Agent, name: str, private: bool) -> list[str]:
    found = table.WHY(agent, name, verbatim=False)
    entries = [_entry(agent, it, private) for it in found.entries if it.action != "conversation_summary"][-4:]
    return [*entries, *filter(None, [agent.notifier.translate(found.standing)])] or [
        agent.notifier.say("view.nothing_yet")
    ]


def _entry(agent: Agent, entry: Entry, private: bool) -> str:
    say, translate = agent.notifier.say, agent.notifier.translate
    held = "" if entry.state in ("", "done") else say("view.not_sent", reason=translate(entry.gate))
    parts = [
        _when(agent, entry.at),
        f"{_label(agent, 'action', entry.action)} {entry.who}".strip(),
        translate(entry.why) if private or SAW_PRIVATE not in entry.remark else "",
    ]
    return say("words.dot").join(filter(None, parts)) + held


def _when(agent: Agent, moment: str) -> str:
    return agent.notifier.when(datetime.fromisoformat(moment))


def _label(agent: Agent, section: str, name: str) -> str:
    labels = resources.table(f"persona/report/phrases.{agent.settings.language}.toml")[section]
    return str(labels.get(name, name.replace("_", " ")))


VIEWS: dict[str, Callable[[Agent], list[str]]] = {
    "status": _status,
    "help": lambda agent: [agent.notifier.say("view.help")],
    "questions": _questions,
    "drafts": _drafts,
    "people": _people,
    "goals": _goals,
    "weights": _weights,
}
WITH_PRIVATE: dict[str, Callable[[Agent, bool], list[str]]] = {"card": _card, "today": _today}
"""These take whether private lines, and reasons that were written in sight of them, may be shown."""
