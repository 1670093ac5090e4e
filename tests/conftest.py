import os
from pathlib import Path

import pytest
from hypothesis import settings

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
