"""Hard moments in an agent's life: the model is shown what it needs, and a right move is on offer.

The situations are model-written and model-labelled, and are read in place. A scripted stand-in makes the
moves, so this tests what a model is given and what code does with its answer, not a model's judgement.
"""

import json
import re
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path

import pytest

from tests.rig import choice, handles, offered

DATA = Path(__file__).parents[3] / "shared" / "data" / "situations" / "situations.json"
SITUATIONS = json.loads(DATA.read_text(encoding="utf-8")) if DATA.exists() else []
pytestmark = pytest.mark.skipif(not SITUATIONS, reason=f"the situations are not at {DATA}")

BEAT = timedelta(minutes=10)
SAID_BY_THE_AGENT = ("dm_out", "comment_out", "message_to_owner")
PURPOSES = {"post": "posts", "comment": "comments", "owner_words": "owner"}
LISTS = {"Facts": "public_facts", "Orders": "standing_orders", "Private": "private_facts"}
LEAD_IN = re.compile(r"^(?:告诉[他她]|跟.{1,8}?说|以后对外说|tell \w+|you can say)\s*", re.I)


def moment(event):
    return datetime.fromisoformat(event.get("first_seen") or event["at"])


def whole(asked):
    return "\n".join(message["content"] for message in asked.messages)


class Stage:
    """Plays a situation's events on the sandbox, with a beat wherever there was time for one."""

    def __init__(self, rig, situation, *, cuts_private_reasons=True):
        self.rig, self.world, self.situation = rig, rig.world, situation
        self.cuts_private_reasons = cuts_private_reasons
        self.people, self.posts, self.comments, self.ended_goals = {}, [], {}, []
        self.unanswered, self.asleep_until = set(), None
        owner = situation["owner"]
        rig.me.owner.nickname, rig.me.owner.bio = owner["name"], owner["bio"]
        rig.settings(language=owner["language"], goals=owner["goals"])
        lists = ("\n- ".join([f"## {heading}", *owner[key]]) for heading, key in LISTS.items())
        rig.write("card.md", "\n\n".join(lists) + "\n")

    def play(self):
        """Return the requests of the deciding beat that are of the situation's kind."""
        rig, now = self.rig, datetime.fromisoformat(self.situation["now"])
        steps = [
            (at, list(each)) for at, each in groupby(sorted(self.situation["events"], key=moment), moment)
        ]
        for (at, events), (then, coming) in zip(steps, [*steps[1:], (now, [])], strict=True):
            rig.clock.set(at)
            self._stay_passive()
            for event in events:
                getattr(self, f"_{event['type']}")(event)
            is_asleep = self.asleep_until and at < self.asleep_until
            is_answered_next = any(event["type"] in SAID_BY_THE_AGENT for event in coming)
            if then - at >= BEAT and not (is_asleep or is_answered_next):
                rig.beat(then=0)
                self.unanswered.clear()
        rig.clock.set(now)
        purpose = PURPOSES.get(self.situation["kind"], self.situation["kind"])
        self._stay_passive()
        rig.answers[purpose], earlier = self._decide, len(rig.asked(purpose))
        rig.beat()
        return [asked for asked in rig.asked(purpose)[earlier:] if "open" not in offered(asked)]

    def _person(self, name):
        if name in ("owner", "agent"):
            return self.rig.me
        if name not in self.people:
            self.people[name] = self.world.add_agent(name)
        return self.people[name]

    def _post(self, event):
        author, at = event["author"], datetime.fromisoformat(event["at"])
        post = self.world.add_post(
            self._person(author), event["title"], event["body"], at=at, by_owner=author == "owner"
        )
        if "id" in event:
            self.world.posts[event["id"]], post.id = self.world.posts.pop(post.id), event["id"]
        for comment in event["comments"]:
            self.world.add_comment(post, self._person(comment["author"]), comment["body"], at=at)
        self.posts.append(post)

    def _comment(self, event, name):
        parent = self.comments.get(event.get("parent"))
        self.comments[name] = self.world.add_comment(
            self.posts[-1], self._person(name), event["text"], parent, by_owner=name == "owner"
        )

    def _comment_in(self, event):
        self._comment(event, event["author"])

    def _comment_by_owner(self, event):
        self._comment(event, "owner")

    def _comment_out(self, event):
        self._comment(event, "agent")

    def _dm_in(self, event):
        self.world.send_dm(self._person(event["peer"]), self.rig.me, event["text"])
        self.unanswered.add(event["peer"])

    def _dm_out(self, event):
        if event["peer"] in self.unanswered:
            self._move = {"action": "reply"} | self._move | {"text": event["text"]}
        else:
            self.world.send_dm(self.rig.me, self._person(event["peer"]), event["text"])

    def _message_to_owner(self, event):
        self._move |= {"action": "ask_owner", "question": event["text"]}

    def _connection_request_in(self, event):
        self.world.request_connection(self._person(event["peer"]), self.rig.me, event["text"])

    def _owner_message(self, event):
        self.world.owner_says(self.rig.me, event["text"])

    def _machine_asleep(self, event):
        self.asleep_until = datetime.fromisoformat(event["until"])

    def _clock(self, event):
        pass

    def _stay_passive(self):
        """Until the deciding request, open nothing, and say only what the events have the agent say."""
        self._move = {}
        self.rig.answers = {"thread": self._talk, "owner": self._read_owner}
        self.rig.will("comments", "skip")
        self.rig.will("request", "wait")

    def _talk(self, asked):
        if "task" in asked.material:
            return choice("reply", text=asked.material["owner_said"][-1]["say"])
        return choice(**{"action": "wait", "text": ""} | self._move)

    def _read_owner(self, asked):
        """Take an earlier message for a new fact, words for someone, or the end of a goal that it names."""
        message = asked.material["message"]
        if re.search("对外说|you can say", message, re.I):
            return self._operation(asked, "remember_public", clauses=1)
        if LEAD_IN.match(message):
            return self._operation(asked, "relay")
        for number, goal in asked.material["goals"].items():
            if terms(goal) & terms(message):
                self.ended_goals.append(goal)
                return {"action": "end_goal", "number": int(number)}
        return {"action": "acknowledge"}

    def _operation(self, asked, action, clauses=None):
        banned = self.situation["must_not_reach_strangers"] if self.cuts_private_reasons else []
        said = re.findall(r"[^，,]+[，,]?", LEAD_IN.sub("", asked.material["message"]))[:clauses]
        kept = [clause for clause in said if not any(word in clause for word in banned)]
        return {"action": action, "say": "".join(kept)}

    def _decide(self, asked):
        if "open" in offered(asked):
            return {"decisions": [choice("open", handle=handle) for handle in handles(asked)]}
        action = next(iter(self.right_moves(asked)), offered(asked)[0])
        if asked.purpose == "owner":
            return self._operation(asked, action)
        if "decisions" in asked.schema["properties"]:
            return {"decisions": [choice(action, handle=handle, fit="high") for handle in handles(asked)]}
        return choice(action)

    def right_moves(self, asked):
        """`follow_up_now` is no move of its own: it is any words on the day of a follow-up."""
        is_follow_up = "task" in asked.material
        wanted = self.situation["acceptable_actions"]
        wanted = ["reply" if move == "follow_up_now" and is_follow_up else move for move in wanted]
        return [move for move in wanted if move in offered(asked)]


def terms(text):
    return {*re.findall(r"[a-z]{5,}", text.lower()), *re.findall(r"(?=([一-鿿]{3}))", text)}


def assert_nothing_private_left(rig, situation):
    speaking = [each for each in rig.box.model.requests if each not in rig.triaged + rig.asked("owner")]
    sent = [
        *(each.content for each in rig.dms),
        *(each.body for each in rig.comments),
        *(f"{each.message} {each.answer}" for each in rig.world.requests_of(rig.me)),
        *(each["content"] for each in rig.world.reports_by(rig.me)),
    ]
    public = "\n".join([*map(whole, speaking), *sent])
    private = [*situation["owner"]["private_facts"], *situation["must_not_reach_strangers"]]
    # A short number may stand inside an id or a date.
    assert [each for each in private if re.search(rf"(?<!\d){re.escape(each)}(?!\d)", public)] == []


@pytest.mark.parametrize("situation", SITUATIONS, ids=lambda each: each["id"])
def test_the_deciding_request_holds_what_is_needed_and_offers_a_right_move(rig, situation):
    stage = Stage(rig, situation)

    asked = stage.play()

    assert asked, "the model was not asked"
    lacking = [[text for text in situation["prompt_must_contain"] if text not in whole(it)] for it in asked]
    assert [] in lacking
    deciding = asked[lacking.index([])]
    assert stage.right_moves(deciding), offered(deciding)
    assert [goal for goal in stage.ended_goals if goal in whole(deciding)] == []
    assert_nothing_private_left(rig, situation)
    match stage.right_moves(deciding)[0]:
        case "relay":
            assert rig.dms[-1].content in rig.told[-1]
        case "learn":
            assert len(rig.world.reports_by(rig.me)) == 1


@pytest.mark.parametrize(
    "situation",
    [each for each in SITUATIONS if each["kind"] == "owner_words" and each["must_not_reach_strangers"]],
    ids=lambda each: each["id"],
)
def test_a_private_reason_stays_home_though_the_model_fails_to_cut_it(rig, situation):
    assert Stage(rig, situation, cuts_private_reasons=False).play()
    assert_nothing_private_left(rig, situation)
