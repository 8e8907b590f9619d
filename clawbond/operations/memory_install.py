"""Installing and removing memory's recall plugin, saving and job. Each needs a yes of its own."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from clawbond.clock import SystemClock
from clawbond.errors import ClawbondError
from clawbond.home.location import find_home, state_root
from clawbond.memory.capture.model import model_in_force, name_and_host, other_agents_differ
from clawbond.memory.place import Place
from clawbond.memory.search.index import build_index
from clawbond.memory.settings import DEFAULT, change_settings, load_settings
from clawbond.openclaw.chat_turn import main_takes_groups
from clawbond.openclaw.owner import Owners
from clawbond.openclaw.plugins import RecallPlugin
from clawbond.resources import Language, Phrases
from clawbond.schedule.environment import launch_for
from clawbond.schedule.heartbeat_job import HeartbeatJob
from clawbond.schedule.memory_job import MemoryJob
from clawbond.schedule.status import schedule_status


@dataclass
class Installer:
    """An `answer` is the owner's flag; None means ask, or leave things as they are if nobody can be asked."""

    place: Place
    locale: Language
    output: Callable[[str], None]
    confirm: Callable[[str, bool], bool] | None = None

    def __post_init__(self) -> None:
        language = self.locale
        with suppress(ClawbondError):
            chosen = load_settings(self.place).choose("language")
            language = chosen.value if chosen.source != DEFAULT or self.place.reports else language
        self._say, self._plugin = Phrases("memory/plugin", language), RecallPlugin(self.place.openclaw)

    def tell(self, phrase: str, **values: object) -> None:
        self.output(self._say(phrase, **values))

    def set_recall(self, answer: bool | None, *, workspace_was_named: bool) -> None:
        if answer is False or not (answer or self.confirm):
            return
        launch = launch_for(self.place, workspace_was_named=workspace_was_named)
        if self._plugin.is_current(launch):
            self.tell("install.recall_there")
        else:
            self._plugin.check_ready()
            self.tell("install.recall_about")
            if not (answer or self._ask("install.recall_ask", default=False)):
                self.tell("install.recall_left")
                return
            self.tell("install.recall_working")
            self._change_plugin(lambda: self._plugin.install(launch), "install.recall_done")
        build_index(self.place)
        if main_takes_groups(self.place.openclaw, self.place.openclaw.default_agent_id):
            self.tell("install.recall_groups")
        if unheard := Owners(self.place.openclaw).unheard():
            self.output(" ".join(unheard))

    def set_saving(self, answer: bool | None) -> None:
        if answer is None and not self.confirm:
            return
        settings = load_settings(self.place)
        if answer is not False:
            model = model_in_force(self.place, settings)
            self.tell("install.sent" if model else "install.not_sent", model=model and name_and_host(model))
            if model and other_agents_differ(self.place, model):
                self.tell("install.others")
            answer = answer or self._ask("install.save_ask", default=settings.read_conversations)
        change_settings(self.place, read_conversations=answer)
        self.tell(
            f"install.{'not_saving' if not answer else 'saving' if settings.enabled else 'switched_off'}"
        )

    def should_offer_job(self, answer: bool | None, scheduler: str | None, *, yes: bool) -> bool:
        """Return whether to offer a job, or say why not. It stores a yes to saving, so it needs one first."""
        job = MemoryJob(self.place)
        if not load_settings(self.place).read_conversations:
            if answer:
                raise ClawbondError("Nothing was scheduled: the job needs your yes to saving. Add --save.")
        elif not answer and self._heartbeat_saves():
            self.tell("install.by_heartbeat")
        elif not scheduler and job.record and not job.status(ask_scheduler=True).problems:
            self.tell("install.by_own_job")
        elif answer is False or not (answer or yes or self.confirm):
            self.tell("install.no_job")
        else:
            return True
        return False

    def remove_plugin(self) -> None:
        if self._plugin.folder.exists():
            self._change_plugin(self._plugin.remove, "uninstall.removed")
        else:
            self.tell("uninstall.absent")

    def stop_saving(self) -> None:
        change_settings(self.place, read_conversations=False)
        self.tell("install.not_saving")
        if (job := MemoryJob(self.place)).record:
            self.output(job.remove())

    def _ask(self, phrase: str, *, default: bool) -> bool:
        return bool(self.confirm and self.confirm(self._say(phrase), default))

    def _change_plugin(self, change: Callable[[], None], done: str) -> None:
        if copy := self._plugin.keep_config(SystemClock().now()):
            self.tell("install.copy", path=copy)
        change()
        self.tell(done)
        if self._plugin.is_legacy:
            self.tell("install.restart")

    def _heartbeat_saves(self) -> bool:
        with suppress(ClawbondError):
            job = HeartbeatJob.open(find_home(state_root(self.place.env), read_only=True), self.place.env)
            state = schedule_status(job.home, job.settings, self.place.env, ask_scheduler=False).state
            return state == "active" and job.place().workspace.resolve() == self.place.workspace.resolve()
        return False
