"""Raw NMEA logs: find each sentence and its time, and join the parts of each message."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from math import nan

import pandas as pd
from pyais.util import compute_checksum

from hullsong.ais.dates import DATE_ORDER_REMEDY, infer_date_order, parse_times
from hullsong.ais.messages import Report, decode
from hullsong.ais.reading import GARBLED, DateOrder, Notes
from hullsong.ais.stamps import GpsClock, gatehouse_time_s, line_time

# Some receivers add fields of their own before the checksum.
SENTENCE = re.compile(
    r"[!$][A-Z-]{2}VD[MO],(?P<count>\d),(?P<part>\d),(?P<sequence>\d{0,9}),(?P<channel>\w?),"
    r"(?P<payload>[0-W`-w]*),(?P<fill>[0-5])(?P<extra>,[\w,.:+ -]{0,80})?"
    r"\*(?P<checksum>[0-9A-Fa-f]{2})",
    re.ASCII,
)
SIMULATED_SOURCE = "SIMULATED"
_TAG_GROUP = re.compile(r"[\\,]g:\d+-\d+-(\d{1,20})")
OTHER_SENTENCE = re.compile(r"[$!][A-Z]{2}(?!VD)[A-Z]{2,4},")
_INCOMPLETE = "incomplete message"
_BATCH_MESSAGES = 50_000
# The parts of a message follow within a few lines, even in a feed from many stations.
_MOST_UNFINISHED = 1000


@dataclass
class _Message:
    payload: str
    time: float | str | None
    parts: int = 1
    fill: str = "0"


@dataclass
class Receiver:
    """What the lines so far mean for the next one. A log that is read in portions keeps it."""

    clock: GpsClock
    unfinished: dict[tuple[str, ...], _Message] = field(default_factory=dict)
    announced_s: float | None = None
    date_orders: list[DateOrder] | None = None
    # When the line that is being read arrived, if that is known.
    arrived_s: float | None = None


def read_nmea(
    lines: Iterable[str],
    notes: Notes,
    date_order: DateOrder | None = None,
    receiver: Receiver | None = None,
) -> Iterator[pd.DataFrame]:
    """With a `receiver`, the lines go on from those that it has seen, and more may follow."""
    own = Receiver(GpsClock(notes))
    rows, written_dates = _rows(lines, receiver or own, notes), list[pd.Series]()

    def order() -> DateOrder:
        left = (receiver or own).date_orders
        return date_order or infer_date_order(written_dates, DATE_ORDER_REMEDY, left)

    while batch := list(islice(rows, _BATCH_MESSAGES)):
        reports = pd.DataFrame(batch, columns=["time_s", "written", *Report._fields])
        if len(written := reports.pop("written").dropna().astype("str")):
            written_dates.append(written.iloc[[0, -1]])
            reports.loc[written.index, "time_s"] = parse_times(written, cache(order))
        yield reports
    notes.skipped[_INCOMPLETE] += len(own.unfinished)


def _rows(lines: Iterable[str], receiver: Receiver, notes: Notes) -> Iterator[tuple[object, ...]]:
    """Yield each report after its time, which is either in seconds or still as it was written."""
    for message in _messages(lines, receiver, notes):
        if report := decode(message.payload, int(message.fill), notes):
            time = message.time or receiver.clock.time_s(report.mmsi, report.lat, report.lon)
            time = time or receiver.arrived_s or nan
            yield (nan, time, *report) if isinstance(time, str) else (time, None, *report)


def _messages(lines: Iterable[str], receiver: Receiver, notes: Notes) -> Iterator[_Message]:
    """Yield whole messages. Their parts may be interleaved, and any part may carry the time."""
    clock, unfinished = receiver.clock, receiver.unfinished
    for line in lines:
        sentence = SENTENCE.search(line)
        if not sentence and "$PGHP,1," in line:
            receiver.announced_s = gatehouse_time_s(line)
            continue
        if not line.strip() or (not sentence and clock.read(line)):
            continue
        time_s, receiver.announced_s = receiver.announced_s, None
        if not sentence or not is_intact(sentence):
            is_other = not sentence and OTHER_SENTENCE.search(line)
            notes.skipped["not an AIS sentence" if is_other else GARBLED] += 1
            continue
        before, after = line[: sentence.start()], line[sentence.end() :] + (sentence["extra"] or "")
        notes.simulated |= f"s:{SIMULATED_SOURCE}" in before
        message = _Message(sentence["payload"], line_time(before, after) or time_s)
        if sentence["count"] != "1":
            group = _TAG_GROUP.search(before)
            key = (group[1],) if group else sentence.group("count", "sequence", "channel")
            earlier = unfinished.pop(key, None)
            if sentence["part"] == "1":
                notes.skipped[_INCOMPLETE] += earlier is not None
            elif earlier and earlier.parts + 1 == int(sentence["part"]):
                payload = earlier.payload + message.payload
                message = _Message(payload, earlier.time or message.time, earlier.parts + 1)
            else:
                notes.skipped[_INCOMPLETE] += 1
                continue
            if sentence["part"] != sentence["count"]:
                unfinished[key] = message
                if len(unfinished) > _MOST_UNFINISHED:
                    del unfinished[next(iter(unfinished))]
                    notes.skipped[_INCOMPLETE] += 1
                continue
        message.fill = sentence["fill"]
        yield message


def is_intact(sentence: re.Match[str]) -> bool:
    is_numbered = "1" <= sentence["part"] <= sentence["count"]
    return is_numbered and compute_checksum(sentence[0]) == int(sentence["checksum"], 16)
