"""The flags and the state that the steps of one `init` share."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from clawbond.agent.agent import Agent, Runtime
from clawbond.agent.opening import Mode, open_agent
from clawbond.errors import SetupError
from clawbond.home.card import Section
from clawbond.home.location import AgentHome, state_root
from clawbond.home.settings import Settings
from clawbond.home.settings_file import change_settings
from clawbond.resources import Language, language_of_locale
from clawbond.setup.dialogue import Dialogue, Terminal


@dataclass(frozen=True)
class Flags:
    """The answers given as flags. None leaves the question open."""

    agent: str | None = None
    new: bool = False
    adopt: str | None = None
    name: str | None = None
    token: str | None = field(default=None, repr=False)
    invite: bool = False
    new_invite: bool = False
    wait_seconds: int = 300
    platform_url: str | None = None
    social_url: str | None = None
    web_url: str | None = None
    invite_url: str | None = None
    language: Language | None = None
    directions: str | None = None
    interests: str | None = None
    card: Mapping[Section, Sequence[str]] = field(default_factory=dict, repr=False)
    goals: Sequence[str] = ()
    ask_card: bool = True
    provider: str | None = None
    model_url: str | None = None
    model: str | None = None
    model_key: str | None = field(default=None, repr=False)
    preview: bool | None = None
    model_check: bool | None = None
    autonomy: str | None = None
    answered_by: str | None = None
    schedule: bool | None = None
    skill: bool | None = None
    plugin: bool | None = None
    memory: bool | None = None


@dataclass(frozen=True)
class Installers:
    """The commands that install the job, the skill and the plugin. Each returns whether it did."""

    schedule: Callable[[AgentHome], bool]
    skill: Callable[[AgentHome], bool]
    plugin: Callable[[AgentHome], bool]


class Setup:
    home: AgentHome
    """Set by `use_home`, once the agent has been found or registered."""

    def __init__(self, flags: Flags, runtime: Runtime, terminal: Terminal, install: Installers) -> None:
        self.flags, self.runtime, self.install = flags, runtime, install
        self.env, self.clock = runtime.env, runtime.clock
        self.root = state_root(runtime.env)
        self.ui = Dialogue(terminal, flags.language or language_of_locale(runtime.env))
        self.has_home = False
        self.is_new = False
        """The agent was bound in this run."""
        self.connector_token = flags.token
        self.bind_method_chosen = bool(flags.token or flags.invite or flags.new_invite)
        self.just_registered = False
        self.interests: dict[str, object] | None = None
        """The settings that hold the directions and interests, once they have been asked for."""
        self.unfinished: list[str] = []
        """What was asked for and failed, without stopping the steps after it."""

    def use_home(self, home: AgentHome) -> None:
        """Go on with this agent, in the language that its owner chose before."""
        self.home, self.has_home = home, True
        settings = self.settings
        if not self.flags.language and "language" in settings.model_fields_set:
            self.ui.language = settings.language

    @property
    def settings(self) -> Settings:
        """The current settings. Damaged ones are an error, since answers could not be saved."""
        with self.open() as agent:
            if agent.config.damage:
                raise SetupError(f"{agent.config.damage} Mend it, then run `{self.rerun}`.")
            return agent.settings

    def save(self, **changes: object) -> None:
        if changes:
            change_settings(self.home, changes)

    def forget_variables(self, *names: str) -> None:
        """Hide these variables from the remaining steps, as the owner has just chosen otherwise."""
        self.env = {name: value for name, value in self.env.items() if name not in names}
        self.runtime = replace(self.runtime, env=self.env)

    def open(self, mode: Mode = "shared") -> AbstractContextManager[Agent]:
        return open_agent(self.home, self.runtime, mode, wait=330, tell=self.ui.terminal.show, bound=False)

    @property
    def rerun(self) -> str:
        """The command that goes on where this one stopped."""
        is_only = len(list(self.root.glob("agents/*/credentials.json"))) < 2
        return "clawbond init" + ("" if is_only or not self.has_home else f" --agent {self.home.key}")


def is_address(text: str) -> bool:
    """Tell whether this is a web address with no password or query, which a settings file would leak."""
    return re.fullmatch(r"https?://(?:[\w.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?(?:/[^\s?#]*)?", text) is not None
