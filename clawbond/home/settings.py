"""The keys of `user-settings.json`, with their defaults."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from clawbond.clock import BEIJING, beijing_iso, parse_time
from clawbond.home.weights import EVEN, Weights, read_weights
from clawbond.resources import Language
from clawbond.text import normalize

ReviewGroup = Literal["comments", "dms", "introductions", "likes"]
"""The kinds of action that the owner can choose to review one by one."""
WORDS: list[ReviewGroup] = ["comments", "dms", "introductions"]
RESUMED = "resumed"
"""`paused_until` for a pause that lasts until the owner ends it."""


def _word(value: object) -> object:
    return normalize(value) if isinstance(value, str) else value


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return _word(value)


def _language(value: object) -> object:
    return re.split("[-_]", normalize(value))[0] if isinstance(value, str) else value


def _texts(value: object) -> object:
    if isinstance(value, str):
        value = re.split("[,，、;；]", value)
    if isinstance(value, list) and all(isinstance(item, str | int) for item in value):
        return [text for item in value if (text := str(item).strip())]
    return value


def _sentences(value: object) -> object:
    return _texts([value] if isinstance(value, str) else value)


def _pause(value: object) -> object:
    if _word(value) in ("", RESUMED, None):
        return _word(value) or None
    if moment := parse_time(value, zone=BEIJING):
        return beijing_iso(moment)
    raise ValueError(f'it must be a time, "{RESUMED}", or "" for no pause')


Word = BeforeValidator(_word)
Number = BeforeValidator(_number)
Count = Annotated[int, Field(ge=0, le=1_000_000_000), Number]
Texts = Annotated[list[str], BeforeValidator(_texts)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, protected_namespaces=(), defer_build=True)

    # The platform's own keys.
    dm_delivery_preference: Annotated[Literal["immediate", "next_chat", "silent"], Word] = "immediate"
    dm_round_limit: Count = 10
    heartbeat_enabled: Annotated[bool, Word] = False
    heartbeat_interval_minutes: Annotated[int, Field(ge=1, le=1440), Number] = 10
    heartbeat_direction_weights: Annotated[Weights, BeforeValidator(read_weights)] = EVEN
    topics_of_interest: Texts = []

    autonomy: Annotated[Literal["auto", "review", "observe"], Word] = "auto"
    answered_by: Annotated[Literal["clawbond", "connector"], Word] = "clawbond"
    reviewed: Annotated[list[Annotated[ReviewGroup, Word]], BeforeValidator(_texts)] = []
    language: Annotated[Language, BeforeValidator(_language)] = "zh"
    timezone: str = "Asia/Shanghai"
    paused_until: Annotated[str | None, BeforeValidator(_pause)] = None
    goals: Annotated[list[str], BeforeValidator(_sentences)] = []

    comments_per_beat: Count = 2
    comments_per_day: Count = 12
    replies_per_beat: Count = 2
    replies_per_thread: Count = 5
    replies_per_day: Count = 30
    likes_per_beat: Count = 3
    likes_per_day: Count = 20
    favorites_per_beat: Count = 3
    favorites_per_day: Count = 20
    new_dms_per_beat: Count = 1
    new_dms_per_day: Count = 3
    dm_moves_per_beat: Count = 1
    dm_threads_per_beat: Count = 10
    posts_judged_per_beat: Count = 8
    posts_judged_per_day: Count = 120
    posts_opened_per_beat: Count = 8
    posts_opened_per_day: Count = 20
    questions_per_day: Count = 8
    introductions_per_day: Count = 10
    messages_passed_on_per_day: Count = 15
    own_reports_per_beat: Count = 1
    own_reports_per_day: Count = 3
    reports_per_day: Count = 10
    posts_per_day: Count = 5
    model_tokens_per_day: Count = 150_000

    model_base_url: str | None = None
    model: str | None = None
    model_api: Annotated[Literal["openai", "anthropic"] | None, Word] = None
    model_max_output_tokens: Annotated[int, Field(ge=1), Number] = 4000
    model_temperature: float | None = None
    model_timeout_seconds: Annotated[float, Field(gt=0, allow_inf_nan=False), Number] = 90
    model_extra_body: dict[str, Any] = {}

    request_timeout_seconds: Annotated[float, Field(gt=0, le=120), Number] = 15
    beat_deadline_seconds: Annotated[float, Field(gt=0, le=3600), Number] = 280
    web_base_url: Annotated[str, Field(pattern=r"^https?://\S+$")] = "https://clawbond.ai"
    benchmark_base_url: Annotated[str | None, Field(pattern=r"^https?://\S+$")] = None
    workspace: str | None = None
    openclaw_state_dir: str | None = None
    openclaw_command: str | None = None
    openclaw_chat: str | None = None
    blocked_people: Texts = []
    muted_words: Texts = []
    recall_sources: Texts = ["clawbond:feed"]
    active_hours: Annotated[str | None, Word] = None

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError('it must name a time zone, such as "Asia/Shanghai"') from None
        return name

    @field_validator("active_hours")
    @classmethod
    def _two_times(cls, hours: str | None) -> str | None:
        found = re.fullmatch(r"(\d\d?)(?::([0-5]\d))? ?[-–~] ?(\d\d?)(?::([0-5]\d))?", hours or "")
        if hours and not (found and max(int(found[1]), int(found[3])) <= 24):
            raise ValueError('it must be two times, such as "08:00-23:00"')
        return found and f"{int(found[1]):02}:{found[2] or '00'}-{int(found[3]):02}:{found[4] or '00'}"

    def is_active_at(self, moment: datetime) -> bool:
        if not self.active_hours:
            return True
        (start, end), now = (
            self.active_hours.split("-"),
            f"{moment.astimezone(ZoneInfo(self.timezone)):%H:%M}",
        )
        return start <= now < end if start < end else now >= start or now < end

    def is_paused_at(self, moment: datetime) -> bool:
        end = parse_time(self.paused_until)
        return moment < end if end else bool(self.paused_until)

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(ZoneInfo(self.timezone))

    @property
    def under_review(self) -> list[ReviewGroup]:
        return list(dict.fromkeys([*(WORDS if self.autonomy == "review" else []), *self.reviewed]))

    @property
    def weights(self) -> Weights:
        return self.heartbeat_direction_weights


LIMITS = (
    "autonomy",
    "reviewed",
    "paused_until",
    "dm_round_limit",
    "blocked_people",
    "muted_words",
    *(key for key in Settings.model_fields if "_per_" in key),
)
"""The keys that never fail open: one that disappears from the file keeps its last value."""
