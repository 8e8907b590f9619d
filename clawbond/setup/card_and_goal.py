"""Ask for the card's three lists and a first goal."""

from clawbond.errors import ClawbondError, DamagedFile, NotDone
from clawbond.home import card
from clawbond.operations import table
from clawbond.operations.table import Answer, Arguments, Operation
from clawbond.setup.context import Setup


def ask_and_save(setup: Setup) -> None:
    """Add the lines that flags give, and at a terminal ask for the rest. No line is added twice."""
    flags, ui = setup.flags, setup.ui
    may_ask = ui.interactive and flags.ask_card
    if not (may_ask or any(flags.card.values()) or flags.goals):
        return
    ui.heading("card.heading")
    try:
        _fill_card(setup, may_ask)
    except DamagedFile as error:
        ui.terminal.show(str(error))
        if any(flags.card.values()):
            setup.unfinished.append(f"The card was not changed. {error}")
    for goal in flags.goals:
        _add_from_flag(setup, None, goal)
    if may_ask and not flags.goals and not setup.settings.goals:
        ui.say("card.goal")
        while (goal := ui.ask("card.ask_goal")) and not _add_typed(setup, None, goal):
            pass


def _fill_card(setup: Setup, may_ask: bool) -> None:
    ui, held = setup.ui, card.read(setup.home)
    for section in card.SECTIONS:
        for line in (given := setup.flags.card.get(section, ())):
            _add_from_flag(setup, section, line)
        if may_ask and not given:
            ui.say(f"card.{section}")
            ui.menu(held.texts(section))
            while line := ui.ask("card.ask_line"):
                _add_typed(setup, section, line)


def _add_from_flag(setup: Setup, section: card.Section | None, text: str) -> None:
    try:
        _add(setup, section, text)
    except ClawbondError as error:
        setup.unfinished.append(f"A {'line of the card' if section else 'goal'} was not added. {error}")


def _add_typed(setup: Setup, section: card.Section | None, text: str) -> bool:
    try:
        _add(setup, section, text)
    except NotDone as error:
        setup.ui.terminal.show(str(error))
        return False
    return True


def _add(setup: Setup, section: card.Section | None, text: str) -> None:
    """Add a line to that list of the card, or with no list a goal."""
    done = _call(setup, table.ADD_TO_CARD, text, section) if section else _call(setup, table.ADD_GOAL, text)
    setup.ui.terminal.show(done.message)


def _call(
    setup: Setup,
    operation: Operation[Arguments, Answer],
    /,
    *arguments: Arguments.args,
    **options: Arguments.kwargs,
) -> Answer:
    with table.between_beats(setup.home, setup.runtime, operation.writes, setup.ui.terminal.show) as agent:
        return operation(agent, *arguments, **options)
