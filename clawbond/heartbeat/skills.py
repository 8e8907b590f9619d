"""The skill check: are the platform's six documents still the ones that we know?"""

import hashlib
from dataclasses import replace
from typing import Any

from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.api.skill_documents import PATHS, SECONDS, SKILLS_URL, Failure, fetch_all
from clawbond.clock import beijing_iso
from clawbond.home.journal.log import Document
from clawbond.judge.errors import BudgetSpent, ModelError, ModelUnavailable
from clawbond.text import inert, shorten

_ON_CONDUCT = ("clawbond-heartbeat", "clawbond-social", "clawbond-dm")
_TELL_AT = 3
_FAILURES_KEPT = 60
_LONGEST_CHANGE = 4000


def run(beat: Beat, tally: Tally) -> None:
    known = {name: beat.journal.documents.get(name) for name in PATHS}
    base = beat.env.get("CLAWBOND_SKILLS_URL") or SKILLS_URL
    seconds = beat.deadline.allow(min(SECONDS, beat.settings.request_timeout_seconds))
    if beat.shared_fetch:
        found = beat.shared_fetch.fetch_all(beat.http, base, known)
    else:
        found = fetch_all(beat.http, base, known, seconds)
    if _offline(beat, list(found.values())):
        tally.skip("offline: no host answers")
        return
    for name, document in found.items():
        if isinstance(document, Document):
            _compare(beat, known[name], document, tally)
    _count_failures(beat, [known[name] for name in PATHS if isinstance(found[name], Failure)], tally)
    _distil(beat, tally)


def _offline(beat: Beat, results: list[Document | Failure]) -> bool:
    silent = all(result == Failure(host_answered=False) for result in results)
    return silent and not beat.transport.is_up("platform") and not beat.transport.is_up("social")


def _compare(beat: Beat, old: Document, new: Document, tally: Tally) -> None:
    """Any difference counts: versions have gone backwards, and text has changed under one number."""
    new = replace(new, failures=0)
    with beat.journal.transaction():
        if old.text and new.text != old.text:
            file = f"skills/{new.name}.md"
            beat.home.write(file, new.text)
            if new.name in _ON_CONDUCT:
                new.undistilled = shorten(
                    f"{_changed_lines(old.text, new.text)}\n{old.undistilled}".strip(), _LONGEST_CHANGE
                )
            change: dict[str, Any] = {"name": new.name, "old": old.version, "new": new.version}
            digest = hashlib.sha256(new.text.encode()).hexdigest()[:16]
            beat.voice.tell("skill_changed", key=f"skill:{digest}", file=file, **change)
            beat.voice.note("skills", "skill_changed", **change)
            tally.remark(f"{new.name} changed ({old.version} to {new.version})")
        else:
            tally.count("unchanged" if old.text else "first seen")
        beat.journal.documents.save(new)


def _changed_lines(old: str, new: str) -> str:
    before = set(old.split("\n"))
    added = [line for line in new.split("\n") if line.strip() and line not in before]
    return "\n".join(line for line in added if not line.strip("| ").lower().startswith("version"))


def _count_failures(beat: Beat, failed: list[Document], tally: Tally) -> None:
    if not failed:
        return
    earlier = beat.state.ours("skill_check_failures") or beat.state.theirs("skill_check_failures")
    entries = [{"skill": document.name, "ts": beijing_iso(beat.now())} for document in failed]
    with beat.journal.transaction():
        for document in failed:
            beat.journal.documents.save(replace(document, failures=document.failures + 1))
        if third := [document.name for document in failed if document.failures + 1 == _TELL_AT]:
            beat.voice.tell("skill_unreachable", names=beat.voice.say.join(third))
    kept = earlier if isinstance(earlier, list) else []
    beat.state.set("skill_check_failures", (kept + entries)[-_FAILURES_KEPT:])
    tally.fail(f"could not check {', '.join(document.name for document in failed)}")


def _distil(beat: Beat, tally: Tally) -> None:
    changed = [document for name in _ON_CONDUCT if (document := beat.journal.documents.get(name)).undistilled]
    if not changed or not (judge := beat.judging.judge(tally, owed=False)):
        return
    passages = {document.name: document.undistilled for document in changed}
    lines, shown = beat.journal.recall("guidance"), beat.journal.recall("guidance_shown")
    try:
        distilled = judge.distil_guidance(passages, ceiling=beat.gate.caps.token_ceilings().comments)
        lines = [inert(beat.secrets.mask(line), 200) for line in distilled if line]
        shown = [beat.judging.own_words(line, *passages.values(), limit=200) for line in lines]
    except ModelError as error:
        beat.judging.failed(error, tally)
        # Passages that the model cannot digest are not offered again: the owner has the document.
        if isinstance(error, ModelUnavailable | BudgetSpent):
            return
    with beat.journal.transaction():
        beat.journal.remember("guidance", lines)
        beat.journal.remember("guidance_shown", shown)
        for document in changed:
            beat.journal.documents.save(replace(document, undistilled=""))
    tally.count("lines of guidance", len(lines or []))
