"""Stand-ins for the schedulers' programs, in a folder that is the whole of PATH."""

import json
import shlex
import sys
from pathlib import Path

_SCRIPTS = {
    "crontab": """
        [ -e locked ] && { echo 'crontabs/owner: Permission denied' >&2; exit 1; }
        [ "$1" = - ] && exec cat >table
        [ -e table ] || { echo 'no crontab for owner' >&2; exit 1; }
        cat table""",
    "systemctl": """
        case $2 in
            show) [ -e timer ] && echo ActiveState=active || echo ActiveState=inactive ;;
            list-timers) echo '[{"next": 1773102600000000}]' ;;
            enable) touch timer ;;
            disable) rm -f timer ;;
        esac""",
    "launchctl": """
        case $1 in
            print) [ -e loaded ] ;;
            bootstrap) [ ! -e loaded ] && [ ! -e off ] && touch loaded ;;
            bootout) rm loaded ;;
            disable) touch off ;;
            enable) rm -f off ;;
        esac""",
    "schtasks": """
        [ -e locked ] && { echo 'ERROR: Access is denied.' >&2; exit 1; }
        case $1 in
            /Create) [ "$5" = /XML ] && cp "$6" "$4.task" ;;
            /Query) cat "$3.task" ;;
            /Change) [ "$4" != /DISABLE ] || echo '<Enabled>false</Enabled>' >>"$3.task" ;;
            /Delete) rm "$4.task" ;;
        esac""",
    "ps": "printf '    1 init\\n   77 %s\\n' \"$(cat daemon)\"",
    "loginctl": "echo Linger=no",
    "openclaw": shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("openclaw_stub.py"))])
    + ' "$@"',
}


class Stubs:
    def __init__(self, folder):
        self.folder, self.table = folder, folder / "table"
        folder.mkdir()

    def add(self, *names):
        for name in names:
            start = f"#!/bin/sh\nPATH=/usr/bin:/bin\ncd {shlex.quote(str(self.folder))}\n"
            (self.folder / name).write_text(f"{start}{_SCRIPTS[name]}\n")
            (self.folder / name).chmod(0o755)

    @property
    def gateway(self):
        return json.loads((self.folder / "gateway.json").read_text())

    def set_gateway(self, **changes):
        known = self.gateway if (self.folder / "gateway.json").exists() else {"jobs": []}
        (self.folder / "gateway.json").write_text(json.dumps(known | changes))
