"""The page's phrases and dates, in the owner's language."""

from datetime import date, datetime

from clawbond import resources
from clawbond.clock import BEIJING
from clawbond.resources import Language, Phrases

_FOLDER = "persona/report"


class Words:
    def __init__(self, language: Language) -> None:
        self._say, self._shared = Phrases(_FOLDER, language), Phrases("persona", language)
        self._table = resources.table(f"{_FOLDER}/phrases.{language}.toml")

    def __call__(self, key: str, /, **values: object) -> str:
        """Where `count` is 1, a phrase's `_one` form is taken, if it has one."""
        section, name = key.split(".")
        singular = values.get("count") == 1 and f"{name}_one" in self._table[section]
        return self._say(f"{key}_one" if singular else key, **values)

    def label(self, section: str, name: str) -> str:
        """For a name from the journal, where a newer version may have left one that has no phrase."""
        return str(self._table[section].get(name, name.replace("_", " ")))

    def direction(self, name: str) -> str:
        return self._shared(f"direction.{name}")

    def recorded(self, text: str) -> str:
        """Code records its reasons in English. The usual ones have a translation."""
        for start, translation in self._table["recorded"].items():
            if text.startswith(start):
                return str(translation) + text.removeprefix(start)
        return text

    def roughly(self, number: int) -> str:
        """Short enough to stand on a column: 48k, or 4.8万."""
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
