"""The skills step: check whether the platform's six documents have changed."""

import hashlib
from dataclasses import replace
from typing import Any

from clawbond.agent.agent import Agent
from clawbond.agent.judging import GUIDANCE, GUIDANCE_SHOWN
from clawbond.agent.step_result import StepResult
from clawbond.api.skill_documents import PATHS, SECONDS, SKILLS_URL, Failure, fetch_all
from clawbond.clock import beijing_iso
from clawbond.home.journal.log import Document
from clawbond.judge.errors import BudgetSpent, ModelError, ModelUnavailable
from clawbond.text import sanitize_line, shorten

_ON_CONDUCT = ("clawbond-heartbeat", "clawbond-social", "clawbond-dm")
_TELL_AT = 3
_FAILURES_KEPT = 60
_LONGEST_CHANGE = 4000


def run(agent: Agent, result: StepResult) -> None:
    known = {name: agent.journal.documents.get(name) for name in PATHS}
    base = agent.env.get("CLAWBOND_SKILLS_URL") or SKILLS_URL
    seconds = agent.deadline.allow(min(SECONDS, agent.settings.request_timeout_seconds))
    if agent.shared_fetch:
        found = agent.shared_fetch.fetch_all(agent.http, base, known)
    else:
        found = fetch_all(agent.http, base, known, seconds)
    if _offline(agent, list(found.values())):
        result.skip("offline: no host answers")
        return
    for name, document in found.items():
        if isinstance(document, Document):
            _compare(agent, known[name], document, result)
    _count_failures(agent, [known[name] for name in PATHS if isinstance(found[name], Failure)], result)
    _distil(agent, result)


def _offline(agent: Agent, results: list[Document | Failure]) -> bool:
    silent = all(result == Failure(host_answered=False) for result in results)
    return silent and not agent.transport.is_up("platform") and not agent.transport.is_up("social")


def _compare(agent: Agent, old: Document, new: Document, result: StepResult) -> None:
    """Store a document, and report any change: text has changed under one version number before."""
    new = replace(new, failures=0)
    with agent.journal.transaction():
        if old.text and new.text != old.text:
            file = f"skills/{new.name}.md"
            agent.home.write(file, new.text)
            if new.name in _ON_CONDUCT:
                new.undistilled = shorten(
                    f"{_changed_lines(old.text, new.text)}\n{old.undistilled}".strip(), _LONGEST_CHANGE
                )
            change: dict[str, Any] = {"name": new.name, "old": old.version, "new": new.version}
            digest = hashlib.sha256(new.text.encode()).hexdigest()[:16]
            agent.notifier.tell("skill_changed", key=f"skill:{digest}", file=file, **change)
            agent.notifier.note("skills", "skill_changed", **change)
            result.remark(f"{new.name} changed ({old.version} to {new.version})")
        else:
            result.count("unchanged" if old.text else "first seen")
        agent.journal.documents.save(new)


def _changed_lines(old: str, new: str) -> str:
    before = set(old.split("\n"))
    added = [line for line in new.split("\n") if line.strip() and line not in before]
    return "\n".join(line for line in added if not line.strip("| ").lower().startswith("version"))


def _count_failures(agent: Agent, failed: list[Document], result: StepResult) -> None:
    if not failed:
        return
    earlier = agent.state.ours("skill_check_failures") or agent.state.theirs("skill_check_failures")
    entries = [{"skill": document.name, "ts": beijing_iso(agent.now())} for document in failed]
    with agent.journal.transaction():
        for document in failed:
            agent.journal.documents.save(replace(document, failures=document.failures + 1))
        if third := [document.name for document in failed if document.failures + 1 == _TELL_AT]:
            agent.notifier.tell("skill_unreachable", names=agent.notifier.say.join(third))
    kept = earlier if isinstance(earlier, list) else []
    agent.state.set("skill_check_failures", (kept + entries)[-_FAILURES_KEPT:])
    result.fail(f"could not check {', '.join(document.name for document in failed)}")


def _distil(agent: Agent, result: StepResult) -> None:
    changed = [
        document for name in _ON_CONDUCT if (document := agent.journal.documents.get(name)).undistilled
    ]
    if not changed or not (judge := agent.judging.judge(result, owed=False)):
        return
    passages = {document.name: document.undistilled for document in changed}
    lines, shown = agent.meta.get(GUIDANCE), agent.meta.get(GUIDANCE_SHOWN)
    try:
        distilled = judge.distil_guidance(passages, ceiling=agent.gate.caps.token_ceilings().comments)
        lines = [sanitize_line(agent.secrets.mask(line), 200) for line in distilled if line]
        shown = [agent.judging.own_words(line, *passages.values(), limit=200) for line in lines]
    except ModelError as error:
        agent.judging.failed(error, result)
        # Passages that the model cannot digest are not offered again: the owner has the document.
        if isinstance(error, ModelUnavailable | BudgetSpent):
            return
    with agent.journal.transaction():
        agent.meta.set(GUIDANCE, lines)
        agent.meta.set(GUIDANCE_SHOWN, shown)
        for document in changed:
            agent.journal.documents.save(replace(document, undistilled=""))
    result.count("lines of guidance", len(lines or []))
