"""Declaring memory's settings: each one's validator, default, meaning and legacy names."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar, cast
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from clawbond.clock import parse_time
from clawbond.errors import SetupError
from clawbond.resources import Language

if TYPE_CHECKING:
    from clawbond.memory.settings import MemorySettings

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
KEYS: dict[str, "Setting[Any]"] = {}
Value = TypeVar("Value")
Reader = Callable[[object], Any]
"""Validates a value and returns it as it is stored, or raises `ValueError` with what it must be."""


class Chosen(NamedTuple):
    value: Any
    source: str


class Setting(Generic[Value]):
    """One setting. As an attribute of `MemorySettings` it gives the value in force, looked up once."""

    def __init__(
        self,
        read: Reader,
        default: Value,
        meaning: str,
        heartbeat: str = "",
        flush: str = "",
        variable: str = "",
    ) -> None:
        """Declare it, with its names in heartbeat-memory, `sessionMemoryFlush` and the environment."""
        self.read, self.default, self.meaning = read, default, meaning
        self.heartbeat, self.flush, self.variable = heartbeat, flush, variable

    def __set_name__(self, owner: type, name: str) -> None:
        self._name, KEYS[name] = name, self

    def __get__(self, settings: "MemorySettings", owner: type) -> Value:
        return cast(Value, vars(settings).setdefault(self._name, settings.choose(self._name).value))


def _switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("true or false")
    return word in ("true", "yes", "on", "1")


def _whole(least: int, most: int) -> Reader:
    def read(value: object) -> int:
        with suppress(ValueError):
            if (number := float(str(value))).is_integer() and least <= number <= most:
                return int(number)
        raise ValueError(f"a whole number from {least:,} to {most:,}")

    return read


def minutes(value: object) -> float:
    with suppress(ValueError):
        if 0 <= (number := float(str(value))) <= 1_000_000:
            return int(number) if number.is_integer() else number
    raise ValueError("a number of minutes from 0 to 1,000,000")


def _one_of(*words: str) -> Reader:
    def read(value: object) -> str:
        if (word := str(value).strip().lower()) not in words:
            raise ValueError(f"one of {', '.join(words)}")
        return word

    return read


def _text(value: object) -> str:
    if type(value) not in (str, int) or any(char < " " for char in str(value).strip()):
        raise ValueError("one line of text")
    return str(value).strip()


def _time_of_day(value: object) -> str:
    if not (found := re.fullmatch(r"([01]?\d|2[0-3])[:：]([0-5]\d)", str(value).strip())):
        raise ValueError("a time of day, such as 22:00")
    return f"{int(found[1]):02}:{int(found[2]):02}"


def _moment(value: object) -> str:
    if (moment := parse_time(value)) is None:
        raise ValueError("a time, such as 2026-03-01T00:00:00Z")
    return moment.isoformat()


def _zone(value: object) -> str:
    try:
        return ZoneInfo(str(value).strip()).key
    except (LookupError, ValueError, OSError):
        raise ValueError("a time zone, such as Asia/Shanghai") from None


def address(value: object) -> str:
    with suppress(ValueError):
        parts = urlsplit(text := _text(value))
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in text:
            return text.rstrip("/").removesuffix("/chat/completions")
    raise ValueError("a web address, such as https://api.deepseek.com")


def _object(value: object) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(parsed := json.loads(value) or {} if isinstance(value, str) else value, dict):
            return parsed
    raise ValueError("a JSON object")


def _flush(read: Reader, default: Value, meaning: str, suffix: str, name: str) -> Setting[Value]:
    return Setting(read, default, meaning, flush=name, variable=f"SESSION_MEMORY_{suffix}")


class SettingFields:
    enabled = Setting(_switch, True, "Save automatically; search works either way", "enabled")
    read_conversations = Setting(_switch, False, "Your yes to sending conversations to the model")
    local_only = Setting(_switch, False, "Summarise by rules, and send nothing to any model")
    include_deleted = Setting(_switch, False, "Also summarise conversations that were deleted")
    language = Setting[Language](_one_of("zh", "en"), "zh", "The language of notes and digests")
    timezone = Setting(_zone, "Asia/Shanghai", "The zone of the notes' dates and of the schedule")
    batch_size = Setting(_whole(1, 100), 5, "Conversations in one batch", "batchSize")
    max_sessions_per_run = Setting(
        _whole(1, 100_000), 50, "Conversations in one automatic run", "maxSessionsPerRun"
    )
    timeout_seconds = Setting(
        _whole(1, 86_400), 1000, "After this long a run leaves the rest for later", "timeoutSeconds"
    )
    large_task_threshold = Setting(
        _whole(1, 100_000), 10, "More conversations than this are a backlog", "largeTaskThreshold"
    )
    process_after = Setting[str | None](_moment, None, "Skip what was said earlier", "processSessionsAfter")
    notify_target = Setting[str | None](_text, None, "The chat that is told of a run's work", "notifyTarget")
    refine_schedule = Setting(
        _one_of("weekly", "interval"), "weekly", "When MEMORY.md is refined", "refineSchedule.type"
    )
    refine_day = Setting(_one_of(*DAYS), "sunday", "The day, for weekly", "refineSchedule.dayOfWeek")
    refine_time = Setting(_time_of_day, "22:00", "The time, for weekly", "refineSchedule.time")
    refine_days = Setting(_whole(1, 365), 7, "The days between, for interval", "refineSchedule.days")
    timer_minutes = _flush(
        _whole(1, 1440), 1, "The interval of a job installed with --timer", "TIMER_MINUTES", "timerMinutes"
    )
    direct_idle_minutes = _flush(
        minutes, 5, "The silence that ends a direct chat", "DM_IDLE_MINUTES", "idleMinutes.direct"
    )
    group_idle_minutes = _flush(
        minutes, 30, "The silence that ends a group chat", "GROUP_IDLE_MINUTES", "idleMinutes.group"
    )
    direct_scan_minutes = _flush(
        minutes, 1, "A direct chat is handed over this early", "SCAN_WINDOW_DM", "scanWindowMinutes.direct"
    )
    group_scan_minutes = _flush(
        minutes, 5, "A group chat is handed over this early", "SCAN_WINDOW_GROUP", "scanWindowMinutes.group"
    )
    output_dir: Setting[str | None] = _flush(
        _text, None, "Another folder for hand-overs", "OUTPUT_DIR", "outputDir"
    )
    block_characters = Setting(_whole(200, 100_000), 4000, "The size of our block in MEMORY.md")
    recall_characters = Setting(_whole(0, 100_000), 1500, "The size of the notes added to a chat message")
    model_tokens_per_day = Setting(_whole(0, 10**10), 200_000, "Memory's own budget for the model")
    model_base_url = Setting[str | None](address, None, "The address of a model for memory alone")
    model = Setting[str | None](_text, None, "That model's name")
    model_api = Setting[Any](
        _one_of("openai", "anthropic"), None, "Its protocol, where the address does not tell"
    )
    model_max_output_tokens = Setting(_whole(1, 1_000_000), 4000, "The longest answer")
    model_timeout_seconds = Setting(_whole(1, 3600), 90, "How long to wait for one answer")
    model_extra_body = Setting[Any](_object, None, "Fields to add to each request, as a JSON object")


def key_named(name: str) -> Setting[Any]:
    if name not in KEYS:
        from difflib import get_close_matches

        hint = "".join(f" Did you mean `{near}`?" for near in get_close_matches(name, KEYS, n=1))
        raise SetupError(f"Memory has no setting `{name}`.{hint} List them: clawbond memory config")
    return KEYS[name]


def is_given(value: object) -> bool:
    return value is not None and not (isinstance(value, str) and not value.strip())


PREFIX = "SESSION_MEMORY_LLM_"
_ADDRESSES = ("BASE_URL", "BASEURL", "URL", "API_BASE", "API_URL", "ENDPOINT")
_NAMES = ("MODEL", "MODEL_NAME", "MODEL_ID")
_KEYS = ("API_KEY", "APIKEY", "KEY", "TOKEN")
_PROTOCOLS = ("API", "API_TYPE")


def flush_variables(env: Mapping[str, str]) -> dict[str, str]:
    """Return the `SESSION_MEMORY_LLM_*` variables that are set, by suffix."""
    given = {name: env[name].strip() for name in env if name.startswith(PREFIX)}
    return {name.removeprefix(PREFIX): value for name, value in given.items() if value}


class FlushModel(NamedTuple):
    """The model that `SESSION_MEMORY_LLM_*` names. session-memory-flush documents only that prefix."""

    base_url: str
    name: str
    api: str | None
    key: str

    def __repr__(self) -> str:
        return f"FlushModel({self.name})"  # Never the key.

    @classmethod
    def named_by(cls, variables: Mapping[str, str]) -> "FlushModel | None":
        """Return the model, or None unless they give one address, one model and at most one key."""
        addresses, names, keys, protocols = (
            {variables[suffix] for suffix in suffixes if suffix in variables}
            for suffixes in (_ADDRESSES, _NAMES, _KEYS, _PROTOCOLS)
        )
        if len(addresses) != 1 or len(names) != 1 or len(keys) > 1:
            return None
        said = " ".join(protocols).lower()
        api = next((api for api in ("anthropic", "openai") if api in said), None)
        try:
            return cls(address(addresses.pop()), names.pop(), api, next(iter(keys), ""))
        except ValueError:
            return None
