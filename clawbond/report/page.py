"""Rendering the report as one self-contained HTML page, in the owner's language."""

from base64 import b64encode
from datetime import date, datetime
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Literal

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from clawbond import __version__, resources
from clawbond.clock import BEIJING
from clawbond.redact import MASK, Secrets
from clawbond.report import people, timeline
from clawbond.report.period import Period
from clawbond.resources import Language, Phrases
from clawbond.text import visible
from clawbond.translation import translate

_FOLDER = "persona/report"


class Words:
    def __init__(self, language: Language) -> None:
        self._say, self._shared = Phrases(_FOLDER, language), Phrases("persona", language)
        self._language = language
        self._table = resources.table(f"{_FOLDER}/phrases.{language}.toml")

    def __call__(self, key: str, /, **values: object) -> str:
        """Return a phrase, in its `_one` form if `count` is 1."""
        section, name = key.split(".")
        singular = values.get("count") == 1 and f"{name}_one" in self._table[section]
        return self._say(f"{key}_one" if singular else key, **values)

    def label(self, section: str, name: str) -> str:
        """Translate a name from the journal. One from a newer version may have no phrase."""
        return str(self._table[section].get(name, name.replace("_", " ")))

    def direction(self, name: str) -> str:
        return self._shared(f"direction.{name}")

    def recorded(self, text: str) -> str:
        """Translate a reason that code recorded in English."""
        return translate(text, self._language)

    def roughly(self, number: int) -> str:
        """Shorten a number to stand on a column: 48k, or 4.8万."""
        units = self._table["units"]
        unit = max((name for name in units if units[name] <= number), key=units.get, default="")
        amount = number / units.get(unit, 1)
        return f"{round(amount, 1 if amount < 10 else 0):g}{unit}"

    def day(self, day: date, form: str = "day") -> str:
        names = self._table["calendar"]
        weekday, month = names["weekdays"][day.weekday()], names["months"][day.month - 1]
        return self._say(f"calendar.{form}", weekday=weekday, month=month, day=day.day, year=day.year)

    def time(self, moment: datetime) -> str:
        return f"{moment.astimezone(BEIJING):%H:%M}"

    def moment(self, moment: datetime | str) -> str:
        at = (datetime.fromisoformat(moment) if isinstance(moment, str) else moment).astimezone(BEIJING)
        return f"{self.day(at.date(), 'date')} {self.time(at)}"


Practice = Literal["sandbox", "scripted"]
"""How a page that is not of the real platform came about. It says so at its top."""

_TEMPLATES = Path(__file__).parent / "templates"


def render(period: Period, language: Language, secrets: Secrets, practice: Practice | None) -> str:
    """Render the page. Every printed value is masked and escaped, so no template can forget to."""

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
    """Format a share for an SVG attribute, since the policy allows no `style`."""
    return f"{100 * part / whole if whole else 0:.2f}%"


def _policy(style: str, script: str) -> str:
    style_hash, script_hash = (b64encode(sha256(text.encode()).digest()).decode() for text in (style, script))
    return (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; "
        "base-uri 'none'; form-action 'none'"
    )
