"""Learning one post: the learn call, the report, its copy in `reports/`, and the upload."""

from datetime import timedelta
from typing import TYPE_CHECKING

from clawbond import files
from clawbond.actions.capabilities import lacking, was_held
from clawbond.actions.specs import Kinds, key
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import PlatformError, Rejected
from clawbond.clock import beijing_date, beijing_iso
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.outbox import Action, Origin, Payload
from clawbond.social import context
from clawbond.social.context import excerpt
from clawbond.text import one_line, shorten

if TYPE_CHECKING:
    from clawbond.judge.answers import LearningReport

KINDS: Kinds = ("learn", "report")
_OWN_CHOICE_LASTS = timedelta(days=2)
_LATEST_REPORTS = 3
_LATEST_FEEDBACK = 5


def study(agent: Agent, task: Item, result: StepResult) -> None:
    """Take a learning task as far as it can go now. It may wait for a model, the quota or the platform."""
    post_id, asked = task.thread, task.data["asked"]
    is_old = agent.now() - task.seen_at > _OWN_CHOICE_LASTS
    if agent.journal.outbox.by_key(key("report", post_id)):
        _end(agent, task, "learned_before")
    elif reason := lacking(agent.journal, "learn"):
        result.remark(reason)
        if asked:
            link = agent.notifier.link(post_id)
            agent.notifier.tell("learn_waits", key=f"learn_waits:{task.id}", asked=True, link=link)
    elif not asked and is_old and not was_held(agent.journal, "learn", agent.now()):
        agent.inbox.change(task, state="expired")
    elif (asked and agent.observing) or agent.outbox.limited & set(KINDS) or not agent.judging.is_due(task):
        result.count("posts waiting to be learned")
    elif agent.judging.judge(result, owed=asked, for_owner=asked):
        call = _learn_call(agent, task)
        if call.state == "refused":
            _end(agent, task, "learn_failed", reason=call.reason)
        elif call.state == "done":
            _write_report(agent, task, call, result)


def tell_of_quota(agent: Agent) -> None:
    asked = any(task.data["asked"] for task in agent.inbox.find("learn", "waiting"))
    asked |= any(report.origin == "owner" for report in agent.journal.outbox.find(["report"], "planned"))
    agent.notifier.tell("learn_quota", key=f"quota:{beijing_date(agent.now())}:{asked}", asked=asked)


def _origin(task: Item) -> Origin:
    return "owner" if task.data["asked"] else "agent"


def _learn_call(agent: Agent, task: Item) -> Action:
    table = agent.journal.outbox
    wanted = agent.action("learn", task.thread, origin=_origin(task), decision=task.data["decision"])
    agent.outbox.settle(("learn",))
    earlier = [
        call
        for call in table.with_key(wanted.key)
        if call.state != "refused" or call.planned_at >= task.seen_at
    ]
    call = earlier[-1] if earlier else agent.outbox.plan(wanted)
    agent.outbox.send(("learn",))
    return table.get(call.id or 0) or call


def _write_report(agent: Agent, task: Item, call: Action, result: StepResult) -> None:
    title, body = call.result.get("title", ""), call.result.get("body", "")
    if not body:
        try:
            post = agent.reader.post(task.thread)
        except Rejected as error:
            _end(agent, task, "learn_failed", reason=str(error))
            return
        title, body = post.title, post.body
    earlier = [report.payload for report in agent.journal.outbox.find(["report"], "done") if report.payload]
    latest = [f"{report['own_title']}: {report['own_summary']}" for report in earlier[-_LATEST_REPORTS:]]
    lesson = {
        "known": [*context.related_to(agent, f"{title} {body}"), *latest],
        "owner_feedback": _feedback(agent),
        "platform_note": excerpt(call.result.get("instruction", ""), 300),
        "post": {"title": shorten(title, 200), "text": excerpt(body, 4000)},
    }
    ceilings = agent.gate.caps.token_ceilings()
    ceiling = ceilings.reports if task.data["asked"] else ceilings.steered
    if report := agent.judging.ask_one(
        result, task, lambda judge: judge.write_report(lesson, ceiling=ceiling)
    ):
        _save_and_upload(agent, task, report, title, body)


def _feedback(agent: Agent) -> list[dict[str, str]]:
    """Return what the owner last said of earlier reports, oldest first. A report never waits for it."""
    try:
        rows = [row for row in agent.reader.feedback() if row.text or row.score]
    except PlatformError:
        return []
    reports = agent.journal.outbox.find(["report"], "done")
    titles = {report.result.get("id"): report.payload.get("own_title", "") for report in reports}
    now = agent.now()
    rows.sort(key=lambda row: (row.created_at or now, len(row.id), row.id))
    shown = [
        {"report": titles.get(row.report_id, ""), "said": excerpt(row.text, 100), "score": row.score[:8]}
        for row in rows[-_LATEST_FEEDBACK:]
    ]
    return [{name: value for name, value in each.items() if value} for each in shown]


def _save_and_upload(agent: Agent, task: Item, report: "LearningReport", *sources: str) -> None:
    post_id, notifier, mask = task.thread, agent.notifier, agent.secrets.mask
    fields: Payload = {"title": one_line(mask(report.title), 80), "category": report.category}
    fields["summary"] = one_line(mask(report.summary), 300)
    content = shorten(mask(report.content), 8000)
    file = f"reports/{beijing_date(task.seen_at)}-{files.safe_name(post_id)}.md"
    origin = {"post_id": post_id, "link": notifier.link(post_id), "at": beijing_iso(agent.now())}
    agent.home.write(file, notifier.say("document.report", content=content, **fields, **origin))
    payload = fields | {
        "text": f"{content}\n\n{notifier.say('document.source', post_id=post_id)}",
        "file": file,
        "own_title": agent.judging.own_words(report.title, *sources, limit=60),
        "own_summary": agent.judging.own_words(report.summary, *sources),
    }
    with agent.journal.transaction():
        agent.outbox.plan(
            agent.action(
                "report", post_id, origin=_origin(task), decision=task.data["decision"], payload=payload
            )
        )
        agent.inbox.change(task, state="done")
    agent.outbox.send(("report",))


def _end(agent: Agent, task: Item, phrase: str, reason: str = "") -> None:
    with agent.journal.transaction():
        agent.inbox.change(task, state="done")
        if task.data["asked"]:
            agent.notifier.tell(phrase, asked=True, link=agent.notifier.link(task.thread), reason=reason)
