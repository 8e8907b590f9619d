"""Simulate a week in each language, and take a screenshot of its report. Needs chromium and pngquant."""

import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from benchmarks.screenshot.week import MONDAY, Week
from clawbond.clock import ManualClock
from clawbond.report.file import write
from clawbond.resources import Language
from clawbond.sandbox.server import Sandbox

_PICTURES: dict[Language, str] = {"en": "report.png", "zh": "report.zh.png"}
_WIDTH = 1200
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def photograph(chromium: str, page_file: Path, picture: Path) -> None:
    """Take a screenshot from the top of the page down to the second comment."""
    with sync_playwright() as playwright:
        # Coloured fringes on the letters would double the size of the file.
        browser = playwright.chromium.launch(executable_path=chromium, args=[*_QUIET, "--disable-lcd-text"])
        page = browser.new_page(viewport={"width": _WIDTH, "height": 800})
        page.goto(page_file.as_uri())
        page.select_option("[name=action]", "comment")
        bottom = (
            page.locator(".record:visible")
            .nth(1)
            .evaluate("row => row.getBoundingClientRect().bottom + scrollY")
        )
        page.screenshot(
            path=picture, full_page=True, clip={"x": 0, "y": 0, "width": _WIDTH, "height": bottom}
        )
        browser.close()


def main() -> None:
    chromium, pngquant = (
        shutil.which(name) or sys.exit(f"{name} is not on PATH. Install the package of that name.")
        for name in ("chromium", "pngquant")
    )
    for language, name in _PICTURES.items():
        clock, picture = ManualClock(MONDAY), Path(__file__).parents[2] / "docs" / name
        with Sandbox(clock) as box, TemporaryDirectory() as folder:
            week, page_file = Week(box, clock, Path(folder), language), Path(folder) / "report.html"
            with closing(week.runtime.http):
                week.live()
            write(week.trial.home, week.runtime, page_file, days=7, practice="scripted")
            photograph(chromium, page_file, picture)
        subprocess.run([pngquant, "--nofs", "--force", "--output", picture, picture], check=True)
        print(f"{picture}: {picture.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
