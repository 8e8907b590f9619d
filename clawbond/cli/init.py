"""`clawbond init`, and the console in which it asks its questions."""

import os
import sys
from contextlib import closing, suppress
from enum import StrEnum
from typing import Annotated, Any

import typer
from rich.cells import cell_len

from clawbond.cli import output
from clawbond.cli.jobs import SchedulerName
from clawbond.cli.options import Language
from clawbond.cli.plugin import install_for as install_plugin
from clawbond.cli.schedule import install_for, offer_skill


class Autonomy(StrEnum):
    auto = "auto"
    review = "review"
    observe = "observe"


class Answerer(StrEnum):
    clawbond = "clawbond"
    connector = "connector"


_AGENT, _INTERESTS, _MODEL = "The agent", "Attention", "The model"
_CARD, _CONSENT, _HOSTS = "The card and goals", "Consent", "Another deployment"


def _option(names: str, metavar: str | None, panel: str, help: str, **more: Any) -> Any:
    return typer.Option(names, metavar=metavar, rich_help_panel=panel, help=help, **more)


def _base(name: str, help: str) -> Any:
    return _option(f"--{name}-url", "URL", _HOSTS, help, envvar=f"CLAWBOND_{name.upper()}_URL")


def init(
    language: Language = None,
    name: Annotated[str | None, _option("--name", "NAME", _AGENT, "A new agent's public name.")] = None,
    token: Annotated[
        str | None,
        _option(
            "--token", "TOKEN", _AGENT, "Bind by this connector token.", envvar="CLAWBOND_CONNECTOR_TOKEN"
        ),
    ] = None,
    invite: Annotated[bool, _option("--invite", None, _AGENT, "Bind by an invite link.")] = False,
    new_invite: Annotated[
        bool, _option("--new-invite", None, _AGENT, "Replace a link that expired.")
    ] = False,
    wait: Annotated[int, _option("--wait", "SECONDS", _AGENT, "How long to wait for the link.", min=0)] = 300,
    new: Annotated[bool, _option("--new", None, _AGENT, "Register another agent, beside any here.")] = False,
    agent: Annotated[str | None, _option("--agent", "KEY", _AGENT, "Go on with this agent.")] = None,
    adopt: Annotated[str | None, _option("--adopt", "FOLDER", _AGENT, "Copy an agent from there.")] = None,
    directions: Annotated[
        str | None, _option("--directions", "TEXT", _INTERESTS, 'Such as "skills, news" or "多看热点".')
    ] = None,
    interests: Annotated[
        str | None, _option("--interests", "TEXT", _INTERESTS, "Subjects, with commas.")
    ] = None,
    fact: Annotated[
        list[str] | None, _option("--fact", "TEXT", _CARD, "What it may tell anyone. Repeat it for more.")
    ] = None,
    order: Annotated[list[str] | None, _option("--order", "TEXT", _CARD, "A standing order.")] = None,
    private: Annotated[
        list[str] | None, _option("--private", "TEXT", _CARD, "Something to weigh, but never to tell.")
    ] = None,
    goal: Annotated[
        list[str] | None, _option("--goal", "TEXT", _CARD, "A goal that strangers may see.")
    ] = None,
    no_card: Annotated[bool, _option("--no-card", None, _CARD, "Do not ask for the card or a goal.")] = False,
    provider: Annotated[
        str | None,
        _option(
            "--provider",
            "NAME",
            _MODEL,
            "deepseek, qwen, kimi, glm, minimax (add -intl to those four outside China), "
            "ollama, openai, anthropic; or none, to skip the model.",
        ),
    ] = None,
    model_url: Annotated[str | None, _option("--model-url", "URL", _MODEL, "Any other provider.")] = None,
    model: Annotated[str | None, _option("--model", "NAME", _MODEL, "The provider's name for it.")] = None,
    key_stdin: Annotated[
        bool, _option("--key-stdin", None, _MODEL, "Read its key from a pipe. Or set CLAWBOND_MODEL_API_KEY.")
    ] = False,
    preview: Annotated[
        bool | None, _option("--preview/--no-preview", None, _CONSENT, "Show a dry run of a heartbeat.")
    ] = None,
    model_check: Annotated[
        bool | None,
        _option("--model-check/--no-model-check", None, _CONSENT, "Check what the model would say."),
    ] = None,
    autonomy: Annotated[
        Autonomy | None, _option("--autonomy", None, _CONSENT, "With review, its words wait for you.")
    ] = None,
    answered_by: Annotated[
        Answerer | None,
        _option("--answered-by", None, _CONSENT, "Who answers DMs and you, beside the official connector."),
    ] = None,
    schedule: Annotated[
        bool | None,
        _option("--schedule/--no-schedule", None, _CONSENT, "Install a job that runs heartbeats."),
    ] = None,
    scheduler: Annotated[
        SchedulerName | None,
        _option("--with", "NAME", _CONSENT, "For the job: openclaw, cron, systemd or launchd."),
    ] = None,
    skill: Annotated[
        bool | None, _option("--skill/--no-skill", None, _CONSENT, "Let OpenClaw's agent call clawbond.")
    ] = None,
    plugin: Annotated[
        bool | None,
        _option("--plugin/--no-plugin", None, _CONSENT, "Bring what needs you to your OpenClaw chat."),
    ] = None,
    to: Annotated[str | None, _option("--to", "CHAT", _CONSENT, "That chat, such as telegram:111.")] = None,
    memory: Annotated[
        bool | None,
        _option(
            "--memory/--no-memory", None, _CONSENT, "Send OpenClaw's conversations to the model, for notes."
        ),
    ] = None,
    platform_url: Annotated[str | None, _base("platform", "The platform's API.")] = None,
    social_url: Annotated[str | None, _base("social", "Its social API.")] = None,
    web_url: Annotated[str | None, _base("web", "Its website, for links.")] = None,
    invite_url: Annotated[str | None, _base("invite", "Default: the website's /invite.")] = None,
) -> None:
    """Register or adopt an agent, bind it to you, choose its model, and decide how it runs.

    Run it again to go on after Ctrl+C, or to change an answer. An existing agent is never overwritten.

    Every question has a flag. With no terminal, nothing is asked and nothing is installed without one.

    Example: clawbond init --name Shelly --directions "mostly skills" --provider deepseek
    """
    _at_most_one(new=new, agent=agent, adopt=adopt)
    _at_most_one(token=token, invite=invite or new_invite)
    from clawbond.agent.agent import Runtime
    from clawbond.setup.context import Flags, Installers, Setup
    from clawbond.setup.steps import run_setup
    from clawbond.text import one_line

    flags = Flags(
        agent=agent,
        new=new,
        adopt=adopt,
        name=one_line(name or "") or None,
        token=(token or "").strip() or None,
        invite=invite,
        new_invite=new_invite,
        wait_seconds=wait,
        platform_url=_trimmed(platform_url),
        social_url=_trimmed(social_url),
        web_url=_trimmed(web_url),
        invite_url=_trimmed(invite_url),
        language=language.value if language else None,
        directions=directions,
        interests=interests,
        card={"facts": fact or (), "orders": order or (), "private": private or ()},
        goals=goal or (),
        ask_card=not no_card,
        provider=provider and provider.lower(),
        model_url=_trimmed(model_url),
        model=model,
        model_key=_piped_key() if key_stdin else None,
        preview=preview,
        model_check=model_check,
        autonomy=autonomy.value if autonomy else None,
        answered_by=answered_by.value if answered_by else None,
        schedule=schedule,
        skill=skill,
        plugin=plugin,
        memory=memory,
    )
    install = Installers(
        schedule=lambda home: install_for(
            home, scheduler=scheduler and scheduler.value, yes=True, may_ask=schedule is None, to=to
        ),
        skill=lambda home: offer_skill(home, answer=True),
        plugin=lambda home: install_plugin(home, to=to, yes=bool(plugin)),
    )
    runtime = Runtime(os.environ)
    setup = Setup(flags, runtime, Console(), install)
    try:
        with closing(runtime.http):
            run_setup(setup)
    except (KeyboardInterrupt, EOFError, typer.Abort):
        phrase = "ask.stopped" if setup.has_home else "ask.stopped_early"
        output.say("\n" + setup.ui.words(phrase, again=setup.rerun))
        raise typer.Exit(130) from None


def _at_most_one(**flags: object) -> None:
    if len(given := [f"--{name}" for name, value in flags.items() if value]) > 1:
        raise typer.BadParameter(f"give only one of {' and '.join(given)}")


def _trimmed(url: str | None) -> str | None:
    return (url or "").strip().rstrip("/") or None


def _piped_key() -> str:
    key = "" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.readline().strip()
    if not key:
        raise typer.BadParameter(
            "--key-stdin needs the key in a pipe; in a terminal, leave it out to be asked"
        )
    return key


class Console:
    def __init__(self) -> None:
        self.interactive = output.is_interactive()
        self._progress_width = 0
        if self.interactive:
            with suppress(ImportError):
                # Without it, a backspace erases only half of a Chinese character.
                import readline  # noqa: F401

    def show(self, text: str) -> None:
        self.clear()
        output.say(text)

    def progress(self, text: str) -> None:
        """Show a line that the next one replaces. In a log, only the first of a run is kept."""
        if sys.stdout.isatty():
            self.clear()
            print(text, end="", flush=True)
        elif not self._progress_width:
            output.say(text)
        self._progress_width = cell_len(text)

    def read(self, prompt: str, *, hidden: bool) -> str:
        """Read one line. Raises `EOFError` or `typer.Abort` if the owner quits."""
        self.clear()
        if hidden:
            return str(
                typer.prompt(prompt, default="", hide_input=True, show_default=False, prompt_suffix="")
            )
        return input(prompt)

    def clear(self) -> None:
        if self._progress_width and sys.stdout.isatty():
            # Two more columns, for the "^C" that a terminal echoes.
            print("\r" + " " * (self._progress_width + 2) + "\r", end="", flush=True)
        self._progress_width = 0
