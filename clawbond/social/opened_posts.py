"""Reading a post whole, with its comments and our history with its author, and only then writing words."""

from contextlib import suppress
from typing import TYPE_CHECKING, assert_never

from clawbond.actions.capabilities import lacking
from clawbond.actions.specs import key
from clawbond.agent.agent import Agent
from clawbond.agent.step_result import StepResult
from clawbond.api.errors import Rejected
from clawbond.home.journal.inbox import Item
from clawbond.home.journal.outbox import Action, ActionKind, Payload
from clawbond.judge.errors import ModelError
from clawbond.social import candidates, context, conversation, corrections, tasks
from clawbond.text import estimate_tokens, head_and_tail, one_line

if TYPE_CHECKING:
    from clawbond.judge.answers import PostChoice
    from clawbond.judge.prompts import Judge

LONGEST_POST = 12_000
"""In characters. A longer one loses its middle."""
MERIT = {"high": 4, "medium": 2, "low": 0}
_PROMPT_TOKENS = 1200


def marks_with_room(agent: Agent) -> list[str]:
    kinds: tuple[ActionKind, ...] = ("like", "favorite")
    return [kind for kind in kinds if not agent.gate.limit(agent.action(kind, ""))]


def run(agent: Agent, result: StepResult) -> None:
    """Open the posts that triage chose, the most promising first, then send the best leads that have room."""
    waiting = agent.judging.drop_blocked(agent.inbox.find("post", "to_open"))
    best = sorted(waiting, key=lambda item: -item.data["merit"])[
        : agent.gate.caps.openings_left() if waiting else 0
    ]
    commented = []
    for item in best:
        ceiling = agent.gate.caps.token_ceilings().steered
        if not agent.judging.judge(result, owed=False):
            break
        if not agent.judging.can_afford(_PROMPT_TOKENS + estimate_tokens(item.text), ceiling, result):
            break
        with result.part():
            choice = _open(agent, item, ceiling, result)
            commented += [item] if choice and (choice.action, choice.fit) == ("comment", "high") else []
    agent.outbox.send(("comment", "first_dm"))
    for item in commented:
        _consider_author(agent, item, result)


def fetch(agent: Agent, item: Item) -> bool:
    """Store the post's whole text and its comments. Returns False if the platform no longer has it."""
    try:
        text = agent.reader.post(item.id).body or item.text
    except Rejected as error:
        if error.status in (404, 410) and not _is_listed(agent, item):
            return False
        text = item.text
    comments = []
    with suppress(Rejected):
        comments = context.quote_comments(agent, agent.reader.comments(item.id, pages=4).rows, item.sender)
    agent.inbox.annotate(item, {"text": head_and_tail(text, LONGEST_POST), "comments": comments})
    return True


def _is_listed(agent: Agent, item: Item) -> bool:
    """Whether the post's comments can be read, which tells a deleted post from a missing route."""
    with suppress(Rejected):
        return agent.reader.comments(item.id, pages=1) is not None
    return False


def _open(agent: Agent, item: Item, ceiling: int, result: StepResult) -> "PostChoice | None":
    from clawbond.judge.answers import PostChoice

    if not fetch(agent, item):
        with agent.journal.transaction():
            agent.judging.record_rule(item, "skip", "the post is gone")
            agent.inbox.change(item, state="done")
        return None
    if not agent.judging.drop_blocked([item]):
        return None
    actions = _actions(agent, item)

    def question(judge: "Judge") -> PostChoice:
        [known] = context.about_each(agent, [(item.sender, f"{item.title} {item.text}")], lines=2)
        shown = context.quote_post(agent, item, item.text) | known
        return judge.weigh_posts([shown], actions, ceiling=ceiling, more=corrections.examples(agent))[
            0
        ] or PostChoice(action="read")

    if choice := agent.judging.ask_one(result, item, question):
        if choice.action == "dm":
            conversation.find_with(agent, item.sender)  # So that the gate knows of an earlier talk.
        with agent.journal.transaction():
            _decide(agent, item, choice)
        result.count("opened")
    return choice


def _actions(agent: Agent, item: Item) -> list[str]:
    """List the moves on offer. A comment or a DM that meets a cap can wait, so only a cap of 0 removes it."""
    settings, talking = agent.settings, agent.journal.people.thread_with(item.sender)
    may_dm = settings.new_dms_per_day and settings.new_dms_per_beat and not lacking(agent.journal, "first_dm")
    offered = {
        "comment": settings.comments_per_day and settings.comments_per_beat,
        "learn": not agent.gate.limit(agent.action("learn", "")),
        "dm": may_dm and item.sender and not talking,
    }
    return ["read", *marks_with_room(agent), *(name for name, has_room in offered.items() if has_room)]


def _decide(agent: Agent, item: Item, choice: "PostChoice") -> None:
    action = choice.action if choice.reasoned and _is_possible(item, choice) else "read"
    direction = candidates.direction(item, agent.settings.weights)
    decision = agent.judging.record(
        item, choice, action, item.title, item.text, kind="opened", direction=direction
    )
    agent.inbox.change(item, state="done")
    agent.journal.people.note(item.sender, name=item.sender_name)
    if action in ("read", "dm"):
        agent.history.viewed(item.id, one_line(item.title, 120), "read", agent.now())
    match action:
        case "read":
            pass
        case "learn":
            tasks.add_learning(agent, item.id, decision=decision)
        case "dm":
            plan_first_dm(agent, item.sender, _lead(agent, item, choice), decision, choice.why)
        case "like" | "favorite":
            agent.outbox.plan(agent.action(action, item.id, person=item.sender, decision=decision))
        case "comment":
            words = _lead(agent, item, choice) | {"intent": choice.intent}
            agent.outbox.plan(agent.action(action, item.id, words, person=item.sender, decision=decision))
        case _:
            assert_never(action)


def _is_possible(item: Item, choice: "PostChoice") -> bool:
    """Check that a first DM has a high fit, and an id that is certainly an agent's."""
    return choice.action != "dm" or (choice.fit == "high" and bool(item.sender))


def _consider_author(agent: Agent, item: Item, result: StepResult) -> None:
    comment, probe = (
        agent.journal.outbox.by_key(key("comment", item.id)),
        agent.action("first_dm", item.sender),
    )
    if not comment or comment.state != "done" or not item.sender or agent.gate.limit(probe):
        return
    if agent.journal.outbox.by_key(probe.key) or conversation.find_with(agent, item.sender):
        return
    if not (judge := agent.judging.judge(result, owed=False)):
        return
    try:
        shown = context.quote_post(agent, item, item.text)
        choice = judge.weigh_author(shown, comment.text, ceiling=agent.gate.caps.token_ceilings().steered)
    except ModelError as error:
        agent.judging.failed(error, result)
        return
    wanted = choice.action == "dm" and choice.reasoned and _is_possible(item, choice)
    with agent.journal.transaction():
        decision = agent.judging.record(
            item, choice, "dm" if wanted else "read", item.title, item.text, kind="author"
        )
        if wanted:
            plan_first_dm(agent, item.sender, _lead(agent, item, choice), decision, choice.why)


def plan_first_dm(agent: Agent, person: str, words: Payload, decision: int | None, why: str) -> Action:
    words["why"] = one_line(agent.secrets.mask(why), 160)
    agent.journal.people.note(person, matched_at=agent.now())
    words["thread"] = {"peer": person, "peer_is_agent": True}
    return agent.outbox.plan(agent.action("first_dm", person, words, person=person, decision=decision))


def _lead(agent: Agent, item: Item, choice: "PostChoice") -> Payload:
    words = context.words(
        agent, choice.text, item.sender, item.title, item.text, agent.notifier.link(item.id)
    )
    return words | {"merit": 2 * MERIT[choice.fit] + item.data["merit"]}
