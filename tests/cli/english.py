"""Finding the English that the source can show to a person."""

import ast
import re
from pathlib import Path

from clawbond import resources

NOT_SHOWN = Path(__file__).with_name("not_shown.txt")
"""What looks like a phrase, but is a command, a pattern, or written for a model."""
SOURCE = Path(__file__).parents[2] / "clawbond"
# The sandbox plays other programs, and the rest writes for a model or parses text.
_NOT_FOR_PEOPLE = (
    "sandbox/",
    "judge/prompts.py",
    "judge/shape.py",
    "home/journal/schema.py",
    "translation.py",
)
_CODE = re.compile(
    r"\b(?:SELECT|INSERT|UPDATE|DELETE|CREATE|PRAGMA|WHERE|ORDER BY|AND|BEGIN|FROM|JOIN|NOT)\b"
    r"|\(\?|\\[bswd]|^\S*\w\|\w+\|"
)
_COMMAND = re.compile(r"(?:Run: |Example: )?(?:clawbond|openclaw) [a-z]+(?: [^.]*)?$|Run: (?:chmod|loginctl)")
_PROSE = re.compile(
    r"[A-Za-z]{2}[,:.]? (?:\{\} )?[a-z]{2}|[a-z] [a-z]{2}|\{\} [a-z]{3}"
    r"|^[A-Z][a-z]{2,}:? \{\}|^[A-Z][a-z]+\.$"
)
_TAKES_LABELS = ("table", "facts", "count", "remark", "_section")


def phrases():
    """Return each English phrase with `{}` for its values, and the file that it is first found in."""
    found = {}
    for path in sorted(SOURCE.rglob("*.py")):
        name = path.relative_to(SOURCE).as_posix()
        if not name.startswith(_NOT_FOR_PEOPLE):
            tree, is_command = ast.parse(path.read_text(encoding="utf-8")), name.startswith("cli/")
            for text in [*(_help(tree) if is_command else []), *_texts(tree, is_command=is_command)]:
                found.setdefault(text, name)
    for meaning in resources.table("persona/settings.toml").values():
        found.setdefault(meaning, "persona/settings.toml")
    return found


def _help(tree):
    """A command's docstring is its help."""
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and (
            node.decorator_list or re.search("Annotated|as_json|AgentKey|Workspace", ast.dump(node.args))
        ):
            paragraphs = (ast.get_docstring(node) or "").split("\n\n")
            yield from (" ".join(it.split()) for it in paragraphs if it and not it.startswith("Example"))


def _not_text(node):
    """Return the strings under this node that are docstrings, annotations, patterns or parts of another."""
    match node:
        case ast.Expr(value=ast.Constant() as it):
            return [it]
        case ast.arg(annotation=it) | ast.AnnAssign(annotation=it) | ast.FunctionDef(returns=it):
            return [it]
        case ast.JoinedStr(values=parts):
            return parts
        case ast.Assert():
            return ast.walk(node)
        case ast.Call(
            func=ast.Attribute(value=ast.Name(id="re")) | ast.Attribute(attr="startswith" | "removeprefix")
        ):
            return ast.walk(node.args[0])
    return []


def _labels(node):
    match node:
        case ast.Call(
            func=ast.Attribute(value=ast.Name(id="result" | "output"), attr=name), args=[first, *_]
        ):
            return [first, *getattr(first, "elts", [])] if name in _TAKES_LABELS else []
    return []


def _texts(tree, *, is_command):
    nodes = list(ast.walk(tree))
    skipped = {it for node in nodes for it in _not_text(node)}
    labels = {it for node in nodes for it in _labels(node)}
    for node in nodes:
        if node in skipped or not isinstance(node, ast.Constant | ast.JoinedStr):
            continue
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        values = [part.value if isinstance(part, ast.Constant) else "{}" for part in parts]
        text = "".join(value for value in values if isinstance(value, str))
        for line in map(str.strip, re.sub(r"\{(?!braces)\w+\}", "{}", text).split("\n")):
            is_label = (node in labels and re.search("[a-z]{3}", line)) or (
                is_command and re.match(r"[A-Z][a-z]+(?::| |$)", line)
            )
            if (is_label or _PROSE.search(line)) and not (_CODE.search(line) or _COMMAND.match(line)):
                yield line
