import json
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.fixture
def command_line():
    """The JSON answers of the program that `cargo test` has built, on one thread."""

    def run(*arguments):
        call = [ROOT / "target/debug/icpsolve", *arguments, "--json", "--threads", "1"]
        return [json.loads(line) for line in subprocess.check_output(call).splitlines()]

    return run
