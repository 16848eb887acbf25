"""A real NMEA feed over TCP on 127.0.0.1, and sentences for it to send."""

import socket
import threading
from contextlib import suppress
from functools import reduce
from operator import xor

import pyais

DEADLINE_S = 30


class TcpFeed:
    """Sends to every client. It can be stopped, and started again on the same port."""

    def __init__(self):
        self.port = 0
        self.connection_count = 0
        self._clients = []
        self._changed = threading.Condition()
        self._listener = self._accepting = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def url(self):
        return f"tcp://127.0.0.1:{self.port}"

    def start(self):
        self._listener = socket.create_server(("127.0.0.1", self.port))
        self._listener.settimeout(0.05)
        self.port = self._listener.getsockname()[1]
        self._accepting = threading.Thread(target=self._accept, args=[self._listener], daemon=True)
        self._accepting.start()

    def stop(self):
        listener, self._listener = self._listener, None
        if listener:
            self._accepting.join()
            listener.close()
        self.drop_clients()

    def drop_clients(self):
        with self._changed:
            while self._clients:
                self._clients.pop().close()

    def wait_for_client(self, connection_count=1):
        """Wait until one is connected, and at least so many connections have been made in all."""
        with self._changed:
            assert self._changed.wait_for(
                lambda: self._clients and self.connection_count >= connection_count, DEADLINE_S
            ), "No client connected."

    def send(self, data):
        """Send bytes as they are, or each of a list of lines. This first waits for a client."""
        self.wait_for_client()
        if not isinstance(data, bytes):
            data = "".join(f"{line.rstrip()}\r\n" for line in data).encode()
        with self._changed:
            for client in self._clients:
                with suppress(OSError):
                    client.sendall(data)

    def _accept(self, listener):
        while self._listener is listener:
            with suppress(TimeoutError):
                client, _ = listener.accept()
                client.settimeout(DEADLINE_S)
                with self._changed:
                    self._clients.append(client)
                    self.connection_count += 1
                    self._changed.notify_all()


def timed(sentence, time_s):
    """The sentence after a tag block with the time. With None, it is left as it is."""
    if time_s is None:
        return sentence
    tags = f"c:{int(time_s)}"
    return f"\\{tags}*{reduce(xor, tags.encode()):02X}\\{sentence}"


def position(mmsi, lat, lon, *, speed_kn=12, course_deg=90, time_s=None):
    fields = {"mmsi": mmsi, "lat": lat, "lon": lon, "speed": speed_kn, "course": course_deg}
    return timed(pyais.encode_dict({"type": 1, **fields}, sentence_type="VDM")[0], time_s)


def particulars(mmsi, name, *, type_code=80, draught_m=9.0, time_s=None):
    """The two sentences of a static message. The type is a tanker by default."""
    fields = {"mmsi": mmsi, "shipname": name, "ship_type": type_code, "draught": draught_m}
    fields |= {"type": 5, "to_bow": 150, "to_stern": 30}
    return [timed(each, time_s) for each in pyais.encode_dict(fields, sentence_type="VDM")]
