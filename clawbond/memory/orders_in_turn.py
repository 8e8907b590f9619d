"""Carrying out an order to forget during the chat itself, so that the next message recalls none of it.

Orders are read from the transcript, which may get a message only after its turn has begun. So an
order leaves a mark, and the next turn looks again. This runs before every message, and imports little.
"""

from contextlib import closing
from typing import NamedTuple

from clawbond.clock import Clock
from clawbond.memory.capture.forget_requests import orders_in
from clawbond.memory.place import Place, make_own_folder
from clawbond.memory.settings import load_settings
from clawbond.resources import Phrases


class Obeyed(NamedTuple):
    may_recall: bool
    notice: str = ""
    """For the agent to pass on. The next sync tells the owner too, since a model may not."""


def obey_in_turn(main: Place, agents_own: Place, message: str, clock: Clock) -> Obeyed:
    """Carry out the orders that wait. `main` has the owner's consent, and `agents_own` this chat's notes."""
    mark, is_order = agents_own.own / "order-waiting", bool(orders_in(message))
    if not (is_order or mark.exists()):
        return Obeyed(may_recall=True)
    from clawbond.memory.capture.planning import SyncOptions
    from clawbond.memory.chat_orders import notice_of
    from clawbond.memory.notebook import Busy, Notebook
    from clawbond.memory.sync import Sync

    settings = load_settings(main)
    if not (settings.enabled and settings.read_conversations):
        return Obeyed(not is_order, Phrases("memory", settings.language)("forget.not_reading") * is_order)
    make_own_folder(agents_own.own)
    mark.touch()
    try:
        with closing(Sync(main, clock, SyncOptions())) as sync:
            is_news = sync.obey_orders(sync.plan())
    except Busy:
        return Obeyed(may_recall=False)  # Any note may be one that the order covers.
    if not is_order:
        mark.unlink(missing_ok=True)
    with closing(Notebook(agents_own, clock)) as notebook:
        untold = [each for each in notebook.state.erasures() if is_news and not each.told]
        return Obeyed(not is_order, " ".join(notice_of(notebook, each).brief for each in untold[-1:]))
