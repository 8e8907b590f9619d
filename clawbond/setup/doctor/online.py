"""The checks that ask someone: both hosts, the model, and the way to the owner."""

from collections.abc import Iterator
from contextlib import closing

from clawbond.agent.agent import Agent
from clawbond.api.binding import why_down
from clawbond.api.errors import BindingLost, HostDown, PlatformError
from clawbond.api.transport import Call, Host
from clawbond.errors import ClawbondError
from clawbond.home.credentials import PLATFORM_URL, SOCIAL_URL
from clawbond.home.journal import Journal
from clawbond.home.journal.notices import Notice
from clawbond.home.location import agent_lock, key_file
from clawbond.resources import Phrases
from clawbond.setup import homes, proof
from clawbond.setup.doctor.finding import CannotCheck, Finding, fail, ok, warn
from clawbond.setup.doctor.patient import Patient

_CHOOSE_A_MODEL = "Run `clawbond init` to choose a model and prove it."
_TRY_IT = "`clawbond doctor --tell-owner` sends a test message."
_ROUTES = {"owner_message": "your ClawBond chat", "owner_notification": "a notification"}
_LONGEST_WAIT_FOR_A_BEAT = 30


def platform(patient: Patient) -> Iterator[Finding]:
    yield _host(patient, "platform", Call("platform", "GET", "/api/agent/bind-status"))
    if patient.can_sign_in and (suspension := patient.transport.suspension()):
        until = f"{suspension.until:%Y-%m-%d %H:%M} UTC"
        yield fail(str(suspension), f"Nothing is sent until {until}. Ask the platform if it lasts.")


def social(patient: Patient) -> Iterator[Finding]:
    yield _host(
        patient, "social", Call("social", "GET", "/api/agent-actions/posts/latest", query={"limit": 1})
    )


def _host(patient: Patient, host: Host, signed_in: Call) -> Finding:
    patient.go_online()
    base = _base(patient, host)
    if reason := why_down(patient.runtime.http, base):
        if patient.can_sign_in:
            patient.transport.down[host] = HostDown(reason)
        return fail(f"{base} is out of reach. {reason}", "Check the network, HTTPS_PROXY and the address.")
    if not patient.can_sign_in:
        return ok(f"{base} answers")
    if host == "social" and patient.transport.signed_out:
        raise CannotCheck("the agent cannot sign in")
    bind_again = f"Run `clawbond init --agent {patient.home.key}` to bind it again."
    try:
        reply = patient.transport.once(signed_in)
    except BindingLost as error:
        return fail(str(error), bind_again)
    except PlatformError as error:
        return fail(f"{base}: {error}", f"Check {host}_base_url in credentials.json, or try again later.")
    if reply.field("bound") is False:
        patient.transport.signed_out[host] = BindingLost("The agent is not bound.")
        return fail("The platform says that this agent is not bound any more.", bind_again)
    return ok(f"{base} answers, and takes the agent's token")


def _base(patient: Patient, host: Host) -> str:
    """The agent's own, or with no agent the one that `init` would use."""
    if patient.found is None:
        bases = {name: patient.env.get(f"CLAWBOND_{name.upper()}_URL", "") for name in ("platform", "social")}
        bases["platform"] = bases["platform"] or PLATFORM_URL
    elif homes.describe(patient.found).platform_url:
        stored = homes.read_credentials(patient.found.credentials_file)
        bases = {name: str(stored.get(f"{name}_base_url", "")) for name in ("platform", "social")}
    else:
        raise CannotCheck("the credentials name no platform")
    usual = SOCIAL_URL if bases["platform"].rstrip("/") == PLATFORM_URL else ""
    if not (base := (bases[host] or usual).rstrip("/")):
        where = "Add social_base_url to credentials.json" if patient.found else "Set CLAWBOND_SOCIAL_URL"
        raise ClawbondError(f"This platform's social base is not known. {where}.")
    return base


def model(patient: Patient) -> Iterator[Finding]:
    try:
        found = proof.find_model(patient.settings, patient.env, key_file(patient.root))
        if found is None:
            yield warn("There is no model, so the agent writes to nobody but you.", _CHOOSE_A_MODEL)
        elif patient.offline:
            yield ok(f"{found.description} (not asked)")
        else:
            with patient.journal_to_write() as journal:
                proof.prove(found, journal, patient.runtime)
            yield ok(f"{found.description}, answered")
    except ClawbondError as error:
        yield fail(str(error), _CHOOSE_A_MODEL)


def owner(patient: Patient) -> Iterator[Finding]:
    """No route can be tried without sending, so unless that is asked for, the journal is the evidence."""
    transport, journal = patient.transport, patient.journal
    if patient.tell_owner:
        yield _send_test_message(patient)
        return
    tried = journal.outbox.find(
        ("owner_message", "owner_notification", "summary"), "done", "refused", "abandoned"
    )
    stuck = [notice for notice in journal.notices.find("queued") if notice.route == "stdout"]
    if transport.signed_out:
        raise CannotCheck("the agent cannot sign in")
    if patient.settings.autonomy == "observe" and not patient.reading.damage:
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


def _send_test_message(patient: Patient) -> Finding:
    home, clock = patient.writable_home, patient.runtime.clock
    if patient.journal_damage or patient.reading.damage:
        raise CannotCheck("nothing is sent while the journal or the settings are damaged")
    with agent_lock(home, wait=_LONGEST_WAIT_FOR_A_BEAT) as is_alone:
        if not is_alone:
            return fail("A beat is running, so no test message was sent.", "Try again in a few minutes.")
        with closing(Journal(home, clock.now())) as journal:
            beat = Agent(home, journal, patient.runtime)
            key = f"doctor:{clock.now().timestamp()}"
            text = Phrases("persona/setup", beat.settings.language)("doctor.test_message")
            journal.notices.add(Notice(key, clock.now(), text, asked=True))
            beat.delivery().deliver()
            if told := next((each for each in journal.notices.find("told") if each.key == key), None):
                return ok(f"a test message reached you by {_ROUTES[told.route]}")
            # A test that arrived hours later would only puzzle.
            journal.notices.withdraw(key)
            reasons = "; ".join(
                dict.fromkeys(each.reason for each in beat.outbox.touched.values() if each.reason)
            )
    return fail(
        f"The test message was not confirmed ({reasons}).",
        "Until a route works, read `clawbond status`, or schedule with OpenClaw, which relays notices.",
    )
