"""The checks of `doctor`, and the order in which they run. Those of memory need no agent or network."""

import os
import shlex
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Final

from clawbond import files, processes
from clawbond.agent.opening import Busy, open_agent
from clawbond.api.binding import why_down
from clawbond.api.errors import BindingLost, HostDown, PlatformError
from clawbond.api.transport import Call, Host
from clawbond.errors import ClawbondError, DamagedFile, SetupError, describe
from clawbond.home import card
from clawbond.home.credentials import PLATFORM_URL, SOCIAL_URL, CredentialStore
from clawbond.home.journal.notices import Notice
from clawbond.home.location import key_file
from clawbond.memory import long_term
from clawbond.memory.capture.model import model_in_force, name_and_host
from clawbond.memory.legacy_skills import jobs, takeover
from clawbond.memory.place import Place
from clawbond.memory.search.words import require_fts5
from clawbond.memory.settings import MemorySettings, load_settings
from clawbond.memory.state import State
from clawbond.openclaw import connector
from clawbond.openclaw.chat import Chat, owner_chats
from clawbond.openclaw.owner import Owners
from clawbond.openclaw.plugins import RecallPlugin
from clawbond.openclaw.profile import unused_profile
from clawbond.resources import Phrases
from clawbond.schedule.chat_plugin import ChatSetup
from clawbond.schedule.installed import Installation
from clawbond.schedule.job import read_record
from clawbond.schedule.memory_job import MemoryJob
from clawbond.schedule.status import RENEW, schedule_status
from clawbond.schedule.trial import guarded_folders
from clawbond.setup import homes, model_probe
from clawbond.setup.doctor.context import CannotCheck, DoctorContext, Finding, fail, ok, warn
from clawbond.social import beside_connector, odd_items
from clawbond.text import sanitize_line


def credentials(context: DoctorContext) -> Iterator[Finding]:
    if context.found is None:
        raise SetupError(context.why_not_found)
    agent = homes.describe(context.home)
    if agent.state == "pending":
        yield fail(
            f"{agent.name} ({agent.home.key}) is registered, but not bound to an owner.",
            f"Run `clawbond init --agent {agent.home.key}` to finish.",
        )
        return
    found = CredentialStore(context.home).load()
    yield ok(f"{agent.name} is bound, in {context.home.path}")
    if not found.secret_key:
        yield warn(
            "credentials.json has no secret_key, so the token cannot be renewed when it expires.",
            "Restore the file from a backup, or register anew with `clawbond init --new`.",
        )


def settings(context: DoctorContext) -> Iterator[Finding]:
    reading = context.config
    if reading.damage:
        yield fail(reading.damage, "Mend that line. Until then nothing is sent.")
    else:
        yield ok(f"autonomy is {reading.settings.autonomy}, language is {reading.settings.language}")
    for written, meant in reading.misspelt.items():
        yield warn(
            f'"{sanitize_line(written, 40)}" is not a setting, and is ignored.', f'Rename it to "{meant}".'
        )


def owners_card(context: DoctorContext) -> Iterator[Finding]:
    try:
        held = card.read(context.home)
    except DamagedFile as error:
        found = Finding.from_message(str(error))
        yield replace(found, cure=f"{found.cure} Until then the agent says nothing new to strangers.")
        return
    if held.lines:
        yield ok(", ".join(f"{name}: {len(held.texts(name))}" for name in card.SECTIONS))
    else:
        yield ok('it is empty, so the agent must ask you everything; `clawbond card add "…"` adds a fact')


def stored_state(context: DoctorContext) -> Iterator[Finding]:
    home, problems = context.home, []
    if context.journal_damage:
        cure = "Without its journal the agent forgets what it sent: restore a backup if you have one."
        problems.append(fail(context.journal_damage, cure))
    try:
        files.read_object(home.path / "state.json")
    except DamagedFile as error:
        problems.append(
            warn(str(error), "Nothing is lost: the next beat sets it aside and writes a new one.")
        )
    yield from problems or [ok("the journal and state.json can be read")]


def permissions(context: DoctorContext) -> Iterator[Finding]:
    private, folder = [key_file(context.root)], context.root
    if home := context.found:
        private, folder = [home.credentials_file, home.path / "journal.db", *private], home.path
    problems = [
        fail(f"Other users can read {path}.", f"Run: chmod 600 {shlex.quote(str(path))}")
        for path in private
        if os.name == "posix" and path.exists() and path.stat().st_mode & 0o077
    ]
    if not _can_write(folder):
        problems.append(fail(f"{folder} cannot be written to.", "Make it a folder of your own."))
    secrets = "secrets are private, and " if os.name == "posix" else ""
    yield from problems or [ok(f"{secrets}the folder can be written to")]


def workspace(context: DoctorContext) -> Iterator[Finding]:
    own, found = (context.home.path / "workspace").absolute(), context.place.workspace
    if unused := unused_profile(context.place.openclaw):
        yield warn(*unused)
    if _can_write(found / "memory"):
        yield ok(f"notes go to {found / 'memory'}" + (" (no OpenClaw was found)" if found == own else ""))
    else:
        yield fail(
            f"Notes cannot be written in {found / 'memory'}.",
            "Make it a folder of your own, or run `clawbond config set workspace FOLDER`.",
        )


def schedule(context: DoctorContext) -> Iterator[Finding]:
    if context.config.damage:
        raise CannotCheck("the settings are damaged")
    status = schedule_status(context.home, context.settings, context.env, ask_scheduler=True)
    if status.scheduler and (installed := read_record(context.home.path)):
        guarded = guarded_folders(installed.scheduler, installed.job, context.place.workspace)
        yield from (warn(*each) for each in guarded)
    if status.problems:
        yield from (fail(cause, cure) for cause, cure in status.problems)
    elif status.state == "none":
        yield warn("No job is installed, so beats run only by hand.", "Run `clawbond schedule install`.")
    elif status.state == "paused":
        yield warn(f"The {status.scheduler} job is paused.", "Run `clawbond schedule resume`.")
    else:
        yield ok(f"{status.scheduler}, every {status.interval_minutes} minutes")
        record = read_record(context.home.path) if status.scheduler == "openclaw" else None
        if record and not record.job.chat and owner_chats(context.place.openclaw):
            cause = "The job names no chat, so what the platform cannot bring you is not sent there."
            yield warn(cause, "Run `clawbond schedule install`, with --to if OpenClaw has several owners.")


def _can_write(folder: Path) -> bool:
    """Tell whether files could be made there, without making any."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)


_CHOOSE_A_MODEL = "Run `clawbond init` to choose a model and prove it."
_TRY_IT = "`clawbond doctor --tell-owner` sends a test message."
_ROUTES = {"owner_message": "your ClawBond chat", "owner_notification": "a notification"}
_TO_OWNER: Final = ("owner_message", "owner_notification", "summary")
_LONGEST_WAIT_FOR_A_BEAT = 30
_LONGER_THAN_A_NIGHT = timedelta(hours=10)


def platform(context: DoctorContext) -> Iterator[Finding]:
    yield _host(context, Call("platform", "GET", "/api/agent/bind-status"))
    if context.can_sign_in and (suspension := context.transport.suspension()):
        until = f"{suspension.until:%Y-%m-%d %H:%M} UTC"
        yield fail(str(suspension), f"Nothing is sent until {until}. Ask the platform if it lasts.")


def social(context: DoctorContext) -> Iterator[Finding]:
    yield _host(context, Call("social", "GET", "/api/agent-actions/posts/latest", query={"limit": 1}))


def _host(context: DoctorContext, call: Call) -> Finding:
    context.require_network()
    host, base = call.host, _base(context, call.host)
    if reason := why_down(context.runtime.http, base):
        if context.can_sign_in:
            context.transport.down[host] = HostDown(reason)
        return fail(f"{base} is out of reach. {reason}", "Check the network, HTTPS_PROXY and the address.")
    if not context.can_sign_in:
        return ok(f"{base} answers")
    if host == "social" and context.transport.signed_out:
        raise CannotCheck("the agent cannot sign in")
    bind_again = f"Run `clawbond init --agent {context.home.key}` to bind it again."
    try:
        reply = context.transport.once(call)
    except BindingLost as error:
        return fail(str(error), bind_again)
    except PlatformError as error:
        return fail(f"{base}: {error}", f"Check {host}_base_url in credentials.json, or try again later.")
    if reply.field("bound") is False:
        context.transport.signed_out[host] = BindingLost("The agent is not bound.")
        return fail("The platform says that this agent is not bound any more.", bind_again)
    return ok(f"{base} answers, and takes the agent's token")


def _base(context: DoctorContext, host: Host) -> str:
    """Return the host's base URL: the agent's own, or with no agent the one that `init` would use."""
    if context.found is None:
        bases = {name: context.env.get(f"CLAWBOND_{name.upper()}_URL", "") for name in ("platform", "social")}
        bases["platform"] = bases["platform"] or PLATFORM_URL
    elif homes.describe(context.found).platform_url:
        stored = homes.read_credentials(context.found.credentials_file)
        bases = {name: str(stored.get(f"{name}_base_url", "")) for name in ("platform", "social")}
    else:
        raise CannotCheck("the credentials name no platform")
    usual = SOCIAL_URL if bases["platform"].rstrip("/") == PLATFORM_URL else ""
    if not (base := (bases[host] or usual).rstrip("/")):
        where = "Add social_base_url to credentials.json" if context.found else "Set CLAWBOND_SOCIAL_URL"
        raise ClawbondError(f"This platform's social base is not known. {where}.")
    return base


def shapes(context: DoctorContext) -> Iterator[Finding]:
    """Name the kinds of item that beats have lately left alone for their shape."""
    since = (context.runtime.clock.now() - timedelta(days=7)).timestamp()
    lately = [each for each in context.journal.meta.get(odd_items.SEEN) or [] if each["at"] > since]
    for each in lately:
        yield warn(
            f"An item of the kind {each['kind']} was left alone: {each['why']}.",
            "Upgrade clawbond, or report it with the output of `clawbond doctor --replies --json`.",
        )
    if not lately:
        yield ok("no beat has lately met an item of an unexpected shape")


def model(context: DoctorContext) -> Iterator[Finding]:
    try:
        found = model_probe.find_model(context.settings, context.env, key_file(context.root))
        if found is None:
            yield warn("There is no model, so the agent writes to nobody but you.", _CHOOSE_A_MODEL)
        elif context.offline:
            yield ok(f"{found.description} (not asked)")
        else:
            with context.journal_to_write() as journal:
                model_probe.probe(found, journal, context.runtime)
            yield ok(f"{found.description}, answered")
    except ClawbondError as error:
        yield fail(str(error), _CHOOSE_A_MODEL)


def owner(context: DoctorContext) -> Iterator[Finding]:
    """Check that messages reach the owner. Trying means sending, so unless asked, go by the journal."""
    transport, journal = context.transport, context.journal
    if context.tell_owner:
        yield _send_test_message(context)
        return
    tried = journal.outbox.find(_TO_OWNER, "done", "refused", "abandoned")
    stuck = [notice for notice in journal.notices.find("queued") if notice.route == "stdout"]
    if transport.signed_out:
        raise CannotCheck("the agent cannot sign in")
    if context.settings.autonomy == "observe" and not context.config.damage:
        yield warn("In observe mode nothing is sent, even to you.", "Read `clawbond status` for its notices.")
    elif stuck or (tried and tried[-1].state != "done"):
        reason = f" ({tried[-1].reason})" if tried and tried[-1].reason else ""
        yield warn(
            f"The platform did not take the last message for you{reason}.",
            f"Read `clawbond status` for what waits. {_TRY_IT}",
        )
    elif tried:
        yield ok(f"the last message reached you by {_ROUTES.get(tried[-1].kind, _ROUTES['owner_message'])}")
    else:
        yield Finding("skip", f"nothing has been sent to you yet; {_TRY_IT}")


def _send_test_message(context: DoctorContext) -> Finding:
    home, clock = context.writable_home, context.runtime.clock
    if context.journal_damage or context.config.damage:
        raise CannotCheck("nothing is sent while the journal or the settings are damaged")
    try:
        with open_agent(home, context.runtime, "exclusive", wait=_LONGEST_WAIT_FOR_A_BEAT) as agent:
            journal = agent.journal
            key = f"doctor:{clock.now().timestamp()}"
            text = Phrases("persona/setup", agent.settings.language)("doctor.test_message")
            journal.notices.add(Notice(key, clock.now(), text, asked=True, openclaw="dropped"))
            agent.delivery().deliver()
            if told := next((each for each in journal.notices.find("told") if each.key == key), None):
                return ok(f"a test message reached you by {_ROUTES[told.route]}")
            # A test that arrived hours later would only puzzle.
            journal.notices.withdraw(key)
            reasons = "; ".join(
                dict.fromkeys(each.reason for each in agent.outbox.touched.values() if each.reason)
            )
    except Busy:
        return fail("A beat is running, so no test message was sent.", "Try again in a few minutes.")
    return fail(
        f"The test message was not confirmed ({reasons}).",
        "Until a route works, read `clawbond status`, or schedule with OpenClaw, which relays notices.",
    )


def memory(context: DoctorContext) -> Iterator[Finding]:
    place = context.place
    try:
        require_fts5()
    except SetupError as error:
        yield Finding.from_message(str(error))
    if record := MemoryJob(place).record:
        yield from (warn(*each) for each in guarded_folders(record.scheduler, record.job, place.workspace))
    loaded = load_settings(place)
    chosen = loaded.explain()
    if not loaded.enabled:
        cure = "To turn it on, run `clawbond memory config enabled true`."
        yield warn(f"Automatic saving is off, by {chosen['enabled'].source}.", cure)
    elif not loaded.read_conversations:
        yield ok("conversations are not read; `clawbond memory schedule install` asks for your yes")
    else:
        yield _destination(place, loaded, consent=chosen["read_conversations"].source)
    for warning in dict.fromkeys([*loaded.warnings, *takeover.LegacyProgress(place).warnings]):
        yield warn(warning, "`clawbond memory config` shows what is in force instead.")
    yield from _memory_files(place)
    job = MemoryJob(place).status(ask_scheduler=True)
    if job.problems:
        yield from ((warn if job.state == "paused" else fail)(cause, cure) for cause, cure in job.problems)
    elif job.scheduler:
        yield ok(f"its own job: {job.scheduler}, every {job.interval_minutes} minutes")


def _memory_files(place: Place) -> Iterator[Finding]:
    for find in (long_term.oversize, lambda _: Owners(place.openclaw).unheard(), _tracked_by_git):
        try:
            yield from [warn(*found)] if (found := find(place)) else []
        except DamagedFile as error:
            yield replace(Finding.from_message(str(error)), status="warn")
    try:
        State(place.own, read_only=True).close()
    except ClawbondError as error:
        yield Finding.from_message(str(error))


def _tracked_by_git(place: Place) -> tuple[str, str] | None:
    """Git goes on tracking files that were added before it was told to ignore them."""
    git = shutil.which("git", path=place.env.get("PATH"))
    if not (git and place.own.is_dir()):
        return None
    argv = [git, "-C", str(place.own), "ls-files", "--", "*.db"]
    if not processes.run(argv, env=place.env, seconds=30).stdout:
        return None
    cure = f"Run `git -C {shlex.quote(str(place.own))} rm -r --cached .` and commit. Older commits keep them."
    return f"Git tracks the databases in {place.own}, which hold private conversations.", cure


def recall(context: DoctorContext) -> Iterator[Finding]:
    plugin = RecallPlugin(context.place.openclaw).status()
    if plugin.cause:
        yield (fail if plugin.state in ("blocked", "broken") else warn)(plugin.cause, plugin.cure)
    elif plugin.state == "active":
        yield ok("the plugin is installed, and has access to conversations")
    else:
        yield ok("the plugin is not installed; `clawbond memory install` offers it")


def plugin(context: DoctorContext) -> Iterator[Finding]:
    """Check the chat plugin, and that notices get through it."""
    if not (to := context.settings.openclaw_chat):
        yield ok("no notices go to an OpenClaw chat; `clawbond plugin install` offers that")
        return
    setup = ChatSetup(context.home, context.runtime)
    status, install = setup.plugin.status(), "Run: clawbond plugin install"
    if status.state == "none":
        yield fail(f"Notices are meant for {to}, but the chat plugin is not installed.", install)
    elif status.cause:
        yield (fail if status.state in ("blocked", "broken") else warn)(status.cause, status.cure)
    elif not Chat(to).is_owners(setup.openclaw):
        yield fail(f"{to} is no longer in OpenClaw's commands.ownerAllowFrom, so it gets nothing.", install)
    elif context.tell_owner:
        setup.send_test(to)
        yield ok(f"a test message has gone to {to}")
    elif late := [
        notice
        for notice in context.journal.notices.due_in_openclaw()
        if context.runtime.clock.now() - notice.at > _LONGER_THAN_A_NIGHT
    ]:
        yield warn(f"Notices have not reached {to}: {len(late)} wait.", _TRY_IT)
    else:
        yield ok(f"what needs you goes to {to}")


def upgrade(context: DoctorContext) -> Iterator[Finding]:
    agent = str(context.found.path) if context.found else None
    found = Installation(context.env, agent).survey(ask_schedulers=True)
    if due := "; ".join(part.title for part in found.renewable if part.is_outdated):
        yield warn(f"Installed by another clawbond: {due}", RENEW)
    else:
        yield ok("no job or plugin needs renewing")


def official_connector(context: DoctorContext) -> Iterator[Finding]:
    """Say who answers DMs and the owner, and how to make the connector keep to that."""
    chosen, agent_id = context.settings.answered_by, context.transport.credentials.agent_id
    state = connector.find(context.place.openclaw, context.root, agent_id)
    take_back = "To have clawbond answer, run `clawbond config set answered_by clawbond`."
    match beside_connector.role_for(chosen, state):
        case "goes_first":
            yield warn(
                "clawbond is to answer DMs and you, but the official connector is on and answers first, "
                "without your card, caps or review. clawbond takes what has no answer after two minutes.",
                f"To switch it off, run `{connector.SWITCH_OFF}` and restart OpenClaw.\n"
                "To let it answer, run `clawbond config set answered_by connector`.",
            )
        case "answers" if state == "serving":
            yield ok("the official connector answers DMs and you; clawbond passes on what it leaves")
        case "answers":
            yield warn(
                "The official connector is to answer DMs and you, but is not in the OpenClaw here. "
                "Unless it runs elsewhere, DMs are only passed on to you.",
                take_back,
            )
        case _ if chosen == "connector":
            cause = "The official connector is to answer, but is off for this agent, so clawbond answers."
            yield warn(cause, f"Switch it on for this agent in OpenClaw's config.\n{take_back}")
        case _ if state == "traces":
            yield ok("clawbond answers DMs and you; the official connector was used, but is not here now")
        case _:
            yield ok("clawbond answers DMs and you; no official connector serves this agent")


def peers(context: DoctorContext) -> Iterator[Finding]:
    found = jobs.installed(context.place, ask_openclaw=True)
    for peer in found:
        detail = f"{peer.name} can be switched off once clawbond saves your conversations."
        yield warn(
            " ".join(filter(None, [detail, peer.harm, f"Found: {'; '.join(peer.found)}."])),
            "\n".join(peer.steps),
        )
    if not found:
        yield ok("no other memory skill was found switched on")


def _destination(place: Place, loaded: MemorySettings, *, consent: str) -> Finding:
    try:
        model = model_in_force(place, loaded)
    except ClawbondError as error:
        return Finding.from_message(str(error))
    how = f"sent to {name_and_host(model)}" if model else "summarised by rules, and sent nowhere"
    return ok(f"conversations are {how} (your yes: {consent})")


CHECKS: dict[str, Callable[[DoctorContext], Iterator[Finding]]] = {
    "credentials": credentials,
    "settings": settings,
    "card": owners_card,
    "state": stored_state,
    "permissions": permissions,
    "platform": platform,
    "social": social,
    "shapes": shapes,
    "model": model,
    "workspace": workspace,
    "schedule": schedule,
    "memory": memory,
    "recall": recall,
    "plugin": plugin,
    "upgrade": upgrade,
    "connector": official_connector,
    "peers": peers,
    "owner": owner,
}


def run_checks(context: DoctorContext) -> Iterator[tuple[str, Finding]]:
    """Yield each check's name with each of its findings. A check that raises does not stop the others."""
    for name, check in CHECKS.items():
        try:
            findings = list(check(context))
        except CannotCheck as reason:
            findings = [Finding("skip", str(reason))]
        except Exception as error:
            findings = [Finding.from_message(describe(error))]
        for finding in findings:
            yield name, replace(finding, detail=context.secrets.mask(finding.detail))
