import os

import pytest

from tests.release.pinned import lay_out

collect_ignore_glob = [] if os.name == "posix" else ["*"]  # The pinned jobs are those of a Unix machine.


@pytest.fixture
def home(rig):
    return lay_out(rig)
