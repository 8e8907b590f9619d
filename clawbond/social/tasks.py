"""Work that outlasts the message or decision that began it: a search, a draft post, a post to learn."""

from clawbond.actions.kinds import LEARNING
from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.home.journal.inbox import Item, Kind
from clawbond.social import candidates, drafts, learning, topics
from clawbond.text import inert

_SHOWN = 3
_KINDS: tuple[Kind, ...] = ("search", "draft", "learn")


def add_learning(beat: Beat, post_id: str, *, asked_by: str = "", decision: int | None = None) -> None:
    """`asked_by` is the id of the owner's message; without one it is the agent's own choice."""
    errand = Item("learn", f"{post_id}:{asked_by}", beat.now(), beat.now(), thread=post_id, sender=asked_by)
    errand.data = {"asked": bool(asked_by), "decision": decision}
    beat.inbox.add(errand)


def add_search(beat: Beat, words: str, *, asked_by: str) -> None:
    beat.inbox.add(Item("search", asked_by, beat.now(), beat.now(), sender=asked_by, data={"text": words}))


def add_draft(beat: Beat, goal: str, *, asked_by: str) -> None:
    beat.inbox.add(Item("draft", asked_by, beat.now(), beat.now(), sender=asked_by, data={"text": goal}))


def run(beat: Beat, tally: Tally, *, only_for: str | None = None) -> None:
    """Carry out what waits, the owner's first; or only what one message of theirs asked for."""
    waiting = [errand for kind in _KINDS for errand in beat.inbox.find(kind, "waiting")]
    for errand in sorted(waiting, key=lambda errand: not errand.sender):
        if only_for in (None, errand.sender) and errand.seq not in beat.errands_tried:
            beat.errands_tried.add(errand.seq)
            with tally.part():
                if errand.kind == "search":
                    _search(beat, errand)
                elif errand.kind == "draft":
                    _draft(beat, errand, tally)
                else:
                    learning.study(beat, errand, tally)
    if only_for is None:
        beat.outbox.send(("report",))
    if beat.outbox.limited & set(LEARNING):
        learning.tell_of_quota(beat)


def _draft(beat: Beat, errand: Item, tally: Tally) -> None:
    if beat.observing or not beat.judging.is_due(errand):
        return
    if post := beat.judging.ask_one(tally, errand, lambda judge: drafts.write_post(beat, judge, errand.text)):
        with beat.journal.transaction():
            beat.outbox.plan(post)
            beat.inbox.change(errand, state="done")


def _search(beat: Beat, errand: Item) -> None:
    found = [post for post in beat.reader.search(errand.text) if post.author_id != beat.me]
    voice, words = beat.voice, inert(errand.text)
    with beat.journal.transaction():
        candidates.add(beat, found)
        topics.raise_topic(beat, errand.text)
        # Titles are strangers' text, and a notice may be printed for an agent with tools to read.
        lines = "\n".join(f"{voice.name(post.author_name)} {voice.link(post.id)}" for post in found[:_SHOWN])
        voice.tell("found" if found else "found_nothing", asked=True, words=words, posts=lines)
        voice.note("owner", "searched", words=words, count=len(found))
        beat.inbox.change(errand, state="done")
