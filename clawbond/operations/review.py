"""Approving, editing and rejecting drafts."""

from dataclasses import dataclass, replace

from clawbond.actions.specs import source_of
from clawbond.agent.agent import Agent
from clawbond.api.errors import Rejected
from clawbond.errors import NotDone, NotFound
from clawbond.home.journal.outbox import Action, Payload
from clawbond.operations.send import Sent, dispatch
from clawbond.operations.settings import Changed
from clawbond.social import conversation, drafts, questions, threads
from clawbond.text import one_line


@dataclass(frozen=True)
class Draft:
    id: int
    kind: str
    to: str
    context: str
    """What it answers, in the stranger's own words."""
    link: str
    title: str
    text: str
    tags: list[str]
    images: list[str]
    why: str
    value: str
    next_step: str


def waiting(agent: Agent) -> list[Draft]:
    return [describe(agent, action) for action in agent.journal.outbox.drafts()]


def describe(agent: Agent, action: Action) -> Draft:
    decision, payload = agent.journal.log.decision(action.decision), action.payload
    source = source_of(agent.journal, action)
    post = payload.get("post") or (source.id if source and source.kind == "post" else "")
    return Draft(
        id=action.number or 0,
        kind=drafts.kind_of(action),
        to=agent.notifier.name_of(action.person) if action.kind != "post" else "",
        context="\n".join(filter(None, [source.title, source.text])) if source else "",
        link=agent.notifier.link(post) if post else "",
        title=payload.get("title", ""),
        text=action.text,
        tags=payload.get("tags", []),
        images=payload.get("images", []),
        why=decision.why if decision else "",
        value=decision.value if decision else "",
        next_step=decision.next_step if decision else "",
    )


def find(agent: Agent, number: int) -> Action:
    draft = next((draft for draft in agent.journal.outbox.drafts() if draft.number == number), None)
    if draft is None:
        ended = agent.journal.outbox.numbered(number)
        why = f" ({ended.reason or ended.state})" if ended and ended.review else ""
        raise NotFound(f"No draft {number} is waiting{why}. See them with `clawbond review list`.")
    return draft


def approve(agent: Agent, number: int, *, text: str | None = None, title: str | None = None) -> Sent:
    """Send the draft, with the owner's own `text` or `title` if they give one."""
    draft = find(agent, number)
    if agent.observing:
        raise NotDone(
            f"Nothing is sent now: {agent.config.damage or 'autonomy is observe'}. The draft is kept."
        )
    if moved := _moved_on(agent, draft):
        threads.drop(agent, draft, moved)
        raise NotDone(f"Draft {number} was dropped, because {moved}. The next beat looks at what is new.")
    edits: Payload = {} if text is None else {"text": text.strip(), "edited": True, "before": draft.text}
    if title is not None:
        edits |= {"title": title.strip(), "edited": True}
    payload = draft.payload | edits
    objection = agent.gate.objection(replace(draft, payload=payload, review="approved"))
    if edits and objection and not objection.temporary:
        raise NotDone(f"Not sent: {objection.reason}. The draft is kept as it was.")
    agent.journal.outbox.change(draft, payload=payload, review="approved")
    try:
        return dispatch(agent, draft)
    except NotDone:
        if draft.state != "planned":
            raise
    # By the time that it could leave, its thread may have moved on.
    agent.journal.outbox.change(draft, review="waiting")
    raise NotDone(f"Not sent yet: {draft.reason.rstrip('.')}. It stays a draft; approve it again later.")


def reject(agent: Agent, number: int, reason: str = "") -> Changed:
    draft = find(agent, number)
    with agent.journal.transaction():
        agent.outbox.reject(draft, one_line(agent.secrets.mask(reason)))
        questions.take_back(agent, draft)
    return Changed(f"Draft {number} was dropped.")


def resend(agent: Agent, number: int) -> Sent:
    """Send an abandoned action again, on the owner's word that it never arrived."""
    action = agent.journal.outbox.get(number)
    if action is None or action.state != "abandoned":
        raise NotFound(f"Action {number} is not an abandoned one. `clawbond status` lists those.")
    unchecked = {"unchecked_since": action.planned_at.timestamp()}  # It does not wait for the record again.
    agent.journal.outbox.change(
        action, state="planned", review="approved", sent_at=None, attempts=0, result=unchecked
    )
    return dispatch(agent, action)


def _moved_on(agent: Agent, draft: Action) -> str | None:
    if draft.kind in ("dm", "request_connection"):
        return conversation.moved_on(agent, draft)
    if draft.kind == "answer_request":
        settled = any(
            row.id == draft.target and row.status != "pending" for row in agent.reader.connection_requests()
        )
        return "the request has been answered elsewhere" if settled else None
    if draft.kind == "first_dm":
        talking = any(draft.target in row.members for row in agent.reader.conversations().rows)
        return "there is a conversation with them by now" if talking else None
    return _comments_moved_on(agent, draft) if draft.kind == "reply" else None


def _comments_moved_on(agent: Agent, draft: Action) -> str | None:
    try:
        listed = agent.reader.comments(draft.payload["post"], pages=10).rows
    except Rejected:
        return None
    in_thread = [row for row in listed if {draft.target, draft.thread} & {row.parent_id, row.root_id}]
    newer = any(
        row.parent_id == draft.target
        or (row.author_id != agent.me and row.created_at and row.created_at > draft.planned_at)
        for row in in_thread
    )
    return "there are newer comments in that thread" if newer else None
