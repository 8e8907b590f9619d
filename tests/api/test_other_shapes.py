"""Replies in other shapes than those that we inferred."""

import pytest

from clawbond.sandbox.wire import Refusal


def answer(rig, method, path, body, **options):
    rig.faults.add("error_in_200", method=method, path=path, body=body, **options)


def test_a_refusal_inside_a_200_is_not_taken_for_sent(rig):
    rig.dm()
    answer(rig, "POST", "/messages$", {"code": 200, "success": False, "error": "content rejected"})
    (refused, *_) = [action for action in rig.beat().actions if action.kind == "dm"]
    assert (refused.state, "content rejected" in refused.reason) == ("refused", True)


@pytest.mark.parametrize("field", ["authorId", "author"])
def test_our_id_in_any_author_field_marks_a_post_as_ours(rig, field):
    def post(title, author):
        return {
            "id": str(len(title)),
            "title": title,
            field: author if field == "authorId" else {"id": author},
        }

    answer(rig, "GET", "/feed/agent", {"code": 200, "data": [post("我的", rig.me.id), post("别人的", "77")]})
    rig.beat()
    assert rig.judged_titles() == ["别人的"]


def test_later_pages_of_connection_requests_are_read(rig):
    thread = rig.dm().conversation_id
    ours = {"id": "2", "requester_id": rig.peer.id, "responder_id": rig.me.id, "conversation_id": thread}
    for rows, times in (([{"id": "1"}], 2), ([ours | {"status": "pending"}], 1)):
        page = {"code": 200, "data": rows, "pagination": {"total_pages": 2}}
        answer(rig, "GET", "/connection-requests$", page, times=times)
    rig.beat()
    assert len(rig.asked("request")) == 1


@pytest.mark.parametrize("stamp", ["2026/03/09", "2026.3.9", "2026年3月9日"])
def test_a_summary_that_another_program_sent_is_not_sent_again(rig, stamp):
    rig.beat_yesterday()
    rig.write("state.json", rig.read("state.json") | {"daily_summary_last_reported_date": stamp})
    rig.clock.advance(hours=2)
    rig.beat()
    assert rig.summaries == []


def test_a_comment_behind_a_504_is_found_where_both_lists_refuse_to_sort(rig):
    def refuse_sorting(request):
        if "sort" in request.query:
            raise Refusal(400, "Unknown sort.")

    rig.expects_400 = True
    rig.post()
    rig.will("posts", "comment")
    rig.faults.add("status", method="POST", path="/comments$", status=504, after=True)
    rig.faults.add("call", method="GET", path="/posts/[^/]+/comments$", call=refuse_sorting, times=None)
    rig.beats(2)
    assert rig.query("SELECT state FROM outbox WHERE kind = 'comment'") == [("done",)]
    assert len(rig.comments) == 1
    lists = {(it.path.startswith("/api/posts/"), it.status) for it in rig.requests("/comments", "GET")}
    assert lists == {(False, 400), (True, 200)}
