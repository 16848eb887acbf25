from datetime import UTC, datetime

import pytest

from hullsong import Archive, HullsongError
from hullsong.datasets.readers.manifest import read_manifest
from hullsong.datasets.simulator.folder import write_harbour
from hullsong.progress import quietly


@pytest.fixture
def read(tmp_path):
    def read_lines(*lines):
        (tmp_path / "m.csv").write_text("\n".join(lines), encoding="utf-8")
        return read_manifest(tmp_path / "m.csv")

    return read_lines


@pytest.mark.parametrize("label", ["tanker;", "; tanker", "tanker; ;", "tanker;NA"])
def test_an_empty_label_is_no_class(read, label):
    listing = read("path,label", f"a.wav,{label}", "b.wav,;", "c.wav,#N/A")
    assert [entry.subject.label for entry in listing.entries] == ["tanker"]
    assert "2 of 3" in listing.doubts[0]


@pytest.mark.parametrize("blank", ["NA", "0", "0.0", "000000000", "Unknown", "-", "?", "-1"])
@pytest.mark.parametrize("column", ["mmsi", "vessel"])
def test_a_placeholder_is_no_vessel(read, column, blank):
    entries = read(f"path,label,{column}", f"a.wav,tug,{blank}", "b.wav,tug,257000001").entries
    assert [entry.subject.vessel for entry in entries] == [None, "257000001"]


def test_a_placeholder_is_no_site_recording_time_or_split(read):
    assert read("path,label,site,recording,start,split", "a.wav,tug,NA,unknown,-,n/a") == read(
        "path,label", "a.wav,tug"
    )


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("date,time", "2024-03-13,14:30:00"),
        ("Start time,Start date", "2:30 PM,3/13/2024"),
        ("date,time", "20240313,143000"),
        ("date,time", "2024-03-13 00:00:00,14:30"),
        ("date,start", "2024-03-13,2024-03-13T14:30Z"),
        ("date", "2024-03-13 06:30 UTC-8"),
    ],
)
def test_a_start_may_be_in_one_column_or_two(read, header, cells):
    (entry,) = read(f"path,label,{header}", f"a.wav,tug,{cells}").entries
    assert entry.start == datetime(2024, 3, 13, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Training TEST Testing test_set", "train test test test"),
        ("train dev eval", "train validation test"),
        ("train eval test", "train validation test"),
    ],
)
def test_splits_are_known_by_their_usual_names(read, written, expected):
    listing = read("path,label,split", *(f"a.wav,tug,{split}" for split in written.split()))
    assert [entry.given_split for entry in listing.entries] == expected.split()


def test_rows_may_be_short_or_all_end_in_a_delimiter(read):
    clean = read("path,label,vessel", "a.wav,tug,", "b.wav,rain,")
    assert read("path,label,vessel", "a.wav,tug", "b.wav,rain") == clean
    assert read("path,label,vessel", "a.wav,tug,,", "b.wav,rain,,") == clean


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["path,label", "a.wav,tug,rain", "b.wav,tug"], "a.wav,tug,rain' has more cells"),
        (["path,label", "a.wav,tug,rain"], "more cells"),
        (["path,label,site", "a.wav,tug,", "b.wav,tug,rain,"], "b.wav.* more cells"),
        (["path,label", 'a.wav,"tug', "b.wav,tug"], "quotation mark"),
        (["path,label,split", "a.wav,tug,fold3"], "'fold3' in its split column"),
        (["path,label,date,time", "a.wav,tug,,14:30"], "'14:30' .* not a date and time"),
        (["path,label,start", "a.wav,tug,0001-01-01"], "not a date and time"),
        (["path,label,start", "a.wav,tug,24-03-01"], "two ways"),
    ],
)
def test_a_row_that_could_be_misread_is_refused(read, lines, cause):
    with pytest.raises(HullsongError, match=cause):
        read(*lines)


def test_a_manifest_may_have_no_rows(read):
    assert read("path,label").entries == []


@pytest.mark.parametrize("name", ["taken", "taken/below", "x" * 300], ids=["file", "below", "long"])
def test_simulating_where_nothing_can_be_written_says_so(tmp_path, name):
    (tmp_path / "taken").touch()
    with pytest.raises(HullsongError, match=r"Cannot write to .* choose another folder"):
        write_harbour(tmp_path / name, 0.001, 0, 2000, 1, quietly)


def test_a_path_that_is_too_long_is_named(tmp_path):
    with pytest.raises(HullsongError, match="check the path"):
        Archive(tmp_path / "archive").index(tmp_path / ("x" * 300))
