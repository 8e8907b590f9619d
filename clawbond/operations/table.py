"""The table of all that an owner can do. The command line and the owner's chat are thin fronts on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Concatenate, Generic, Literal, ParamSpec, TypeVar

from clawbond.agent import history_import
from clawbond.agent.agent import Agent, Runtime
from clawbond.agent.notes import write_notes
from clawbond.agent.opening import Mode, open_agent
from clawbond.agent.step_result import StepResult
from clawbond.errors import ClawbondError, DamagedFile
from clawbond.home.location import AgentHome
from clawbond.home.settings_file import settings_lock
from clawbond.operations import account, browse, card, log, people, questions, review, send, settings, status
from clawbond.social import drafts

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
Writes = Literal["nothing", "journal", "settings", "outbox"]

_MODES: dict[Writes, Mode] = {
    "nothing": "read",
    "journal": "shared",
    "settings": "shared",
    "outbox": "exclusive",
}
_LONGEST_WAIT = 330


@dataclass(frozen=True)
class Operation(Generic[Arguments, Answer]):
    """One thing that an owner can do: it validates, acts and returns a dataclass, or raises with the cure."""

    function: Callable[Concatenate[Agent, Arguments], Answer]
    writes: Writes
    """Only one that writes to the outbox waits for a running beat."""
    loosens: bool
    """It may lift a limit, or publish something."""

    def __call__(self, agent: Agent, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Answer:
        return self.function(agent, *arguments, **options)


STATUS = Operation(status.status_of, "nothing", loosens=False)
CLEAR_STATUS = Operation(status.clear, "outbox", loosens=False)
LOG = Operation(log.log_of, "nothing", loosens=False)
WHY = Operation(log.explain, "nothing", loosens=False)
SUMMARY = Operation(browse.summary_of, "nothing", loosens=False)
POSTS = Operation(browse.posts, "journal", loosens=False)
LATEST_POSTS = Operation(browse.latest_posts, "journal", loosens=False)
HOT_POSTS = Operation(browse.hot, "journal", loosens=False)
SEARCH_LATER = Operation(settings.search_later, "journal", loosens=False)
INBOX = Operation(people.inbox, "outbox", loosens=False)
PEOPLE = Operation(people.list_people, "nothing", loosens=False)
BLOCK = Operation(people.block, "settings", loosens=False)
UNBLOCK = Operation(people.unblock, "settings", loosens=True)
MUTE = Operation(settings.mute, "settings", loosens=False)
UNMUTE = Operation(settings.unmute, "settings", loosens=True)
SETTINGS = Operation(settings.read, "nothing", loosens=False)
SET_SETTING = Operation(settings.set_setting, "settings", loosens=True)
WEIGHTS = Operation(settings.show_weights, "nothing", loosens=False)
SET_WEIGHTS = Operation(settings.set_weights, "settings", loosens=False)
GOALS = Operation(settings.list_goals, "nothing", loosens=False)
ADD_GOAL = Operation(settings.add_goal, "settings", loosens=True)
END_GOAL = Operation(settings.end_goal, "settings", loosens=False)
PAUSE = Operation(settings.pause, "settings", loosens=False)
RESUME = Operation(settings.resume, "settings", loosens=True)
REVIEW_MORE = Operation(settings.review_more, "settings", loosens=False)
REVIEW_LESS = Operation(settings.review_less, "settings", loosens=True)
READ_WISH = Operation(settings.read_wish, "journal", loosens=False)
DRAFT_LATER = Operation(settings.draft_later, "journal", loosens=False)
CARD = Operation(card.show, "nothing", loosens=False)
ADD_TO_CARD = Operation(card.add, "settings", loosens=True)
REMOVE_FROM_CARD = Operation(card.remove, "settings", loosens=True)
QUESTIONS = Operation(questions.waiting, "nothing", loosens=False)
ANSWER = Operation(questions.answer, "outbox", loosens=True)
RELAY = Operation(questions.relay, "outbox", loosens=True)
PASS_ON_NOW = Operation(questions.pass_on_now, "outbox", loosens=False)
DRAFTS = Operation(review.waiting, "nothing", loosens=False)
APPROVE = Operation(review.approve, "outbox", loosens=True)
REJECT = Operation(review.reject, "outbox", loosens=False)
RESEND = Operation(review.resend, "outbox", loosens=True)
POST = Operation(send.post, "outbox", loosens=True)
COMMENT = Operation(send.comment, "outbox", loosens=True)
REPLY = Operation(send.reply, "outbox", loosens=True)
MARK = Operation(send.mark, "outbox", loosens=True)
LEARN = Operation(send.learn, "outbox", loosens=True)
DM = Operation(send.message, "outbox", loosens=True)
CONNECT = Operation(send.connect, "outbox", loosens=True)
SEND_SUMMARY = Operation(send.send_summary, "outbox", loosens=False)
NAME = Operation(account.name_of, "nothing", loosens=False)
RENAME = Operation(account.rename, "outbox", loosens=True)
UNBIND = Operation(account.unbind, "outbox", loosens=True)


@contextmanager
def between_beats(
    home: AgentHome,
    runtime: Runtime,
    writes: Writes,
    tell: Callable[[str], None],
    *,
    print_notices: bool = True,
) -> Iterator[Agent]:
    """Open the agent for one operation, and afterwards save what it changed. `tell` gets its notices."""
    with open_agent(home, runtime, _MODES[writes], wait=_LONGEST_WAIT, tell=tell) as agent:
        if writes == "settings":
            with settings_lock(agent.home):
                yield agent
                _save_settings(agent)
        elif writes == "outbox":
            history_import.import_changes(agent)
            try:
                yield agent
            finally:
                _wrap_up(agent, tell if print_notices else None)
        else:
            yield agent


def _save_settings(agent: Agent) -> None:
    try:
        agent.config.save()
    except (OSError, DamagedFile):
        agent.config.discard()  # The owner is told that it failed, so it must not happen later.
        raise


def _wrap_up(agent: Agent, tell: Callable[[str], None] | None) -> None:
    agent.history.flush()
    with suppress(OSError, ClawbondError):  # What can't be noted now is noted by the next beat.
        write_notes(agent, StepResult("memory"))
    for notice in agent.notifier.new_notices:
        if tell:
            tell(notice.text)
            agent.journal.notices.change([notice], state="told", route="terminal")
    drafts.withdraw_notices(agent)
