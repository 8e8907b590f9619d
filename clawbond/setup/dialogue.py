"""Ask the owner questions in their language, through any terminal."""

from collections.abc import Callable, Mapping
from typing import Protocol, TypeVar

from clawbond.resources import Language, Phrases
from clawbond.text import normalize

Answer = TypeVar("Answer")
_YES = {"y", "yes", "是", "是的", "好", "好的", "要", "对"}
_NO = {"n", "no", "否", "不", "不是", "不要", "不用"}


class Terminal(Protocol):
    interactive: bool
    """Whether someone can answer. If not, `read` is never called."""

    def show(self, text: str) -> None: ...

    def progress(self, text: str) -> None:
        """Show a line that the next one replaces."""

    def read(self, prompt: str, *, hidden: bool) -> str: ...


class Dialogue:
    """Shows and asks the phrases in `persona/setup/`. With no terminal, a question takes its default."""

    def __init__(self, terminal: Terminal, language: Language) -> None:
        self.terminal, self.language = terminal, language
        self.interactive = terminal.interactive

    def words(self, key: str, /, **values: object) -> str:
        return Phrases("persona/setup", self.language)(key, **values)

    def say(self, key: str, /, **values: object) -> None:
        self.terminal.show(self.words(key, **values))

    def heading(self, key: str) -> None:
        self.terminal.show(f"\n== {self.words(key)} ==")

    def ask(self, key: str, /, *, default: str = "", hidden: bool = False, **values: object) -> str:
        if not self.interactive:
            return default
        prompt = self.words(key, **values) + (f" [{default}]" if default else "") + self.words("ask.colon")
        return self.terminal.read(prompt, hidden=hidden).strip() or default

    def ask_until(
        self, key: str, read: Callable[[str], Answer | None], /, *, otherwise: str, default: str = ""
    ) -> Answer:
        """Ask until `read` accepts the answer. Needs a terminal."""
        assert self.interactive
        while (answer := read(self.ask(key, default=default))) is None:
            self.say(otherwise)
        return answer

    def confirm(self, key: str, /, *, default: bool, **values: object) -> bool:
        prompt = f"{self.words(key, **values)} [{'Y/n' if default else 'y/N'}] "
        while self.interactive and (answer := normalize(self.terminal.read(prompt, hidden=False))):
            if answer in _YES | _NO:
                return answer in _YES
            self.say("ask.yes_or_no")
        return default

    def choose(self, key: str, options: Mapping[str, str], /, *, default: str = "") -> str:
        """Show a menu and return the name of the option that is picked, by number or by name."""
        if not self.interactive:
            return default
        self.say(key)
        width = max(map(len, options))
        self.menu([f"{name:<{width}}  {label}" for name, label in options.items()])
        return self.choose_again("ask.choice", options, default=default)

    def choose_again(self, key: str, options: Mapping[str, str], /, *, default: str) -> str:
        """Ask for a pick from a menu that is on the screen already."""
        names = {str(number): name for number, name in enumerate(options, 1)}
        names |= {normalize(name): name for name in options}
        return self.ask_until(
            key, lambda text: names.get(normalize(text)), otherwise="ask.not_listed", default=default
        )

    def menu(self, lines: list[str]) -> None:
        for number, line in enumerate(lines, 1):
            self.terminal.show(f"{number:>4}. {line}".rstrip())
