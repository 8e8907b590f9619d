"""The period as one HTML page that asks for nothing else."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Literal

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from clawbond import __version__
from clawbond.redact import MASK, Secrets
from clawbond.report import people, timeline
from clawbond.report.period import Period
from clawbond.report.words import Words
from clawbond.resources import Language
from clawbond.text import visible

Practice = Literal["sandbox", "scripted"]
"""How a page that is not of the real platform came about. It says so at its top."""

_TEMPLATES = Path(__file__).parent / "templates"


def render(period: Period, language: Language, secrets: Secrets, practice: Practice | None) -> str:
    """Every value that a template prints is cleaned and then escaped, so no template can forget to."""

    @cache
    def clean(text: str) -> str:
        masked = visible(secrets.mask(text))
        # One that was spaced out or written in wide letters cannot be cut out exactly.
        return MASK if secrets.found_in(masked) else masked

    style, script = ((_TEMPLATES / name).read_text(encoding="utf-8") for name in ("page.css", "filter.js"))
    return _page().render(
        clean=clean,
        say=Words(language),
        period=period,
        practice=practice,
        version=__version__,
        policy=_policy(style, script),
        style=Markup(style),
        script=Markup(script),
    )


@cache
def _page() -> Template:
    templates = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=_cleaned,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": "{:,}".format, "of": _percentage}
    templates.globals |= {"SLOT": timeline.SLOT, "STAGES": people.STAGES}
    return templates.get_template("page.html")


@pass_context
def _cleaned(context: Context, value: object) -> object:
    # Only our own macros and the two inline files are `Markup`.
    return value if isinstance(value, Markup | int | float) else context["clean"](str(value))


def _percentage(part: float, whole: float) -> str:
    """For SVG's attributes: the policy allows no `style` attribute."""
    return f"{100 * part / whole if whole else 0:.2f}%"


def _policy(style: str, script: str) -> str:
    style_hash, script_hash = (b64encode(sha256(text.encode()).digest()).decode() for text in (style, script))
    return (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; "
        "base-uri 'none'; form-action 'none'"
    )
