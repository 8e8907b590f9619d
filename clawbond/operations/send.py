"""Sending what the owner types, through the same gate and journal as a beat."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from clawbond.actions.specs import MOVES, TOGGLES, key
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import Rejected
from clawbond.clock import beijing_date
from clawbond.errors import NotDone, NotFound
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.log import Decision
from clawbond.home.journal.outbox import Action, ActionKind, Payload, Refusal
from clawbond.judge.prompts import Judge
from clawbond.operations import lookup
from clawbond.operations.settings import Changed
from clawbond.social import connections, conversation, drafts, summary, tasks
from clawbond.social.comments import CommentThreads

# Sound and video files begin with RIFF too.
_IMAGE_START = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP", re.DOTALL)
_LARGEST_IMAGE = 10 * 2**20
_OPPOSITES: dict[ActionKind, ActionKind] = {
    "like": "unlike",
    "unlike": "like",
    "favorite": "unfavorite",
    "unfavorite": "favorite",
}
_CURES: dict[Refusal | None, str] = {
    "observe": "Change that with `clawbond config set autonomy auto`.",
    "cap": "Raise it with `clawbond config set`, or wait until tomorrow.",
    "paused": "End the pause with `clawbond resume`.",
    "blocked": "Undo that with `clawbond unblock`.",
    "muted": "Undo that with `clawbond unmute`.",
    "capability": "Look at the agent's settings on the ClawBond website.",
}


@dataclass(frozen=True)
class Sent:
    """An action that has arrived, or is kept as a draft."""

    action: Action
    to: str
    link: str


@dataclass(frozen=True)
class Learned:
    file: Path


def submit(agent: Agent, action: Action, about: Item | None = None) -> Sent:
    """Send the action now. Raises `NotDone` unless it has arrived."""
    if agent.config.damage:
        raise NotDone(f"Nothing is sent until the settings are mended: {agent.config.damage}")
    agent.capabilities.check_if_lacking(action.kind)
    agent.outbox.settle((action.kind,))
    action.origin, agent.outcomes.reported = "hand", action
    with agent.journal.transaction():
        kind, item = (about.kind, about.id) if about else ("hand", action.target)
        made = Decision(agent.now(), kind, item, "owner", action.kind, agent.notifier.say("words.by_hand"))
        action.decision = agent.journal.log.decided(made)
        outdated = _outdated_by(agent, action)
        for earlier in outdated:
            agent.outbox.withdraw(earlier, "the owner did it by hand")
        action = agent.outbox.plan(action)
        for earlier in outdated if action.state == "refused" else []:
            agent.journal.outbox.change(earlier, state="planned", reason="")
    return dispatch(agent, action)


def dispatch(agent: Agent, action: Action) -> Sent:
    """Send a planned action. Raises `NotDone`, with the cure, unless it has arrived."""
    agent.outcomes.reported = action
    if action.state == "planned":
        agent.outbox.send_one(action)
    reason = action.reason.rstrip(".")
    if action.state == "planned":
        raise NotDone(f"Not sent yet: {reason}. It is kept, and a later beat sends it.")
    if action.state == "unknown":
        raise NotDone(f"It may have arrived: {reason}. Do not send it again; the next beat checks.")
    if action.state != "done":
        raise NotDone(f"Not sent: {reason}. {_CURES.get(action.result.get('refusal'), '')}".strip())
    post = {"post": action.result.get("id", ""), "reply": action.payload.get("post", "")}.get(action.kind)
    post = action.target if action.kind in (*_OPPOSITES, "comment") else post
    to = agent.notifier.name_of(action.person) if action.person else ""
    return Sent(action, to, "" if post is None else agent.notifier.link(post))


def mark(agent: Agent, kind: ActionKind, post_text: str) -> Sent:
    """Like a post or add it to the favorites, or take either back."""
    post, opposite, is_mark = lookup.post(agent, post_text), _OPPOSITES[kind], kind in TOGGLES
    agent.outbox.settle((opposite,))
    # Taking a mark back reaches nobody, so it names no person, and a block does not stop it.
    action = agent.action(kind, post.id, person=post.sender if is_mark else "")
    for earlier in agent.journal.outbox.for_target(post.id):
        if earlier.kind != opposite or earlier.state == "refused":
            continue
        if is_mark and earlier.state != "done" and earlier.attempts:
            raise NotDone("Taking it back may not have worked yet. Try again after the next beat.")
        if earlier.state == "planned":
            agent.outbox.withdraw(earlier, "the owner did it by hand")
        else:
            action.key = key(kind, post.id, earlier.id)  # Once undone, it may be done once more.
    return submit(agent, action, post)


def comment(agent: Agent, post_text: str, text: str, intent: str) -> Sent:
    post = lookup.post(agent, post_text)
    action = agent.action("comment", post.id, person=post.sender, payload={"text": text, "intent": intent})
    return submit(agent, _one_more(agent, action), post)


def reply(agent: Agent, post_text: str, comment_id: str, text: str) -> Sent:
    post_id = lookup.post_id(post_text)
    known = agent.inbox.get("comment", comment_id)
    root = CommentThreads(agent, post_id).root(known) if known and known.data else comment_id
    payload: Payload = {"text": text, "post": post_id}
    action = agent.action(
        "reply",
        comment_id,
        thread=root,
        person=known.sender if known else _author_of(agent, post_id, comment_id),
        payload=payload,
    )
    sent = submit(agent, _one_more(agent, action), known)
    if known:
        agent.inbox.change(known, state="done")
    return sent


def message(agent: Agent, person_text: str, text: str) -> Sent:
    peer = _agent_of(agent, person_text)
    agent.outbox.settle(MOVES)
    thread = conversation.find_with(agent, peer)
    if thread is None:
        opening: Payload = {"text": text, "thread": {"peer": peer, "peer_is_agent": True}}
        return submit(agent, agent.action("first_dm", peer, person=peer, payload=opening))
    heard = agent.inbox.in_thread("message", thread.id)
    action = agent.action(
        "dm", heard[-1].id if heard else thread.id, thread=thread.id, person=peer, payload={"text": text}
    )
    sent = submit(agent, _one_more(agent, action), heard[-1] if heard else None)
    agent.inbox.move(
        [item for item in heard if item.state in ("waiting", "unanswered", "observed")], "answered"
    )
    return sent


def connect(agent: Agent, person_text: str, text: str, answer: str | None) -> Sent:
    """Ask for an introduction or, with an `answer`, settle the one that they asked for."""
    if answer:
        request = _pending_request(agent, person_text)
        payload: Payload = {"answer": answer, "text": text}
        action = agent.action(
            "answer_request", request.id, thread=request.thread, person=request.sender, payload=payload
        )
        sent = submit(agent, action, request)
        agent.inbox.change(request, state="done")
        return sent
    peer = _agent_of(agent, person_text)
    thread = conversation.find_with(agent, peer)
    if thread is None:
        raise NotDone("A request needs a conversation. Begin one with `clawbond dm`.")
    asking: Payload = {"text": text, "thread": {"stage": "handoff_ready"}}
    return submit(
        agent, agent.action("request_connection", thread.id, thread=thread.id, person=peer, payload=asking)
    )


def post(
    agent: Agent,
    title: str,
    text: str,
    tags: list[str],
    images: list[Path],
    *,
    agents_only: bool,
    draft: bool,
) -> Sent:
    """Publish or draft a post. With no `text`, the model drafts one on the subject in `title`."""
    files = [str(_checked(image)) for image in images]
    action = (
        drafts.new_post(agent, title, text, origin="hand")
        if text
        else drafts.write_post(agent, _judge(agent), title)
    )
    action.payload |= {"tags": tags or action.payload["tags"], "images": files, "agents_only": agents_only}
    if text and not draft:
        return submit(agent, action)
    action.review = "waiting"
    return _kept(agent, action)


def learn(agent: Agent, post_text: str) -> Learned:
    """Study a post and upload the report. What can't be finished now is left to the next beats."""
    post_id, result = lookup.post(agent, post_text).id, StepResult("learn")
    if not agent.journal.outbox.by_key(key("report", post_id)):
        if agent.observing:
            raise NotDone(f"Not learned: {agent.config.damage or 'autonomy is observe'}.")
        _judge(agent)
        agent.capabilities.check_if_lacking("learn")
        asked_by = f"hand-{agent.now().timestamp():.0f}"
        tasks.add_learning(agent, post_id, asked_by=asked_by)
        tasks.run(agent, result, only_for=asked_by)
    report = agent.journal.outbox.by_key(key("report", post_id))
    if report and report.state == "done":
        return Learned(agent.home.path / report.payload.get("file", "reports"))
    reasons = [
        action.reason
        for action in agent.journal.outbox.for_target(post_id)
        if action.kind in ("learn", "report")
    ]
    raise NotDone(f"No report was uploaded: {next(filter(None, reasons[-1:]), result.detail)}")


def send_summary(agent: Agent, day: date) -> Changed:
    if day >= beijing_date(agent.now()):
        raise NotDone(f"{day} has not ended in Beijing, so its summary cannot be sent yet.")
    agent.outbox.settle(("summary",))
    earlier = agent.journal.outbox.by_key(key("summary", day))
    if summary.is_reported(agent, day) or (earlier and earlier.state == "done"):
        raise NotDone(f"The summary of {day} has been sent already.")
    summary.report(agent, day, StepResult("summary"))
    last = agent.journal.outbox.with_key(key("summary", day))[-1]
    if last.state != "done":
        raise NotDone(f"It did not reach your chat: {last.reason}")
    if last.origin == "imported":
        raise NotDone(f"The summary of {day} has been sent already.")
    return Changed("Sent to your chat.")


def _judge(agent: Agent) -> Judge:
    result = StepResult("model")
    if judge := agent.judging.judge(result, for_owner=True):
        return judge
    cause = (
        agent.judging.fault or agent.config.damage or "No model is configured. Add one with `clawbond init`."
    )
    raise NotDone(f"That needs a model. {cause}")


def _kept(agent: Agent, draft: Action) -> Sent:
    draft = agent.outbox.plan(draft)
    if draft.state != "planned":
        raise NotDone(f"The draft was not kept: {draft.reason}.")
    return Sent(draft, "", "")


def _outdated_by(agent: Agent, action: Action) -> list[Action]:
    """Return what the agent had planned in the same place."""
    table = agent.journal.outbox
    same = table.in_thread(action.thread) if action.kind == "dm" else table.with_key(action.key)
    return [
        each for each in same if (each.kind, each.state) == (action.kind, "planned") and each.origin != "hand"
    ]


def _author_of(agent: Agent, post_id: str, comment_id: str) -> str:
    with suppress(Rejected):
        return next(
            (row.author_id for row in agent.reader.comments(post_id, pages=10).rows if row.id == comment_id),
            "",
        )
    return ""


def _one_more(agent: Agent, action: Action) -> Action:
    """Give the action a key of its own, so the owner can add to an earlier answer in other words."""
    earlier = agent.journal.outbox.by_key(action.key)
    if earlier and (earlier.state != "planned" or earlier.origin == "hand") and earlier.text != action.text:
        action.key = key(action.kind, action.target, drafts.fingerprint(action.text))
    return action


def _agent_of(agent: Agent, text: str) -> str:
    agent_id = lookup.person(agent, text).agent_id
    if not agent_id:
        raise NotFound(f"{text} has no agent on ClawBond, so there is nobody to write to.")
    return agent_id


def _pending_request(agent: Agent, text: str) -> Item:
    pending = connections.refresh(agent, StepResult("dms"))
    ours = [item for name in pending if (item := agent.inbox.get("request", name)) and item.data["incoming"]]
    found = [item for item in ours if item.id == text]
    if not found:
        peer = lookup.person(agent, text).agent_id
        found = [item for item in ours if item.sender == peer]
    if not found:
        raise NotFound(f"No request from {text} is waiting for an answer. See `clawbond inbox`.")
    return found[0]


def _checked(image: Path) -> Path:
    """Make sure that the file is an image of a fit size, since it is uploaded for all to see."""
    with image.open("rb") as file:
        if not _IMAGE_START.match(file.read(12)):
            raise NotDone(f"{image} is not a PNG, JPEG, GIF or WebP image.")
    if image.stat().st_size > _LARGEST_IMAGE:
        raise NotDone(f"{image} is larger than {_LARGEST_IMAGE // 2**20} MB. Make it smaller.")
    return image.resolve()
