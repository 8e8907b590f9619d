"""Find all that clawbond put into schedulers and into OpenClaw, to renew or to remove it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from clawbond.agent.agent import Runtime
from clawbond.agent.locations import find_openclaw, find_place
from clawbond.agent.opening import open_agent
from clawbond.clock import SystemClock
from clawbond.errors import ClawbondError, SetupError
from clawbond.files import expand_home
from clawbond.home.location import AgentHome, find_home, state_root
from clawbond.home.settings import Settings
from clawbond.memory.place import Place
from clawbond.openclaw.config import OpenClaw
from clawbond.openclaw.cron import CronJob
from clawbond.openclaw.plugins import ChatPlugin, Launch, Plugin, RecallPlugin
from clawbond.openclaw.transcripts import agent_ids
from clawbond.schedule import skill, trial
from clawbond.schedule.checks_job import ChecksJob
from clawbond.schedule.environment import for_own_program, own_program
from clawbond.schedule.heartbeat_job import HeartbeatJob
from clawbond.schedule.job import RECORD_FILE, Job, Record, Scheduler, edition, write_record
from clawbond.schedule.memory_job import MemoryJob
from clawbond.schedule.openclaw_cron import OpenClawCron
from clawbond.schedule.schedulers import ManagedJob, all_schedulers, has_cron


class Part(ABC):
    """One installed thing. Its changes return remarks for the owner, and raise `SetupError`."""

    title: str

    @abstractmethod
    def remove(self) -> list[str]: ...

    def forget(self) -> None:  # noqa: B027 (only a job has a record)
        """Drop our record of it."""


class Renewable(Part):
    command: str
    """The command that installs it."""

    @property
    @abstractmethod
    def is_outdated(self) -> bool:
        """Whether another version installed it, or it starts another program than this one."""

    @abstractmethod
    def renew(self) -> list[str]:
        """Install it again with this program, and with the options and variables that it has."""


class RecordedJob(Renewable):
    def __init__(self, managed: ManagedJob, record: Record, title: str, outlook: Sequence[str]) -> None:
        self._managed, self.record, self.title, self._outlook = managed, record, title, outlook
        self.command = f"{managed.command} install"

    @property
    def is_outdated(self) -> bool:
        return self.record.edition != edition() or not _is_own(self.record.job.argv)

    def renew(self) -> list[str]:
        managed, job = self._managed, self.record.job
        scheduler = managed.scheduler()
        if (found := scheduler.find(job)) is None:
            raise SetupError(f"The job is missing from {scheduler.title}. Run: {self.command}")
        argv, env = for_own_program(job.argv, job.env, managed.openclaw.env)
        job = replace(job, argv=argv, env=env)
        if isinstance(scheduler, OpenClawCron) and not job.chat and len(chats := managed.chats()) == 1:
            job = replace(job, chat=chats[0])
        trial.run_bare(job, [*own_program(), *self._outlook], managed.openclaw.env)
        installed = scheduler.install(job)
        if self.record.paused or not found.enabled:
            scheduler.switch(job, on=False)
        write_record(
            managed.folder, replace(self.record, job=job, delivers=bool(installed.route), edition=edition())
        )
        return list(installed.notes)

    def remove(self) -> list[str]:
        left = self._managed.scheduler().remove(self.record.job)
        self.forget()
        return [left] if left else []

    def forget(self) -> None:
        (self._managed.folder / RECORD_FILE).unlink(missing_ok=True)


class UnrecordedJob(Part):
    """A job with one of our labels, of which no record was found."""

    def __init__(self, scheduler: Scheduler, key: str, folder: Path) -> None:
        self._scheduler, self._job = scheduler, Job(key, key, (), {}, 0, 0, folder)
        self.title = f"the job {self._job.label} in {scheduler.title}"

    def remove(self) -> list[str]:
        return [left] if (left := self._scheduler.remove(self._job)) else []


class InstalledChecks(Renewable):
    command = "clawbond checks schedule install"

    def __init__(self, checks: ChecksJob, found: CronJob, workspace: Path) -> None:
        self._checks, self._found, self.title = checks, found, f"the checks job of {workspace}"

    @property
    def is_outdated(self) -> bool:
        return not self._checks.runs_this_program(self._found)

    def renew(self) -> list[str]:
        self._checks.install(self._found.minutes or 30, enabled=self._found.enabled)
        return []

    def remove(self) -> list[str]:
        self._checks.remove()
        cure = "openclaw config set agents.defaults.heartbeat.every 30m"
        return [f"If you turned OpenClaw's own heartbeat off, turn it on: {cure}"]


class InstalledPlugin(Renewable):
    def __init__(self, plugin: Plugin, title: str, command: str, terminal: Mapping[str, str]) -> None:
        self._plugin, self.title, self.command, self._terminal = plugin, title, command, terminal
        self.launch = plugin.installed_launch()

    @property
    def is_outdated(self) -> bool:
        state = self._plugin.status().state
        is_others = self.launch is not None and not _is_own(self.launch.argv)
        return state in ("outdated", "broken") or (state == "active" and is_others)

    def renew(self) -> list[str]:
        # Installing would switch on what the owner has switched off.
        if (status := self._plugin.status()).state in ("blocked", "unknown"):
            raise SetupError(f"{status.cause} {status.cure}")
        if self.launch is None:
            raise SetupError(f"The plugin's launch.json is damaged. Run: {self.command}")
        argv, env = for_own_program(self.launch.argv, self.launch.env, self._terminal)
        if self._plugin.is_current(launch := Launch(argv, env, self.launch.workspace)):
            return []
        self._plugin.keep_config(SystemClock().now())
        self._plugin.install(launch)
        return self._restart()

    def remove(self) -> list[str]:
        self._plugin.keep_config(SystemClock().now())
        self._plugin.remove()
        return self._restart()

    def _restart(self) -> list[str]:
        return ["Restart OpenClaw for this to take effect: openclaw gateway restart"] * self._plugin.is_legacy


class InstalledSkill(Renewable):
    title, command = "the skill clawbond-control", "clawbond schedule skill"

    def __init__(self, openclaw: OpenClaw) -> None:
        self._openclaw, self.launch = openclaw, skill.read_launcher(openclaw)

    @property
    def is_outdated(self) -> bool:
        is_others = self.launch is not None and not _is_own(self.launch.argv)
        return is_others or not skill.has_shipped_text(self._openclaw, own_program())

    def renew(self) -> list[str]:
        if self.launch is None and os.name != "nt":
            raise SetupError(f"The skill's launcher is missing or was changed. Run: {self.command}")
        launch = self.launch or Launch(own_program(), {}, None)
        argv, env = for_own_program(launch.argv, launch.env, self._openclaw.env)
        skill.install_skill(self._openclaw, own_program(), env, argv[-1])
        return []

    def remove(self) -> list[str]:
        skill.remove_skill(self._openclaw)
        return []


def _is_own(argv: Sequence[str]) -> bool:
    return tuple(argv[: len(own_program())]) == own_program()


@dataclass
class Survey:
    ours: list[Part]
    strays: list[Part]
    """Those that serve an agent or a workspace which was not found from here."""
    problems: list[str]
    """Why some place could not be searched."""

    @property
    def renewable(self) -> list[Renewable]:
        return [part for part in self.ours if isinstance(part, Renewable)]


class Installation:
    """The agents of the state root with their workspaces and OpenClaws, and one more of each where named."""

    def __init__(
        self, env: Mapping[str, str], agent: str | None = None, workspace: Path | None = None
    ) -> None:
        self.env, self.root, self._workspace = env, state_root(env), workspace
        homes = {
            folder: AgentHome(folder, self.root, folder / "credentials.json")
            for folder in sorted(self.root.glob("agents/*/"))
        }
        if agent:
            named = replace(find_home(self.root, agent, read_only=True), read_only=False)
            homes[named.path] = named
        self.heartbeats = [self._heartbeat(home) for home in homes.values()]
        found = [*(job.openclaw for job in self.heartbeats), find_openclaw(Settings(), env)]
        self.openclaws = list({each.state_dir: each for each in reversed(found)}.values())

    @cached_property
    def places(self) -> list[Place]:
        found: list[Place] = []
        for job in self.heartbeats:
            with suppress(ClawbondError, OSError):
                found.append(job.place())
        for openclaw in self.openclaws:
            with suppress(ClawbondError, OSError):
                found.append(find_place(self.root, None, Settings(), openclaw))
            base = Place(self.root, openclaw, self.env, self.root / "model-key")
            launch = RecallPlugin(openclaw).installed_launch()
            named = filter(None, [self._workspace, launch.workspace if launch else None])
            found += [base.at(Path(expand_home(folder)).absolute()) for folder in named]
            with suppress(ClawbondError, OSError):
                found += [base.at(openclaw.workspace(name)) for name in agent_ids(openclaw)]
        first: dict[Path, Place] = {}
        for place in found:
            first.setdefault(place.workspace.resolve(), place)
        return list(first.values())

    def survey(self, *, ask_schedulers: bool) -> Survey:
        """List what is installed. Only `ask_schedulers` starts processes, and finds jobs with no record."""
        survey = Survey(list(self._recorded_jobs()), [], [])
        if ask_schedulers:
            self._search_schedulers(survey)
        for openclaw in filter(lambda each: each.installed, self.openclaws):
            try:
                for part in self._in_openclaw(openclaw):
                    root = Path(part.launch.env.get("CLAWBOND_STATE_ROOT", "")) if part.launch else Path()
                    is_stray = root.is_absolute() and root.exists() and root.resolve() != self.root.resolve()
                    (survey.strays if is_stray else survey.ours).append(part)
            except (ClawbondError, OSError) as error:
                survey.problems.append(str(error))
        return survey

    def _heartbeat(self, home: AgentHome) -> HeartbeatJob:
        with suppress(ClawbondError, OSError):
            return HeartbeatJob.open(home, self.env)
        with open_agent(home, Runtime(self.env), "no_journal", bound=False) as agent:
            return HeartbeatJob(home, agent.settings, self.env)

    def _recorded_jobs(self) -> Iterator[RecordedJob]:
        for job in self.heartbeats:
            if job.record:
                outlook = ("schedule", "outlook", "--agent", job.agent)
                yield RecordedJob(job, job.record, f"the heartbeat job of {job.home.key}", outlook)
        for memory in map(MemoryJob, self.places):
            if memory.record:
                outlook_there = ("memory", "schedule", "outlook", "--workspace", str(memory.workspace))
                yield RecordedJob(
                    memory, memory.record, f"the memory job of {memory.workspace}", outlook_there
                )

    def _search_schedulers(self, survey: Survey) -> None:
        """Add the checks jobs, and jobs whose record is lost or that were left behind in a scheduler."""
        records = [part.record for part in survey.ours if isinstance(part, RecordedJob)]
        recorded = {(record.scheduler, record.job.key) for record in records}
        jobs = [*(job.job({}) for job in self.heartbeats), *(MemoryJob(place).job for place in self.places)]
        folders = {_mark(job.key): job.folder for job in jobs}
        checks = {ChecksJob(place).key: place for place in self.places}
        systems = [each for each in all_schedulers(self.openclaws[0]) if not isinstance(each, OpenClawCron)]
        for scheduler in [*map(OpenClawCron, filter(has_cron, self.openclaws)), *systems]:
            try:
                for key in scheduler.keys():  # noqa: SIM118 (it is no dict)
                    if (place := checks.get(key)) and (found := (job := ChecksJob(place)).find()):
                        survey.ours.append(InstalledChecks(job, found, place.workspace))
                    elif (scheduler.name, key) not in recorded:
                        part = UnrecordedJob(scheduler, key, folders.get(_mark(key), self.root))
                        (survey.ours if _mark(key) in folders else survey.strays).append(part)
            except (ClawbondError, OSError) as error:
                survey.problems.append(str(error))

    def _in_openclaw(self, openclaw: OpenClaw) -> Iterator[InstalledPlugin | InstalledSkill]:
        for plugin, title, command in (
            (RecallPlugin(openclaw), "the recall plugin", "clawbond memory install"),
            (ChatPlugin(openclaw), "the chat plugin", "clawbond plugin install"),
        ):
            if plugin.folder.exists():
                yield InstalledPlugin(plugin, title, command, self.env)
        if skill.skill_file(openclaw).exists():
            yield InstalledSkill(openclaw)


def _mark(key: str) -> str:
    """Return the end of a job's key, which stands for its agent or workspace."""
    return key.rpartition("-")[2]
