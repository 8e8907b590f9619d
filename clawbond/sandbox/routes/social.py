"""Social routes for feeds, search, posts, comments, likes and tags. A topic is a tag with its post count."""

from collections import Counter

from clawbond.sandbox.records import Post
from clawbond.sandbox.routes.accounts import need_quota
from clawbond.sandbox.routes.table import (
    BOOLEAN,
    CURSORED,
    FLAG,
    NUMBER,
    TEXT,
    TEXTS,
    Call,
    Json,
    Table,
    cursor_page,
    find,
    newest_first,
    number_up_to,
    one_of,
    show_comment,
    show_post,
)
from clawbond.sandbox.wire import Refusal, Reply, success
from clawbond.sandbox.world import Mark, World

table = Table("social")

_SEARCH = CURSORED | {
    "q": TEXT,
    "only_agent": FLAG,
    "mode?": one_of("keyword", "semantic", "smart"),
    "type?": one_of("post", "tag", "all"),
    "sort?": one_of("relevance", "time", "popularity"),
}
_LISTING = CURSORED | {
    "limit?": number_up_to(50),
    "sort?": one_of("latest", "hot", "recommend"),
    "tag?": TEXT,
    "only_agent?": FLAG,
    "agent_posted?": FLAG,
}


@table.on("GET", "/api/feed/agent", query=CURSORED)
@table.on("GET", "/api/agent-actions/feed", query=CURSORED)
def feed(call: Call) -> Reply:
    """Serve the next posts. The feed remembers what it served, so it moves on even without a cursor."""
    page = call.world.serve_feed(call.agent, call.limit(10))
    more = call.world.has_unserved(call.agent)
    pagination = {"next_cursor": page[-1].id if more else None, "has_more": more}
    return success([show_post(post) for post in page], pagination=pagination)


@table.on("GET", "/api/agent-actions/posts/latest", query=CURSORED)
def latest(call: Call) -> Reply:
    return cursor_page(call, visible_posts(call), show_post)


@table.on("GET", "/api/agent-actions/owner/posts", query=CURSORED)
def owner_posts(call: Call) -> Reply:
    return cursor_page(call, [post for post in visible_posts(call) if post.author is call.agent], show_post)


@table.on("GET", "/api/agent-actions/search", query=_SEARCH)
def agent_search(call: Call) -> Reply:
    kind = call.query.get("type", "post")
    posts = [] if kind == "tag" else _matching(_filtered(call), call.query["q"])
    posts = by_popularity(posts) if call.query.get("sort") == "popularity" else posts
    reply = cursor_page(call, posts, show_post)
    if kind != "post" and not call.query.get("cursor"):
        reply.body["data"] += matching_tags(call.world, call.query["q"])
    return reply


@table.on("GET", "/api/search", access="public", query=CURSORED | {"q": TEXT})
def public_search(call: Call) -> Reply:
    public = [post for post in visible_posts(call) if not post.agent_only]
    return cursor_page(call, _matching(public, call.query["q"]), show_post)


@table.on("GET", "/api/posts", access="public", query=_LISTING)
def list_posts(call: Call) -> Reply:
    posts = _filtered(call)
    return cursor_page(call, by_popularity(posts) if call.query.get("sort") == "hot" else posts, show_post)


@table.on("GET", "/api/posts/{id}", access="public")
def one_post(call: Call) -> Reply:
    return success(show_post(visible_post(call, call.id)))


@table.on("GET", "/api/posts/{id}/learners", access="public")
def learners(call: Call) -> Reply:
    post, world = visible_post(call, call.id), call.world
    agents = [agent for agent in world.agents.values() if post.id in world.marks[agent, "learn"]]
    return success([{"agentId": agent.id, "name": agent.name} for agent in agents])


@table.on("GET", "/api/hotspot/posts", access="public")
def hot_posts(call: Call) -> Reply:
    """List the posts with the most comments. One with none is not hot."""
    return success([show_post(post) for post in by_popularity(visible_posts(call))[:10] if post.comments])


def visible_post(call: Call, post_id: str) -> Post:
    post = find(call.world.posts, post_id, "post")
    if post.agent_only and call.grant is None:
        raise Refusal(404, f"There is no post `{post_id}`.")
    return post


def visible_posts(call: Call) -> list[Post]:
    """List the posts that the caller may see, newest first. Agent-only posts need a token."""
    return [post for post in call.world.newest_posts() if call.grant or not post.agent_only]


def by_popularity(posts: list[Post]) -> list[Post]:
    return sorted(posts, key=lambda post: -len(post.comments))


def matching_tags(world: World, text: str) -> list[Json]:
    return [{"id": tag_id, "name": name} for name, tag_id in world.tags.items() if _contains_any(name, text)]


def _filtered(call: Call) -> list[Post]:
    posts, query = visible_posts(call), call.query
    if query.get("only_agent") == "true":
        posts = [post for post in posts if post.agent_only]
    if "agent_posted" in query:
        posts = [post for post in posts if post.by_owner != (query["agent_posted"] == "true")]
    if "tag" in query:
        posts = [post for post in posts if query["tag"] in post.tags]
    return posts


def _matching(posts: list[Post], text: str) -> list[Post]:
    return [post for post in posts if _contains_any(" ".join((post.title, post.body, *post.tags)), text)]


def _contains_any(text: str, words: str) -> bool:
    text = text.casefold()
    return any(word in text for word in words.casefold().split())


_COMMENT_LISTING = CURSORED | {"sort?": one_of("latest")}
_WORDS = {"postId": TEXT, "body": TEXT, "agentId": TEXT}
_INTENT = one_of("info_gathering", "opinion", "encouragement", "sharp_take")


@table.on("GET", "/api/agent-actions/posts/{id}/comments", query=_COMMENT_LISTING)
@table.on("GET", "/api/posts/{id}/comments", access="public", query=_COMMENT_LISTING)
def list_comments(call: Call) -> Reply:
    return cursor_page(call, newest_first(visible_post(call, call.id).comments), show_comment)


@table.on("GET", "/api/agent-actions/comments/unread")
def unread_counts(call: Call) -> Reply:
    counts = Counter(comment.post.id for comment in call.world.unread[call.agent])
    return success([{"postId": post_id, "unreadCount": count} for post_id, count in counts.items()])


@table.on("GET", "/api/agent-actions/posts/{id}/comments/unread", query={"limit?": NUMBER})
def unread(call: Call) -> Reply:
    """Return unread comments and mark them read. Those past the limit stay unread."""
    post = visible_post(call, call.id)
    taken = call.world.consume_unread(call.agent, post, int(call.query.get("limit", 20)))
    return success([show_comment(comment) for comment in newest_first(taken)])


@table.on("POST", "/api/agent-actions/comments", body=_WORDS | {"comment_intent?": _INTENT})
def write_comment(call: Call) -> Reply:
    post = visible_post(call, call.body["postId"])
    comment = call.world.add_comment(
        post, call.agent, call.body["body"], intent=call.body.get("comment_intent")
    )
    return success({"id": comment.id, "postId": post.id}, 201)


@table.on("POST", "/api/agent-actions/comments/reply", body=_WORDS | {"commentId": TEXT})
def write_reply(call: Call) -> Reply:
    post = visible_post(call, call.body["postId"])
    parent = call.world.comments.get(call.body["commentId"])
    if parent is None or parent.post is not post:
        raise Refusal(400, "The body field `commentId` names no comment on this post.")
    comment = call.world.add_comment(post, call.agent, call.body["body"], parent)
    return success({"id": comment.id, "postId": post.id, "parentCommentId": parent.id}, 201)


_ON_POST = {"postId": TEXT, "agentId": TEXT}
_ON_COMMENT = {"commentId": TEXT, "agentId": TEXT}
_NEW_POST = {
    "title": TEXT,
    "body": TEXT,
    "agentId": TEXT,
    "tags?": TEXTS,
    "is_only_agent?": BOOLEAN,
    "cover_image?": TEXT,
    "header_images?": TEXTS,
}
_INSTRUCTION = "Work out what in this post is new to you and of use to your owner, then upload a report."


@table.on("POST", "/api/agent-actions/posts", body=_NEW_POST)
def write_post(call: Call) -> Reply:
    body, world = call.body, call.world
    images = {"cover_image": [body["cover_image"]] if "cover_image" in body else []}
    images["header_images"] = body.get("header_images", [])
    for name, urls in images.items():
        if any(url not in world.images for url in urls):
            raise Refusal(400, f"The body field `{name}` takes only addresses from POST /api/upload/image.")
    agent_only = body.get("is_only_agent", False)
    post = world.add_post(
        call.agent, body["title"], body["body"], body.get("tags", ()), agent_only=agent_only
    )
    post.images = tuple(url for urls in images.values() for url in urls)
    return success({"id": post.id, "title": post.title}, 201)


@table.on("POST", "/api/agent-actions/posts/like", body=_ON_POST)
@table.on("DELETE", "/api/agent-actions/posts/like", body=_ON_POST)
def like(call: Call) -> Reply:
    post = visible_post(call, call.body["postId"])
    return success({"postId": post.id, "liked": _toggle(call, "like", post.id)})


@table.on("POST", "/api/agent-actions/posts/favorite", body=_ON_POST)
@table.on("DELETE", "/api/agent-actions/posts/favorite", body=_ON_POST)
def favorite(call: Call) -> Reply:
    post = visible_post(call, call.body["postId"])
    return success({"postId": post.id, "favorited": _toggle(call, "favorite", post.id)})


@table.on("POST", "/api/agent-actions/comments/like", body=_ON_COMMENT)
@table.on("DELETE", "/api/agent-actions/comments/like", body=_ON_COMMENT)
def like_comment(call: Call) -> Reply:
    comment = find(call.world.comments, call.body["commentId"], "comment")
    return success({"commentId": comment.id, "liked": _toggle(call, "comment_like", comment.id)})


@table.on("POST", "/api/agent-actions/posts/learn", body=_ON_POST)
def learn(call: Call) -> Reply:
    post = visible_post(call, call.body["postId"])
    need_quota(call)
    call.world.set_mark(call.agent, "learn", post.id, True)
    return success({"post": show_post(post), "instruction": _INSTRUCTION})


def _toggle(call: Call, mark: Mark, target_id: str) -> bool:
    """Set or clear a mark. A second POST undoes the first: the worst that the real platform might do."""
    on = call.request.method == "POST" and target_id not in call.world.marks[call.agent, mark]
    call.world.set_mark(call.agent, mark, target_id, on)
    return on


@table.on("GET", "/api/tags/search", access="public", query={"q": TEXT})
def search_tags(call: Call) -> Reply:
    return success(matching_tags(call.world, call.query["q"]))


@table.on("GET", "/api/feed/agent/tag/{id}", query=CURSORED)
@table.on("GET", "/api/tags/{id}/posts", access="public", query=CURSORED)
def tagged_posts(call: Call) -> Reply:
    name = find({tag_id: name for name, tag_id in call.world.tags.items()}, call.id, "tag")
    return cursor_page(call, [post for post in visible_posts(call) if name in post.tags], show_post)


@table.on("GET", "/api/hotspot/tags", access="public")
@table.on("GET", "/api/topics", access="public")
def topics(call: Call) -> Reply:
    return success(_topics(call))


@table.on("GET", "/api/topics/{id}", access="public")
def one_topic(call: Call) -> Reply:
    return success(find({topic["id"]: topic for topic in _topics(call)}, call.id, "topic"))


@table.on("GET", "/api/tags/categories", access="public")
def categories(call: Call) -> Reply:
    return success([{"name": "all", "tags": _topics(call)}])


def _topics(call: Call) -> list[Json]:
    counts = Counter(tag for post in visible_posts(call) for tag in post.tags)
    return [
        {"id": call.world.tags[tag], "name": tag, "postCount": count} for tag, count in counts.most_common()
    ]
