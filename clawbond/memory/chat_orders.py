"""Carrying out the owner's orders in a chat to forget, keeping a copy for a week, and undoing them."""

import json
import re
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple

from clawbond.memory import forgetting, maintenance
from clawbond.memory.capture.planning import ForgetRequest
from clawbond.memory.daily_note import content
from clawbond.memory.dedupe import without_mark
from clawbond.memory.forgetting import Matcher
from clawbond.memory.notebook import Notebook
from clawbond.memory.search.words import fold
from clawbond.memory.state import REFINE_NOW, UNDO_WITHIN, Erased, Erasure, Gap
from clawbond.text import CJK, mentions, normalize, one_line

_LISTED = 8


class Notice(NamedTuple):
    """What the owner is told of an order."""

    full: str
    brief: str
    """Without the memories' words, for a route that leaves the machine through the platform."""


def obey(notebook: Notebook, track_id: str, request: ForgetRequest) -> bool:
    """Carry out the request and return True, unless that has been done before."""
    state = notebook.state
    erasure = state.erasure(track_id, request.position, request.number)
    if erasure and erasure.done:
        return False
    if erasure is None:
        erasure = Erasure(track_id, request.position, request.number, request.at, notebook.clock.now())
        erasure.action = request.order.action
        with state.transaction():
            if erasure.action == "undo":
                earlier = [each for each in undoable(notebook) if each.at <= request.at]
                erasure.packed = (_restore(notebook, earlier[-1]) if earlier else Erased()).pack()
            else:
                erasure.packed = _collect(notebook, track_id, request).pack()
            state.add(erasure)
    if erasure.action != "undo":
        _erase(notebook, erasure, request)
    state.change(erasure, done=True)
    return True


def hold_back(notebook: Notebook, gap: Gap, text: str, said_at: datetime) -> bool:
    """Return whether an order covers this unsaved turn. If so, record it, for an undo to have it read."""
    for erasure in undoable(notebook):
        erased = Erased.unpack(erasure.packed)
        if said_at <= erasure.at and _about(erased.subject)(text):
            erased.gaps += [] if gap in erased.gaps else [gap]
            notebook.state.change(erasure, packed=erased.pack())
            return True
    return False


def undoable(notebook: Notebook) -> list[Erasure]:
    """List what can still be brought back, oldest first."""
    since = notebook.clock.now() - UNDO_WITHIN
    return [each for each in notebook.state.erasures() if each.action == "forget" and each.erased_at > since]


def undo_last(notebook: Notebook) -> Erased | None:
    """Bring back what the latest order took, and return it. None if there is nothing to bring back."""
    if not (found := [each for each in undoable(notebook) if Erased.unpack(each.packed).holds_anything]):
        return None
    with notebook.state.transaction():
        erased = _restore(notebook, found[-1])
    notebook.flush()
    maintenance.run(notebook, backlog=True)
    return erased


def take_notices(notebook: Notebook) -> list[Notice]:
    """Return a notice of each order that the owner has not been told of, and drop the copies of purges."""
    notices = []
    for erasure in notebook.state.erasures():
        if erasure.done and not erasure.told:
            notices.append(notice_of(notebook, erasure))
            is_kept = erasure.action == "forget"
            notebook.state.change(erasure, told=True, packed=erasure.packed if is_kept else b"")
    return notices


def listed(erased: Erased) -> list[str]:
    """List the memories that went, or else the first line of each other text."""
    texts = [without_mark(fact.text) for fact in erased.facts]
    others = (content(write.text.partition("\n")[0]).lstrip("# ") for write in erased.writes)
    return [one_line(text, 120) for text in dict.fromkeys(texts or others)]


def notice_of(notebook: Notebook, erasure: Erasure) -> Notice:
    say, erased = notebook.say, Erased.unpack(erasure.packed)
    what = say("forget.subject", subject=erased.subject) if erased.subject else say("forget.sitting")
    texts, until = listed(erased), notebook.local(erasure.erased_at + UNDO_WITHIN)
    if erasure.action == "undo":
        lines = [say("forget.undone", what=what) if erased.holds_anything else say("forget.nothing_to_undo")]
    elif erasure.action == "purge":
        lines, texts = [say("forget.purged", what=what, count=erased.count)], []
    elif erased.holds_anything:
        lines = [say("forget.erased", what=what, count=len(texts), until=until)]
    else:
        lines = [say("forget.nothing", what=what)]
    if erased.subject and erasure.action != "undo":
        left = forgetting.find(notebook, forgetting.matcher(erased.subject))
        lines += [say("forget.left", count=len(left))] if left else []
    shown = [f"- {text}" for text in texts[:_LISTED]] + ["- …"] * (len(texts) > _LISTED)
    pointer = [say("forget.see_status")] if texts and erasure.action == "forget" else []
    return Notice("\n".join([lines[0], *shown, *lines[1:]]), " ".join([*lines, *pointer]))


def _about(subject: str) -> Matcher:
    """Return a test of whether a text has every word of the subject, in either Chinese script."""
    words = re.findall(
        rf"[{CJK}]+|[^\s{CJK}]+", fold(normalize(subject)).replace("的", " ").replace("'s", "")
    )

    def matches(text: str) -> bool:
        plain = fold(normalize(text))
        return bool(words) and all(mentions(plain, word) for word in words)

    return matches


def _collect(notebook: Notebook, track_id: str, request: ForgetRequest) -> Erased:
    """Find what the order covers. Only lines that we wrote count, since nobody has confirmed the list."""
    state, subject = notebook.state, request.order.subject
    named = _about(subject)

    def is_meant(track: str, at: datetime, text: str) -> bool:
        return at <= request.at and (named(text) if subject else track == track_id and at >= request.since)

    facts = [fact for fact in state.facts() if is_meant(fact.track, fact.at, without_mark(fact.text))]
    repeats = forgetting.matcher(*(without_mark(fact.text) for fact in facts))

    def is_gone(track: str, at: datetime, text: str) -> bool:
        return is_meant(track, at, text) or repeats(text)

    ids = {fact.id for fact in facts}
    return Erased(
        subject,
        facts=[fact for fact in state.facts() if fact.id in ids or repeats(fact.text)],
        writes=[each for each in state.writes() if is_gone(each.track, each.at, _words_of(each.text))],
        parts=[each for each in state.parts() if is_gone(each.track, each.at, _told_in(each.data))],
        gaps=[Gap(track_id, *request.unread)] if request.unread else [],
        superseded=[[fact.id, fact.replaced_by] for fact in state.facts() if fact.replaced_by in ids],
    )


def _words_of(written: str) -> str:
    """Strip our own tags and headings, which a subject such as "project" must not match."""
    if written.startswith("## "):
        return "\n".join(re.findall(r"^- [^:：]*[:：](.*)", written, re.M))
    return without_mark(content(written))


def _told_in(data: dict[str, object]) -> str:
    return json.dumps([value for name, value in data.items() if name != "source"], ensure_ascii=False)


def _erase(notebook: Notebook, erasure: Erasure, request: ForgetRequest) -> None:
    state, erased = notebook.state, Erased.unpack(erasure.packed)
    named, texts = _about(erased.subject), [without_mark(fact.text) for fact in erased.facts]
    with state.transaction():
        # Older conversations that are not saved yet may speak of it too.
        for text in [erased.subject, *texts]:
            notebook.tombstones.add(text, until=request.at)
        if not erased.subject:
            for part in erased.parts:
                state.delete(part)
            track = state.track(erasure.track)
            if track and request.since.timestamp() <= track.data.get("at", 0):
                state.save_track(replace(track, data={}))
        forgetting.erase_from_summaries(notebook, named)
        for write in erased.writes:
            notebook.mark_stale(notebook.local(write.at).date())
    forgetting.erase(notebook, forgetting.matcher(*texts), [], erased.writes)
    if erasure.action == "purge":
        forgetting.erase_from_copies(notebook, named)
        for other in undoable(notebook):
            if not erased.subject and other.track == erasure.track and other.at >= request.since:
                state.change(other, packed=b"")
        state.change(erasure, packed=Erased(erased.subject, count=len(listed(erased))).pack(), done=True)


def _restore(notebook: Notebook, erasure: Erasure) -> Erased:
    """Put the rows back and queue their lines. Call it in a transaction, then flush and refine."""
    state, erased = notebook.state, Erased.unpack(erasure.packed)
    for text in [erased.subject, *(without_mark(fact.text) for fact in erased.facts)]:
        notebook.tombstones.remove(text, until=erasure.at)
    said_again = set(state.fact_texts(but=("hearsay", "superseded", "removed", "archived")))
    back = {fact.id: replace(fact, id=None, shown="") for fact in erased.facts if fact.text not in said_again}
    for fact in back.values():
        state.add(fact)
    present = {fact.id: fact for fact in state.facts()} | back
    for older, newer in erased.superseded:
        if older in present and newer in back:
            state.change(present[older], state="superseded", replaced_by=back[newer].id)
    for write in erased.writes:
        state.add(replace(write, id=None, done=False))
        notebook.mark_stale(notebook.local(write.at).date())
    for part in erased.parts:
        for other in state.parts(part.day):
            if (other.track, other.began_at, other.saved_at, other.id) == (
                part.track,
                part.began_at,
                part.saved_at,
                part.id,
            ):
                state.delete(other)
        state.add(replace(part, id=None))
        notebook.mark_stale(date.fromisoformat(part.day))
    for gap in erased.gaps:
        state.add(replace(gap, is_due=True))
    state.meta.set(REFINE_NOW, True)
    state.change(erasure, packed=b"")
    return erased
