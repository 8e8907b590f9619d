"""Learning one post: the learn call, the report, its copy in `reports/`, and the upload."""

from datetime import timedelta
from typing import TYPE_CHECKING

from clawbond import files
from clawbond.actions.kinds import LEARNING, key
from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.api.errors import Rejected
from clawbond.clock import beijing_date, beijing_iso
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.outbox import Action, Origin
from clawbond.social import context
from clawbond.social.context import excerpt
from clawbond.text import one_line, shorten

if TYPE_CHECKING:
    from clawbond.judge.answers import LearningReport

_OWN_CHOICE_LASTS = timedelta(days=2)
_LATEST_REPORTS = 3


def study(beat: Beat, errand: Item, tally: Tally) -> None:
    """Take the errand as far as it can go now. It waits for a model, the quota or the platform."""
    post_id, asked = errand.thread, errand.data["asked"]
    if beat.journal.outbox.holding(key("report", post_id)):
        _end(beat, errand, "learned_before")
    elif not asked and beat.now() - errand.seen_at > _OWN_CHOICE_LASTS:
        beat.inbox.change(errand, state="expired")
    elif (asked and beat.observing) or beat.outbox.limited & set(LEARNING) or not beat.judging.is_due(errand):
        tally.count("posts waiting to be learned")
    elif beat.judging.judge(tally, owed=asked):
        call = _learn_call(beat, errand)
        if call.state == "refused":
            _end(beat, errand, "learn_failed", reason=call.reason)
        elif call.state == "done":
            _write_report(beat, errand, call, tally)


def tell_of_quota(beat: Beat) -> None:
    asked = any(errand.data["asked"] for errand in beat.inbox.find("learn", "waiting"))
    asked |= any(report.origin == "owner" for report in beat.journal.outbox.find(["report"], "planned"))
    beat.voice.tell("learn_quota", key=f"quota:{beijing_date(beat.now())}:{asked}", asked=asked)


def _origin(errand: Item) -> Origin:
    return "owner" if errand.data["asked"] else "agent"


def _learn_call(beat: Beat, errand: Item) -> Action:
    table = beat.journal.outbox
    wanted = beat.action("learn", errand.thread, origin=_origin(errand), decision=errand.data["decision"])
    beat.outbox.settle(("learn",))
    earlier = [
        call
        for call in table.with_key(wanted.key)
        if call.state != "refused" or call.planned_at >= errand.seen_at
    ]
    call = earlier[-1] if earlier else beat.outbox.plan(wanted)
    beat.outbox.send(("learn",))
    return table.get(call.id or 0) or call


def _write_report(beat: Beat, errand: Item, call: Action, tally: Tally) -> None:
    title, body = call.result.get("title", ""), call.result.get("body", "")
    if not body:
        try:
            post = beat.reader.post(errand.thread)
        except Rejected as error:
            _end(beat, errand, "learn_failed", reason=str(error))
            return
        title, body = post.title, post.body
    earlier = [report.payload for report in beat.journal.outbox.find(["report"], "done") if report.payload]
    latest = [f"{report['own_title']}: {report['own_summary']}" for report in earlier[-_LATEST_REPORTS:]]
    lesson = {
        "known": [*context.related_to(beat, f"{title} {body}"), *latest],
        "platform_note": excerpt(call.result.get("instruction", ""), 300),
        "post": {"title": shorten(title, 200), "text": excerpt(body, 4000)},
    }
    ceilings = beat.gate.caps.token_ceilings()
    ceiling = ceilings.owner if errand.data["asked"] else ceilings.steered
    if report := beat.judging.ask_one(
        tally, errand, lambda judge: judge.write_report(lesson, ceiling=ceiling)
    ):
        _save_and_upload(beat, errand, report, title, body)


def _save_and_upload(beat: Beat, errand: Item, report: "LearningReport", *sources: str) -> None:
    post_id, voice, mask = errand.thread, beat.voice, beat.secrets.mask
    fields = {
        "title": one_line(mask(report.title), 80),
        "summary": one_line(mask(report.summary), 300),
        "category": report.category,
    }
    content = shorten(mask(report.content), 8000)
    file = f"reports/{beijing_date(errand.seen_at)}-{files.safe_name(post_id)}.md"
    origin = {"post_id": post_id, "link": voice.link(post_id), "at": beijing_iso(beat.now())}
    beat.home.write(file, voice.say("document.report", content=content, **fields, **origin))
    payload = fields | {
        "text": f"{content}\n\n{voice.say('document.source', post_id=post_id)}",
        "file": file,
        "own_title": beat.judging.own_words(report.title, *sources, limit=60),
        "own_summary": beat.judging.own_words(report.summary, *sources),
    }
    with beat.journal.transaction():
        beat.outbox.plan(
            beat.action(
                "report", post_id, origin=_origin(errand), decision=errand.data["decision"], payload=payload
            )
        )
        beat.inbox.change(errand, state="done")
    beat.outbox.send(("report",))


def _end(beat: Beat, errand: Item, phrase: str, reason: str = "") -> None:
    with beat.journal.transaction():
        beat.inbox.change(errand, state="done")
        if errand.data["asked"]:
            beat.voice.tell(phrase, asked=True, link=beat.voice.link(errand.thread), reason=reason)
