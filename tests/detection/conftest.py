import pytest

from hullsong import Archive
from tests.building import fill
from tests.detection.making import FIRST_CALL, make_archive


@pytest.fixture
def calls(tmp_path):
    fill(tmp_path, lambda: make_archive(tmp_path), key=make_archive)
    with Archive(tmp_path / "archive") as archive:
        yield archive


@pytest.fixture
def taught(calls):
    calls.teach("upcall", examples=FIRST_CALL)
    return calls
