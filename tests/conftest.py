import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
import samples
from hypothesis import settings

from cnvtool.cli.app import run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of third-party scans, which cannot be distributed with the project."""
    folder = Path(os.environ.get("CNVTOOL_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the third-party scans are absent; point CNVTOOL_TEST_DATA at them")
    return folder


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CNVTOOL_HOME", str(tmp_path_factory.mktemp("home")))


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process."""

    def call(*arguments):
        code = run([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return call


@pytest.fixture
def classify(cli):
    return lambda *arguments: cli("classify-subtype", "--format", "jsonl", *arguments)


@pytest.fixture
def assess(cli):
    return lambda *arguments: cli("assess-activity", "--format", "jsonl", *arguments)


@pytest.fixture(scope="session")
def bscan():
    return samples.bscan("type1")


@pytest.fixture(scope="session")
def eye():
    return samples.eye()


@pytest.fixture
def scans(tmp_path):
    """A folder of six B-scans."""
    for index, kind in enumerate(["type1", "normal", "type2"] * 2):
        samples.save(tmp_path / "scans" / f"scan{index}.png", samples.bscan(kind, index))
    return tmp_path / "scans"


@pytest.fixture
def pair(tmp_path, eye):
    folder = tmp_path / "eye"
    return samples.save(folder / "a_outer.png", eye.outer), samples.save(folder / "a_cc.png", eye.choriocapillaris)
