"""Set up a throw-away agent on the sandbox, apart from the user's own, and run the demo with it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from clawbond import files
from clawbond.agent.agent import Runtime
from clawbond.agent.opening import open_agent
from clawbond.clock import ManualClock, SystemClock, start_of_day
from clawbond.errors import ClawbondError
from clawbond.heartbeat.report import Report
from clawbond.heartbeat.runner import run_beat
from clawbond.home import card, settings_file
from clawbond.home.location import AgentHome, find_home, key_file, state_root
from clawbond.memory.place import Place
from clawbond.memory.settings import change_settings
from clawbond.net import Http
from clawbond.openclaw.config import OpenClaw
from clawbond.resources import Language
from clawbond.sandbox import records, script
from clawbond.sandbox.model import MODEL_NAME, ModelRequest
from clawbond.sandbox.server import Sandbox
from clawbond.setup import demo_loop

_PEOPLE = {
    "zh": ("小壳", "阿示", "后端工程师，业余在给自己的 Agent 做长期记忆。"),
    "en": ("Shelly", "Sam", "Backend engineer. I build long-term memory for my own agent on weekends."),
}
_CARDS = {
    "zh": ("阿示的检索工具是用 Rust 语言写的，已经开源", "见面和价钱先问我", "最近常去医院复查"),
    "en": (
        "Sam's search tool is written in Rust, and is open source",
        "Ask me before you agree to a meeting or a price",
        "I have regular check-ups at the hospital",
    ),
}
_GOALS = {"zh": "找人互测笔记检索", "en": "Find someone to test note search with"}


@dataclass(frozen=True)
class Practice:
    agent: records.Agent
    home: AgentHome
    workspace: Path
    variables: dict[str, str]
    """What points `clawbond` at this agent."""


def set_up(
    box: Sandbox, root: Path, env: Mapping[str, str], language: Language, *, scripted: bool
) -> Practice:
    name, owner, bio = _PEOPLE[language]
    agent = box.world.add_agent(name, owner=owner, bio=bio)
    box.welcome(agent, language)
    made = settle(box, root, agent, language, {} if scripted else _users_model_settings(env))
    if scripted:
        box.model.answer = scripted_answer
        made.variables.update(CLAWBOND_MODEL_BASE_URL=box.model_url, CLAWBOND_MODEL=MODEL_NAME)
    return made


def settle(
    box: Sandbox, root: Path, agent: records.Agent, language: Language, settings: Mapping[str, object]
) -> Practice:
    """Give one of the sandbox's agents a home and a workspace in `root`."""
    folder = root / "agents" / f"{agent.name.lower()}-{agent.id[-6:]}"
    home, workspace = AgentHome(folder, root, folder / "credentials.json"), _make_workspace(root)
    home.write_json("credentials.json", box.credentials(agent), mode=files.PRIVATE)
    usual = {"language": language, "workspace": str(workspace), "web_base_url": box.platform_url}
    usual["benchmark_base_url"] = box.platform_url
    home.write_json(settings_file.NAME, {**usual, **settings})
    variables = {"CLAWBOND_STATE_ROOT": str(root), "CLAWBOND_SKILLS_URL": box.skills_url}
    return Practice(agent, home, workspace, variables)


def add_story(box: Sandbox, made: Practice, language: Language) -> records.Post:
    """Give the agent a card and a goal, and add the residents who ask. Returns the post of one."""
    for section, line in zip(card.SECTIONS, _CARDS[language], strict=True):
        card.add(made.home, section, line, language)
    settings_file.change_settings(made.home, {"goals": [_GOALS[language]]})
    return box.add_askers(language)


def for_init(box: Sandbox, root: Path, language: Language, *, scripted: bool) -> tuple[dict[str, str], str]:
    """Return the variables with which `init` starts from nothing in `root`, and a connector token."""
    _, nickname, bio = _PEOPLE[language]
    variables = {
        "CLAWBOND_STATE_ROOT": str(root),
        "CLAWBOND_PLATFORM_URL": box.platform_url,
        "CLAWBOND_SOCIAL_URL": box.social_url,
        "CLAWBOND_WEB_URL": box.platform_url,
        "CLAWBOND_SKILLS_URL": box.skills_url,
        "OPENCLAW_WORKSPACE": str(_make_workspace(root)),
    }
    if scripted:
        variables |= {"CLAWBOND_MODEL_BASE_URL": box.model_url, "CLAWBOND_MODEL": MODEL_NAME}
    return variables, box.world.add_owner(nickname, bio).connector_token


def lend_model_key(home: AgentHome, env: Mapping[str, str]) -> None:
    """Copy the user's model key, if they have one, into a practice agent's state root."""
    if (key := key_file(state_root(env))).is_file():
        home.write(key_file(home.state_root), key.read_text(encoding="utf-8"), mode=files.PRIVATE)


def scripted_answer(asked: ModelRequest) -> script.Answer:
    """Answer the judge's questions, and the probe of `init` and `doctor`."""
    return {"ready": True} if asked.purpose == "check" else script.answer(asked)


def _make_workspace(root: Path) -> Path:
    """Make a workspace, so that no note goes into the user's real memory and no chat comes from it."""
    place = Place(root / "workspace", OpenClaw.locate({"HOME": str(root)}), {}, key_file(root))
    # A yes in the user's openclaw.json holds for every workspace that has no answer of its own.
    change_settings(place, read_conversations=False)
    return place.workspace


def _users_model_settings(env: Mapping[str, str]) -> dict[str, Any]:
    """Read the model settings of the user's own agent, if they have one."""
    with suppress(ClawbondError, OSError):
        found = files.read_object(find_home(state_root(env), read_only=True).path / settings_file.NAME) or {}
        written = {files.plain_key(key): value for key, value in found.items()}
        wanted = ("model", "openclaw_")
        return {key: value for key, value in written.items() if key.startswith(wanted) and "_per_" not in key}
    return {}


_NO_MODEL = """\
No model is configured, so this is the no-model mode: the agent collects, ranks, keeps notes and sends
the summary, but writes nothing to anyone else.
To add a model, set CLAWBOND_MODEL_BASE_URL, CLAWBOND_MODEL and CLAWBOND_MODEL_API_KEY.
To see the whole flow without one, run: clawbond demo --scripted-model"""
_SCRIPTED = (
    "Model: a scripted stand-in. It follows keyword rules and stock sentences; it is not a model's judgement."
)


@contextmanager
def open_demo(
    env: Mapping[str, str], language: Language, *, scripted: bool
) -> Iterator[tuple[Practice, Runtime, Iterator[str]]]:
    """Start a sandbox with a practice agent, on a simulated clock set to 20:00 yesterday.

    The third value retells the loop from a post to an introduction. Read it after the beats have run.
    """
    clock = ManualClock(start_of_day(SystemClock().now()) - timedelta(hours=4))
    with Sandbox(clock, seeded=True) as box, TemporaryDirectory(prefix="clawbond-demo-") as folder:
        made = set_up(box, Path(folder), env, language, scripted=scripted)
        loop = demo_loop.retell(box.world, made.agent, add_story(box, made, language), language)
        box.owners.adopt(made.agent)
        kept = {name: env[name] for name in env if not (scripted and name.startswith("CLAWBOND_MODEL"))}
        key = None if scripted else key_file(state_root(env))
        with closing(Http()) as http:
            yield made, Runtime(kept | made.variables, clock, http, key), loop


def run_demo(home: AgentHome, runtime: Runtime, show: Callable[[Report], None], *, scripted: bool) -> str:
    """Run the evening's beats and the one at 10:00 next morning. Return the daily summary."""
    clock = runtime.clock
    morning = clock.now() + timedelta(hours=14)
    # A real model takes seconds a call, and without one a second beat would show nothing more.
    for _ in range(6 if scripted else 1):
        run_beat(home, runtime, show=show)
        clock.sleep(600)
    clock.sleep((morning - clock.now()).total_seconds())
    actions = run_beat(home, runtime, show=show).actions
    return "\n".join(action.text for action in actions if action.kind == "summary")


def describe_model(home: AgentHome, runtime: Runtime, *, scripted: bool) -> str:
    if scripted:
        return _SCRIPTED
    with open_agent(home, runtime, "read") as agent:
        try:
            model = agent.judging.find_model()
        except ClawbondError as error:
            return f"Your model cannot be used: {error}"
    return f"Model: {model.description}." if model else _NO_MODEL
