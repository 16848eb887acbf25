"""Turn the bytes of a feed into the lines of a log: whole, intact, timed and not repeated."""

import re
from collections import OrderedDict
from collections.abc import Iterable
from functools import reduce
from operator import xor

from hullsong.ais.messages import decode
from hullsong.ais.nmea import OTHER_SENTENCE, SENTENCE, is_intact
from hullsong.ais.reading import Notes
from hullsong.ais.stamps import gatehouse_time_s, line_time
from hullsong.ais.tracks import MOORED_KN
from hullsong.errors import HullsongError
from hullsong.live.trouble import Trouble

_LONGEST_LINE_BYTES = 1024
_MOST_SENDERS = 100
# A busy receiver gives this many sentences in about half an hour.
_REMEMBERED_SENTENCES = 30_000
_TAG_BLOCK = re.compile(r"\\([ -)+-\[\]-~]+)\*[0-9A-Fa-f]{2}\\$")
_NOT_TEXT = re.compile(r"[^\t -~]")
_BASE_STATION_REPORT = "4"


class Sentences:
    def __init__(self, trouble: Trouble) -> None:
        self._trouble = trouble
        self._half_lines: dict[object, bytes] = {}
        self._seen: OrderedDict[int, None] = OrderedDict()
        self._announced_s: float | None = None

    def remember(self, lines: Iterable[str]) -> None:
        """Take note of saved lines, which a feed may send again to each new connection."""
        for line in lines:
            if sentence := SENTENCE.search(line):
                self._is_repeat(line)
                self._is_repeat(sentence["payload"])

    def take(self, data: bytes, sender: object, now_s: float) -> list[str]:
        """Return the lines that the data completes. `sender` is None unless it is a datagram."""
        *lines, rest = re.split(rb"[\r\n]", self._half_lines.pop(sender, b"") + data)
        if sender is not None and SENTENCE.search(rest.decode("latin-1")):
            lines.append(rest)  # Many receivers send a sentence a datagram, with no line end.
        elif rest:
            self._half_lines[sender] = rest[-_LONGEST_LINE_BYTES:]
            if len(rest) > _LONGEST_LINE_BYTES:
                self._note_rubbish()
            if len(self._half_lines) > _MOST_SENDERS:
                del self._half_lines[next(iter(self._half_lines))]
        texts = (line[-_LONGEST_LINE_BYTES:].decode("latin-1") for line in lines if line.strip())
        return [line for text in texts if (line := self._as_logged(text, now_s))]

    def drop_half_lines(self) -> None:
        self._half_lines.clear()
        self._announced_s = None

    def _as_logged(self, line: str, now_s: float) -> str | None:
        announced_s, self._announced_s = self._announced_s, gatehouse_time_s(line)
        if not (sentence := SENTENCE.search(line)) or not is_intact(sentence):
            if sentence or not OTHER_SENTENCE.search(line):
                self._note_rubbish()
            return None
        before = _NOT_TEXT.split(line[: sentence.start()])[-1]
        after = _NOT_TEXT.split(line[sentence.end() :])[0]
        # The later parts of different messages are often the same.
        is_whole = sentence["count"] == "1"
        if self._has_time(before, after + (sentence["extra"] or "")):
            line = before + sentence[0] + after
            is_repeat = is_whole and self._is_repeat(line)
        elif announced_s:
            line = _tagged(before, sentence[0], f"{announced_s * 1000:.0f}")
            is_repeat = is_whole and self._is_repeat(line)
        else:
            # A message takes the first time among its parts, so an arrival's must come last.
            is_last = sentence["part"] == sentence["count"]
            line = _tagged(before, sentence[0], f"{int(now_s)}" if is_last else None)
            is_repeat = is_whole and self._is_repeat(sentence["payload"]) and _is_dated(sentence)
        if is_repeat:
            self._trouble.note_once("repeat", "The feed repeats old sentences, which are skipped.")
        return None if is_repeat else line

    def _has_time(self, before: str, after: str) -> bool:
        try:
            return line_time(before, after) is not None
        except HullsongError:
            self._trouble.note_once(
                "zone",
                "The feed's times are not in UTC, so its sentences are timed as they arrive.",
            )
            return False

    def _is_repeat(self, text: str) -> bool:
        """Also remembers the text."""
        was_seen = (key := hash(text)) in self._seen
        self._seen[key] = None
        self._seen.move_to_end(key)
        if len(self._seen) > _REMEMBERED_SENTENCES:
            self._seen.popitem(last=False)
        return was_seen

    def _note_rubbish(self) -> None:
        self._trouble.note_once("rubbish", "The feed sends garbled lines, which are skipped.")


def _is_dated(sentence: re.Match[str]) -> bool:
    """Tell whether it can be true only once. A moored vessel may well say the same again."""
    if sentence["payload"].startswith(_BASE_STATION_REPORT):
        return True
    report = decode(sentence["payload"], int(sentence["fill"]), Notes())
    return report is not None and report.speed_kn > MOORED_KN


def _tagged(before: str, sentence: str, epoch: str | None) -> str:
    """Put the time in the sentence's tag block, whose other fields are kept."""
    fields = block[1].split(",") if (block := _TAG_BLOCK.search(before)) else []
    fields = [field for field in fields if not field.startswith("c:")]
    if not (tags := ",".join([*fields, f"c:{epoch}"] if epoch else fields)):
        return sentence
    return f"\\{tags}*{reduce(xor, tags.encode()):02X}\\{sentence}"
