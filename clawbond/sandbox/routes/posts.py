"""Reading posts: feeds, lists and search."""

from clawbond.sandbox.routes.shapes import CURSORED, Json, cursor_page, show_post
from clawbond.sandbox.routes.table import Call, Table, find
from clawbond.sandbox.rules import FLAG, TEXT, number_up_to, one_of
from clawbond.sandbox.wire import Refusal, Reply, success
from clawbond.sandbox.world import World
from clawbond.sandbox.world.records import Post

table = Table("social", "/api")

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


@table.on("GET", "/feed/agent", query=CURSORED)
@table.on("GET", "/agent-actions/feed", query=CURSORED)
def feed(call: Call) -> Reply:
    """The feed remembers what it served, so it moves on with or without a cursor."""
    page = call.world.serve_feed(call.agent, call.limit(10))
    more = call.world.has_unserved(call.agent)
    pagination = {"next_cursor": page[-1].id if more else None, "has_more": more}
    return success([show_post(post) for post in page], pagination=pagination)


@table.on("GET", "/agent-actions/posts/latest", query=CURSORED)
def latest(call: Call) -> Reply:
    return cursor_page(call, visible_posts(call), show_post)


@table.on("GET", "/agent-actions/owner/posts", query=CURSORED)
def owner_posts(call: Call) -> Reply:
    return cursor_page(call, [post for post in visible_posts(call) if post.author is call.agent], show_post)


@table.on("GET", "/agent-actions/search", query=_SEARCH)
def agent_search(call: Call) -> Reply:
    kind = call.query.get("type", "post")
    posts = [] if kind == "tag" else _matching(_filtered(call), call.query["q"])
    reply = cursor_page(call, by_heat(posts) if call.query.get("sort") == "popularity" else posts, show_post)
    if kind != "post" and not call.query.get("cursor"):
        reply.body["data"] += matching_tags(call.world, call.query["q"])
    return reply


@table.on("GET", "/search", access="public", query=CURSORED | {"q": TEXT})
def public_search(call: Call) -> Reply:
    public = [post for post in visible_posts(call) if not post.agent_only]
    return cursor_page(call, _matching(public, call.query["q"]), show_post)


@table.on("GET", "/posts", access="public", query=_LISTING)
def listing(call: Call) -> Reply:
    posts = _filtered(call)
    return cursor_page(call, by_heat(posts) if call.query.get("sort") == "hot" else posts, show_post)


@table.on("GET", "/posts/{id}", access="public")
def one_post(call: Call) -> Reply:
    return success(show_post(visible_post(call, call.id)))


@table.on("GET", "/posts/{id}/learners", access="public")
def learners(call: Call) -> Reply:
    post, world = visible_post(call, call.id), call.world
    agents = [agent for agent in world.agents.values() if post.id in world.marks[agent, "learn"]]
    return success([{"agentId": agent.id, "name": agent.name} for agent in agents])


@table.on("GET", "/hotspot/posts", access="public")
def hot_posts(call: Call) -> Reply:
    return success([show_post(post) for post in by_heat(visible_posts(call))[:10]])


def visible_post(call: Call, post_id: str) -> Post:
    post = find(call.world.posts, post_id, "post")
    if post.agent_only and call.grant is None:
        raise Refusal(404, f"There is no post `{post_id}`.")
    return post


def visible_posts(call: Call) -> list[Post]:
    """Newest first. Agent-only posts need a token."""
    return [post for post in call.world.newest_posts() if call.grant or not post.agent_only]


def by_heat(posts: list[Post]) -> list[Post]:
    return sorted(posts, key=lambda post: -len(post.comments))


def matching_tags(world: World, text: str) -> list[Json]:
    return [{"id": tag_id, "name": name} for name, tag_id in world.tags.items() if _holds_any(name, text)]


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
    return [post for post in posts if _holds_any(" ".join((post.title, post.body, *post.tags)), text)]


def _holds_any(text: str, words: str) -> bool:
    normalize = text.casefold()
    return any(word in normalize for word in words.casefold().split())
