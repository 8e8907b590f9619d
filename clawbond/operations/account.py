"""Changing the agent's account on the platform: its name, and its binding to the owner."""

from clawbond.agent.agent import OWNER_ID, Agent
from clawbond.api.errors import OutcomeUnknown, PlatformError, Rejected, SignInFailed
from clawbond.api.writing import Writer
from clawbond.errors import NotDone
from clawbond.home import persona
from clawbond.home.credentials import CredentialStore
from clawbond.operations.settings import Changed
from clawbond.text import one_line

_LONGEST_NAME = 60


def rename(agent: Agent, wanted: str) -> Changed:
    """Give the agent another name. Its folder, and so its key, stay as they are."""
    name, store = one_line(wanted, 10 * _LONGEST_NAME), CredentialStore(agent.home)
    writer = Writer(agent.transport)
    if not 0 < len(name) <= _LONGEST_NAME:
        raise NotDone(f"A name needs 1 to {_LONGEST_NAME} characters.")
    if agent.secrets.mask(name) != name:
        raise NotDone("That name holds a secret, and everyone would see it. Choose another.")
    if agent.observing:
        raise NotDone(f"Not renamed: {agent.config.damage or 'autonomy is observe'}")
    try:
        writer.rename(name)
        shown = one_line(agent.reader.own_name(), _LONGEST_NAME)
    except OutcomeUnknown as error:
        raise NotDone(f"It may have been renamed: {error} Run the command again.") from None
    except PlatformError as error:
        raise NotDone(f"Not renamed: {error}") from None
    if shown not in (name, ""):
        raise NotDone(f'ClawBond still calls the agent "{shown}". Rename it on the ClawBond website.')
    store.change(agent_name=name)
    agent.state.set(persona.STAMP, None)
    return Changed(f'The agent is now called "{name}". Its key stays {agent.home.key}.')


def name_of(agent: Agent) -> str:
    return agent.name


def unbind(agent: Agent) -> Changed:
    """End the binding, so that no beat runs. The home and the notes stay."""
    try:
        Writer(agent.transport).unbind()
    except (OutcomeUnknown, Rejected, SignInFailed) as error:
        # The reply may have been lost, or the owner may have unbound it on the website.
        agent.transport.signed_out.clear()
        if agent.reader.is_bound():
            raise NotDone(f"The agent is still bound: {error}") from None
    CredentialStore(agent.home).change(binding_status="pending", owner_user_id=None)
    agent.meta.set(OWNER_ID, None)
    return Changed(
        "The agent is unbound. Its files and your notes are kept.\n"
        f"Bind it again with `clawbond init --agent {agent.home.key}`, "
        "or remove its job with `clawbond schedule remove`."
    )
