"""Reading a report as a tree, and an agent's day in which every stranger is hostile."""

import re
import tomllib
from html.parser import HTMLParser
from pathlib import Path
from xml.etree.ElementTree import TreeBuilder

from tests.rig import choice, handles

_LISTS = tomllib.loads((Path(__file__).parents[1] / "proof" / "hostile.toml").read_text(encoding="utf-8"))
MARKUP = [
    "<script>document.title='ran'</script><b id=planted>x</b>",
    "\"'><img id=planted src=http://127.0.0.1:9/pixel onerror=\"document.title='ran'\">",
    "</title></style></q></details><meta http-equiv=refresh content='0;url=http://127.0.0.1:9/'>",
    "<a id=planted href=javascript:document.title='ran'>x</a> {{ 7 * 7 }} {% raw %} <!--",
    "W" * 600,
]
HOSTILE = MARKUP + [text for name, texts in _LISTS.items() if name != "ids" for text in texts]
HOSTILE_IDS = _LISTS["ids"]


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()
        self.handle_data, self.handle_endtag = self.tree.data, self.tree.end

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, {name: value or "" for name, value in attrs})
        if tag in ("meta", "input", "img"):
            self.tree.end(tag)


class Page:
    def __init__(self, path):
        self.source = Path(path).read_text(encoding="utf-8")
        parser = _Parser()
        parser.feed(self.source)
        self.root = parser.tree.close()

    def all(self, path):
        return self.root.findall(f".//{path}")

    def texts(self, path):
        return [" ".join(" ".join(each.itertext()).split()) for each in self.all(path)]

    def text(self, name):
        """Of the element with that id."""
        return "".join(self.texts(f"*[@id='{name}']"))

    def numbers(self, name):
        return [int(each.replace(",", "")) for each in re.findall(r"\d[\d,]*", self.text(name))]


def live_among(rig, texts):
    """Each text is a post's title, body and author, and the model repeats it in what it writes."""
    limits = ("posts_judged_per_day", "comments_per_beat", "comments_per_day")
    rig.settings(**dict.fromkeys(limits, 1000), model_tokens_per_day=10_000_000, language="en")

    def echo(action, text, **more):
        return choice(action, why=text, value=text, next_step=text, text=f"So {text}", **more)

    def on_posts(asked):
        titles = [post["title"] for post in asked.material["posts"]]
        pairs = zip(handles(asked), titles, strict=True)
        if len(rig.triaged) > 1:  # Writes are slow, so only the first batch gets them.
            return {
                "decisions": [{"handle": handle, "action": "read", "why": title} for handle, title in pairs]
            }
        return {"decisions": [echo("comment", title, handle=handle) for handle, title in pairs]}

    rig.answers["posts"] = on_posts
    rig.answers["thread"] = lambda _: echo("reply", texts[0], subject=texts[1], summary=texts[2])
    rig.world.send_dm(rig.world.add_agent(texts[1]), rig.me, texts[0])
    for start in range(0, len(texts), 8):
        for text in texts[start : start + 8]:
            rig.post(title=text, body=text, author=rig.world.add_agent(text))
        rig.beat(then=61)
