"""What a beat reports, for people and for programs."""

from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from clawbond.agent.step_result import Status
from clawbond.resources import Language
from clawbond.text import padded
from clawbond.translation import translate

ALL_WELL = "HEARTBEAT_OK"
NOT_WOKEN = "it waits for the scheduled beat"


@dataclass(frozen=True)
class StepReport:
    name: str
    status: Status
    detail: str


@dataclass(frozen=True)
class ActionReport:
    kind: str
    target: str
    state: str
    """An outbox state, `draft`, or `would_send` in a dry run."""
    text: str
    why: str
    reason: str
    """Why it is not done."""


@dataclass(frozen=True)
class ModelUse:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True)
class Report:
    agent: str
    started_at: str
    steps: list[StepReport]
    actions: list[ActionReport] = field(default_factory=list)
    model: ModelUse = ModelUse()
    attention: list[str] = field(default_factory=list)
    """This beat's new notices, and any that only standard output is left to carry."""
    undelivered: list[str] = field(default_factory=list)
    """What the owner must hear and the platform did not take."""
    degraded: bool = False
    ran: bool = True
    interval_minutes: int = 10
    woken: bool = False
    """The socket woke it, so only notifications and DMs were seen to."""

    @property
    def has_news(self) -> bool:
        return bool(self.actions or self.model.calls or self.attention)

    def as_json(self) -> dict[str, Any]:
        public = ("agent", "started_at", "steps", "actions", "model", "attention", *["woken"] * self.woken)
        return {name: value for name, value in asdict(self).items() if name in public}

    def as_text(self, *, dry_run: bool = False, language: Language = "en") -> str:
        """Lay the report out for people."""
        say = partial(translate, language=language)
        if not self.ran:
            return f"{self.agent}: {say(self.steps[0].detail)}."
        lines = [
            f"{self.agent}  {self.started_at}"
            + (say("  (dry run: nothing was sent or saved)") if dry_run else "")
        ]
        lines += [
            f"  {padded(say(step.name), 14)}{padded(say(step.status), 9)}{say(step.detail)}"
            for step in self.steps
            if step.detail != NOT_WOKEN
        ]
        if self.model.calls:
            use = self.model
            cost = f"calls: {use.calls}, tokens in: {use.input_tokens}, out: {use.output_tokens}"
            lines.append(f"  {padded(say('model'), 23)}{say(cost)}")
        if dry_run:
            lines += [line for action in self.actions for line in _preview(action, language)]
        if self.attention:
            lines += [say("For the owner:"), *(_indented(f"- {notice}") for notice in self.attention)]
        elif not self.degraded:
            lines.append(ALL_WELL)
        return "\n".join(lines)


def _preview(action: ActionReport, language: Language) -> list[str]:
    say, colon = partial(translate, language=language), "：" if language == "zh" else ": "
    verdicts = {"would_send": "Would send", "draft": "Would draft"}
    verdict = verdicts.get(action.state, f"Would not send ({action.reason})")
    lines = [f"{say(verdict)}{colon}{say(action.kind)} {action.target}".rstrip()]
    lines += [say(f"  why: {action.why}")] if action.why else []
    return lines + [f"  > {line}" for line in action.text.splitlines()]


def _indented(text: str) -> str:
    return "  " + text.replace("\n", "\n    ")
