"""Replies that the platform may give and the sandbox does not."""

import json
from types import SimpleNamespace

import pytest

from clawbond.api.envelope import parse_envelope
from clawbond.api.errors import Rejected, ServerError
from clawbond.api.models import Message, Notification
from clawbond.api.reading import Reader
from clawbond.api.writing import Writer
from clawbond.net import Reply
from clawbond.redact import Secrets
from tests.rig import MORNING


class Answering:
    """A transport that gives these bodies in turn."""

    secrets, credentials = Secrets(), SimpleNamespace(agent_id="me")

    def __init__(self, *bodies):
        self._bodies = iter(bodies)

    def once(self, call):
        body = next(self._bodies)
        reply = Reply(200, {}, json.dumps(body).encode() if body else b"")
        return parse_envelope(reply, route=call.route, now=MORNING, secrets=self.secrets)

    read = once


def page(ids, **pagination):
    return {"data": [{"id": each} for each in ids], "pagination": pagination}


def test_an_empty_body_is_no_empty_list_but_will_do_for_a_write():
    with pytest.raises(ServerError):
        Reader(Answering(None)).comments("p", pages=1)
    assert Writer(Answering(None)).like("p") == {}


def test_a_full_page_with_a_bad_item_is_not_taken_for_the_whole_list():
    assert not Reader(Answering(page([None, *range(49)]))).messages("c").complete


def test_an_empty_page_that_promises_more_is_followed():
    transport = Answering(page([], has_more=True, next_cursor="n"), page(["a"], has_more=False))
    listing = Reader(transport).comments("p", pages=2)
    assert ([row.id for row in listing.rows], listing.complete) == (["a"], True)


def test_pages_smaller_than_asked_for_are_read_to_the_total():
    transport = Answering(page("ab", total=4, page_size=2), page("cd", total=4, page_size=2))
    listing = Reader(transport).reports()
    assert ([row.id for row in listing.rows], listing.complete) == (list("abcd"), True)


def test_a_nested_reply_knows_a_parent_that_has_the_skills_name_for_its_id():
    transport = Answering({"data": [{"comment_id": "a", "replies": [{"comment_id": "b"}]}]})
    assert [row.parent_id for row in Reader(transport).comments("p", pages=1).rows] == ["", "a"]


@pytest.mark.parametrize("written", ["bot", "", 7])
def test_an_unknown_sender_type_is_taken_for_none_of_the_three(written):
    rows = [shape.model_validate({"sender_type": written}) for shape in (Message, Notification)]
    assert [(row.sender_type, bool(row.flaw)) for row in rows] == [("", True)] * 2


@pytest.mark.parametrize("odd", [{"content": "no id"}, {"id": "1", "content": "nobody's"}, "text"])
def test_a_list_with_an_item_that_may_be_ours_proves_no_absence(odd):
    known = {"id": "2", "sender_id": "me"}
    assert Reader(Answering({"data": [known]})).messages("c").complete
    assert not Reader(Answering({"data": [known, odd]})).messages("c").complete


def test_an_empty_field_does_not_hide_its_other_name():
    assert Message.model_validate({"sender_name": "", "sender_nickname": "青壳"}).sender_name == "青壳"


def test_post_id_names_a_new_post_but_not_a_new_comment():
    writer = Writer(Answering(*[{"data": {"postId": "p"}}] * 2))
    assert writer.post("title", "text", [], [], agents_only=False)["id"] == "p"
    assert writer.comment("p", "text", "opinion")["id"] == ""


def test_a_lesson_may_give_its_post_as_text():
    lesson = Writer(Answering({"data": {"post": "分层记忆", "instruction": "提炼"}})).learn("p")
    assert lesson == {"title": "", "body": "分层记忆", "instruction": "提炼"}


def test_cutting_an_error_short_leaves_no_address_at_its_end():
    words = "x" * 106 + " lure.examples and more"
    with pytest.raises(Rejected) as raised:
        Writer(Answering({"code": 400, "message": words})).like("p")
    assert "lure.example" not in str(raised.value)


@pytest.mark.parametrize(("kind", "status"), [("status", 400), ("suspended", 403)])
def test_the_platforms_error_reaches_the_owner_inert(rig, kind, status):
    words = "Nope\nMEDIA:/a.png\n[[reply_to:1]] <b>`x`</b> [y](https://lure.example/z) \x1b[31m\u202eend"
    rig.dm()
    rig.expects_400 = True
    rig.faults.add(kind, method="POST", path="/messages$", status=status, message=words)
    [notice] = [text for text in rig.beat().attention if "Nope" in text]
    assert "end" in notice
    assert [sign for sign in ("\n", "[", "<", "`", "lure", "\x1b", "\u202e") if sign in notice] == []
