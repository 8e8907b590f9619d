"""Finding the posts that a message from the owner points to."""

import re
import unicodedata

_IN_LINK = re.compile(r"/posts?/([A-Za-z0-9][A-Za-z0-9_-]{0,63})")
_NAMED = re.compile(
    r"(?<![a-z])(?:post[ _]?id|id|帖子)\W{0,3}((?=[a-z_-]{0,30}[0-9])[a-z0-9][a-z0-9_-]{2,63})", re.I
)
_LONG = re.compile(
    r"(?<![A-Za-z0-9./-])([0-9]{12,30}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24,32})(?![A-Za-z0-9])"
)
_ALONE = re.compile(r"^\W*((?=[A-Za-z_-]{0,30}[0-9])[A-Za-z0-9][A-Za-z0-9_-]{0,63})\W*$")
_MOST = 3


def post_ids(text: str) -> list[str]:
    """Find post ids: in links, else named as ids, else too long to be anything else, else alone."""
    plain = unicodedata.normalize("NFKC", text[:5000])
    for pattern in (_IN_LINK, _NAMED, _LONG, _ALONE):
        if found := pattern.findall(plain):
            return list(dict.fromkeys(found))[:_MOST]
    return []
