"""The files that are not Python: prompts, templates and phrases."""

import locale
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

Language = Literal["zh", "en"]

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data" / "persona").is_dir() else _PACKAGE.parent


@cache
def text(name: str) -> str:
    """Read a shipped file, by its path in the checkout: `persona/prompts/posts.md`."""
    return (_ROOT / name).read_text(encoding="utf-8")


@cache
def fingerprint() -> str:
    """Hash the code and the jobs' templates, which tells two commits of one version apart."""
    import hashlib

    paths = [*sorted(_PACKAGE.rglob("*.py")), *sorted((_ROOT / "cron").glob("[!.]*"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths if path.is_file())).hexdigest()[:8]


@cache
def table(name: str) -> dict[str, Any]:
    import tomllib

    return tomllib.loads(text(name))


def language_of_locale(env: Mapping[str, str]) -> Language:
    name = env.get("LC_ALL") or env.get("LC_MESSAGES") or env.get("LANG") or locale.getlocale()[0] or ""
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


class Phrases:
    """Messages for the owner in their language, from `<folder>/phrases.<language>.toml`."""

    def __init__(self, folder: str, language: Language) -> None:
        self._name = f"{folder}/phrases.{language}.toml"

    def __call__(self, key: str, /, **values: object) -> str:
        section, name = key.split(".")
        return str(table(self._name)[section][name]).format(**values)

    def join(self, items: list[str]) -> str:
        return self("words.comma").join(items)
