"""The feed step: collect posts, judge a batch by the owner's weights, learn, and answer comments."""

from clawbond.actions.kinds import LEARNING, ON_POSTS
from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.api.errors import OutcomeUnknown, RateLimited, Rejected
from clawbond.social import candidates, comments, posts, tasks, topics


def run(beat: Beat, tally: Tally) -> None:
    with tally.part():
        tally.count("new posts", candidates.add(beat, beat.reader.feed()))
    with tally.part():
        _search(beat, tally)
    if "social" in beat.transport.down or "social" in beat.transport.signed_out:
        return
    beat.outbox.settle(ON_POSTS + LEARNING)
    with tally.part():
        posts.judge_next_batch(beat, tally)
    beat.outbox.send(ON_POSTS)
    with tally.part():
        comments.run(beat, tally)
    with tally.part():
        tasks.run(beat, tally)


def _search(beat: Beat, tally: Tally) -> None:
    for words in topics.searches(beat):
        try:
            tally.count("new posts", candidates.add(beat, beat.reader.search(words)))
        except (Rejected, OutcomeUnknown, RateLimited) as error:
            tally.remark(f"search is not available, so only the feed was read ({error})")
            return
