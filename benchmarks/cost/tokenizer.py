"""Count tokens with js-tiktoken, as for the prompt-driven baseline. It bundles its vocabularies."""

import json
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

_PACKAGE = "js-tiktoken@1.0.21"
_FOLDER = Path(__file__).parents[2] / ".tools" / "tokenizer"
_SCRIPT = """
const encoding = require("js-tiktoken").getEncoding(process.argv[1]);
const texts = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(texts.map((text) => encoding.encode(text).length)));
"""


def count(texts: Sequence[str], encoding: str) -> dict[str, int]:
    node, npm = shutil.which("node"), shutil.which("npm")
    if not (node and npm):
        raise SystemExit("The tokenizer needs Node.js and npm on the PATH. Install them, or use --only.")
    if not (_FOLDER / "node_modules" / "js-tiktoken").exists():
        _FOLDER.mkdir(parents=True, exist_ok=True)
        subprocess.run([npm, "install", "--silent", "--prefix", _FOLDER, _PACKAGE], check=True)
    distinct = list(set(texts))
    done = subprocess.run(
        [node, "-e", _SCRIPT, encoding],
        input=json.dumps(distinct).encode(),
        cwd=_FOLDER,
        stdout=subprocess.PIPE,
        check=True,
    )
    return dict(zip(distinct, json.loads(done.stdout), strict=True))
