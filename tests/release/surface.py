"""Describes what a clawbond offers: its commands, their output and its settings.

The same functions describe the release, for the fixtures, and today's clawbond, for the tests.
"""

import inspect
import json
import shlex
from collections import defaultdict
from enum import EnumType
from typing import get_args, get_type_hints

from tests.cli.reference import command_line, flags, shown_commands
from tests.openclaw.stores import CurrentStore
from tests.release.terminal import Terminal

# Run in this order on the pinned home. Those that only look come first.
CALLS = """
--version
agents --json
status --json
config --json
config get autonomy --json
config explain autonomy
weights --json
goal list --json
people --json
review --json
review list --json
log --day yesterday --json
log --texts --json
why {comment} --json
why {thread} --texts --json
summary --json
report --json
schedule status --json
doctor --offline --json
checks list --json
checks next --json
memory status --json
memory config --json
memory config local_only --json
memory schedule status --json
memory search Bluebird SQLite --json
memory search --batch - --json
memory related {entry} --json
memory show yesterday
memory export
memory sync --dry-run --json
heartbeat --once --dry-run --json
inbox --json
inbox 青壳 --json
heartbeat --once --json
heartbeat --once --all --json
doctor --json
doctor --replies --json
model check --json
feed --json
search memory --json
post 周六扫街 七点在桥头集合 --tag 摄影 --json
post 下周的计划 还没想好 --draft --json
comment {read} 这条新闻有后续吗 --json
like {read} --json
favorite {read} --json
learn {like} --json
dm 青壳 周末有空吗 --json
connect 青壳 两位主人都在整理笔记，见一面吧 --json
summary --send --json
review edit {draft} "Which roll?"
weights set 多看热点 --json
goal done 1
config set language en
config reset language
unmute 空投
unblock {blocked}
checks done git-status --json
memory sync --json
memory add 胶卷放在冰箱里
memory undo
config set heartbeat_interval_minutes 20
schedule status --agent 小壳-100001 --json
schedule pause
schedule resume
schedule skill --remove
schedule remove
memory schedule remove
status --clear --json
status --agent nobody
status --no-such-flag
heartbeat --once --agent nobody
heartbeat --once --scheduled --agent nobody
heartbeat --once --all --agent nobody
review approve 9999
config set autonomy sometimes
schedule install
""".strip().splitlines()
_TYPES = {dict: "object", list: "list", str: "string", int: "number", float: "number", bool: "boolean"}


def commands():
    """For each command, its parameters by flag, or by position for an argument."""
    root, found = command_line(), {}
    for name, command in [("clawbond", root), *shown_commands(root)]:
        # Typer's own types differ between its versions, so choices and bounds come from the signature.
        function = command.callback and inspect.unwrap(command.callback)
        hints = get_type_hints(function, include_extras=True) if function else {}
        arguments = [each for each in command.params if not flags(each)]
        keyed = {f"argument {place}": each for place, each in enumerate(arguments, 1)}
        keyed |= {flag: each for each in command.params for flag in flags(each)}
        found[name] = {key: _describe(key, each, hints.get(each.name)) for key, each in keyed.items()}
    return found


def _describe(key, parameter, hint):
    """Only what applies to it."""
    parts = _parts(hint)
    enums = [part for part in parts if isinstance(part, EnumType)]
    described = {
        "switch": getattr(parameter, "is_flag", False)
        and ("off" if key in parameter.secondary_opts else "on"),
        "required": parameter.required,
        "many": parameter.multiple or parameter.nargs == -1,
        "default": getattr(parameter.default, "value", parameter.default),
        "variable": parameter.envvar,
        "choices": [each.value for enum in enums for each in enum]
        + [part for part in parts if type(part) is str],
    }
    bounds = {
        end: getattr(part, end)
        for part in parts
        for end in ("min", "max")
        if getattr(part, end, None) is not None
    }
    return {name: value for name, value in described.items() if value} | bounds


def _parts(hint):
    return [hint, *(part for inner in get_args(hint) for part in _parts(inner))]


def outputs(home):
    """For each of `CALLS`, its exit status and the types in its JSON."""
    story, found = home.story, {}
    [hit, *_] = home.run.json("memory", "search", "留新的 整理笔记 青壳")
    values = (
        story | story["posts"] | {"draft": story["draft"]["number"], "entry": f"{hit['path']}:{hit['line']}"}
    )
    home.rig.answers["check"] = lambda _: {"ready": True}
    for call in CALLS:
        if stage := _STAGED_BEFORE.get(call):
            stage(home)
        done = home.run.attempt(*shlex.split(call.format(**values)), stdin="Bluebird\n" * ("--batch" in call))
        types = defaultdict(set)
        if "--json" in call or call == "memory export":
            assert done.out, (call, done.err)
            for line in done.out.splitlines():
                _add_types(json.loads(line), "$", types)
        found[call] = {"exit status": done.status} | {path: sorted(types[path]) for path in sorted(types)}
    return found


def _new_conversation(home):
    chat = CurrentStore(home.rig.root.parent / ".openclaw").chat("second-chat")
    chat.say("user", "We decided to keep scans as TIFF.", home.rig.clock.now())


def _abandoned_post(home):
    home.rig.faults.add("drop", host="social", method="POST", path="posts$")
    home.run.attempt("post", "没发出去的帖子", "网络断了")
    home.rig.clock.advance(hours=25)
    home.run.beat()


# So that the lists in these outputs have something in them.
_STAGED_BEFORE = {"memory sync --dry-run --json": _new_conversation, "status --clear --json": _abandoned_post}


def _add_types(value, path, types):
    types[path].add(_TYPES.get(type(value), "null"))
    if isinstance(value, dict):
        for key, each in value.items():
            _add_types(each, f"{path}.{key}", types)
    elif isinstance(value, list):
        for each in value:
            _add_types(each, f"{path}[]", types)


def defaults(rig):
    """The settings of an agent, and of a workspace, that has set none."""
    run = Terminal(rig)
    memory = {key: each["value"] for key, each in run.json("memory", "config").items()}
    return {"agent": run.json("config"), "memory": memory}
