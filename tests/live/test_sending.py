import base64
import email.policy
import logging
import socketserver
import sys
import threading
import time
from contextlib import contextmanager, suppress
from itertools import pairwise

import pytest
from sqlalchemy import event

from hullsong import HullsongError
from hullsong.live.sending import Timing, check_destination
from hullsong.live.sending.failure import refusal
from hullsong.live.sending.queue import Queue
from tests.live.receiver import Receiver, wait_until
from tests.live.sending import add_site, deliveries, full_disk, sending, store_events


@pytest.fixture
def store(archive):
    add_site(archive._store)
    return archive._store


@pytest.fixture
def receiver():
    with Receiver() as started:
        yield started


def ids(messages):
    return [message["event_id"] for message in messages]


def test_a_restart_sends_only_what_was_not_delivered(store, receiver):
    store_events(store, "ab", receiver.url)
    with sending(store):
        receiver.wait_for(2)
    store_events(store, "c", receiver.url)
    with sending(store) as sender:
        receiver.wait_for(3)
        store_events(store, "d", receiver.url)
        sender.wake()
        receiver.wait_for(4)
    assert ids(receiver.messages) == [*"abcd"]
    assert all(row.delivered_s and row.attempts == 1 for row in deliveries(store))


def test_a_message_that_is_always_rejected_does_not_block_later_ones(store, receiver):
    receiver.status = lambda post: 500 if post.json["event_id"] in "ab" else 200
    store_events(store, "abcde", receiver.url)
    with sending(store):
        assert ids(receiver.wait_for(3)) == [*"cde"]
        receiver.status = 200
        wait_until(lambda: all(row.delivered_s for row in deliveries(store)))
    assert sorted(ids(receiver.messages)) == [*"abcde"]


def all_delivered(store):
    return wait_until(lambda: all(row.delivered_s for row in deliveries(store)))


@contextmanager
def tcp_server(talk):
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(ConnectionError):
                talk(self.rfile, self.wfile)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def test_a_post_has_the_message_its_id_and_the_password_which_no_log_has(store, receiver, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.status, log = 500, []
    store_events(store, ["a"], receiver.url.replace("//", "//me:SEC%2FR@ET@") + "/SECRET?k=SECRET")
    with sending(store, log.append):
        wait_until(lambda: deliveries(store)[0].attempts >= 3)
        assert deliveries(store)[0].error == "The receiver answered 500."
        receiver.status = 204
        all_delivered(store)
    post = receiver.posts[-1]
    assert (post.path, post.json["text"]) == ("/hook/SECRET?k=SECRET", "Orcas <b>near</b> Ærø")
    assert post.headers["Authorization"] == "Basic " + base64.b64encode(b"me:SEC/R@ET").decode()
    assert (post.headers["Idempotency-Key"], deliveries(store)[0].error) == ("a", None)
    assert len(log) == 2
    assert "SEC" not in caplog.text + str(log)


def test_a_redirect_is_neither_followed_nor_counted(store, receiver):
    receiver.status = 307
    store_events(store, "a", receiver.url)
    with sending(store):
        assert "redirects are not followed" in wait_until(lambda: deliveries(store)[0].error)
    assert {post.path for post in receiver.posts} == {"/hook"}


def test_a_dead_receiver_is_probed_with_one_alert_and_then_gets_all_in_order(store, receiver):
    receiver.stop()
    store_events(store, event_ids := [f"e{number}" for number in range(20)], receiver.url)
    with sending(store):
        wait_until(lambda: deliveries(store)[0].attempts >= 5)
        assert "Cannot connect" in deliveries(store)[0].error
        receiver.start()
        all_delivered(store)
    assert ids(receiver.messages) == event_ids
    assert {row.attempts for row in deliveries(store)[1:]} == {1}


def play(queue, status_of, until_s):
    """Returns each attempt's time and alert, with no real waiting."""
    now_s, tried = 0, []
    while (turn := queue.next()) and (now_s := max(now_s, turn[0])) < until_s:
        tried.append((now_s, id_ := turn[1]))
        if (status := status_of(now_s, id_)) == 200:
            queue.note_delivery(id_)
        else:
            queue.note_failure(id_, refusal(status), now_s)
    return tried


@pytest.mark.parametrize(("status", "posts_a_pause"), [(503, 1), (500, 2)])
def test_pauses_double_up_to_the_cap_and_a_day_of_errors_keeps_the_order(status, posts_a_pause):
    (queue := Queue(Timing())).add(dict.fromkeys(range(50), 0))
    tried = play(queue, lambda now_s, _: status if now_s < 86_400 else 200, 1e6)
    times_s = sorted({time_s for time_s, _ in tried})
    assert [b - a for a, b in pairwise(times_s)][:9] == [1, 2, 4, 8, 16, 32, 64, 120, 120]
    assert len(tried) - 50 <= posts_a_pause * len(times_s)
    assert [id_ for time_s, id_ in tried if time_s >= 86_400] == list(range(50))


@pytest.mark.parametrize("rejected", [1, 2, 30])
def test_a_new_alert_waits_at_most_a_pause_behind_those_that_are_always_rejected(rejected):
    (queue := Queue(Timing())).add(dict.fromkeys(range(rejected), 0))
    now_s = play(queue, lambda *_: 400, 10_000)[-1][0]
    queue.add({99: 0})
    tried = play(queue, lambda _, id_: 200 if id_ == 99 else 400, 20_000)
    assert next(time_s for time_s, id_ in tried if id_ == 99) <= now_s + 120 * (rejected > 1)
    assert list(queue.attempts) == list(range(rejected))


def test_a_destination_that_hangs_delays_no_other(store, receiver):
    with Receiver() as hanging:
        hanging.hangs = True
        store_events(store, "abc", hanging.url, receiver.url)
        with sending(store, deadline_s=600):
            wait_until(lambda: hanging.posts)
            receiver.wait_for(3)
            assert len(hanging.posts) == 1
            hanging.hangs = False
            assert ids(hanging.wait_for(3)) == [*"abc"]


def test_an_answer_that_trickles_is_given_up_at_the_deadline(store):
    def trickle(_, out):
        out.write(b"HTTP/1.1 200 OK\r\nX: ")
        while True:
            out.write(b"x")
            time.sleep(0.02)

    with tcp_server(trickle) as port:
        store_events(store, "a", f"http://127.0.0.1:{port}")
        with sending(store, deadline_s=0.3):
            assert "within 0.3 s" in wait_until(lambda: deliveries(store)[0].error)


def test_on_a_full_disk_each_alert_is_sent_once_and_is_recorded_later(store, receiver):
    store_events(store, "abc", receiver.url)
    log, disk = [], full_disk()
    refused = disk.__enter__()
    with sending(store, log.append) as sender:
        try:
            wait_until(lambda: sender.wake() or len(refused) > 10)
        finally:
            disk.__exit__(None, None, None)
        all_delivered(store)
    assert ids(receiver.messages) == [*"abc"]
    assert ["disk is full" in line for line in log] == [True, False]


def test_an_idle_sender_leaves_the_database_alone(store, receiver):
    store_events(store, "a", receiver.url)
    with sending(store):
        all_delivered(store)
        used = []
        event.listen(store.backend.reader, "before_cursor_execute", lambda *a: used.append(a))
        time.sleep(0.2)
        assert used == []


def test_apprise_sends_plain_text_and_its_errors_hold_no_secret(store, receiver, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.status, log = 401, []
    check_destination(url := f"json://me:SECRET@127.0.0.1:{receiver.port}/SECRET")
    store_events(store, "a", url)
    with sending(store, log.append):
        assert wait_until(lambda: deliveries(store)[0].error) == "The receiver answered 401."
        receiver.status = 200
        (message,) = receiver.wait_for()
    assert message["title"] == "orca at Haro"
    assert message["message"] == "Orcas <b>near</b> Ærø\nhttp://127.0.0.1:7860/?tab=live\nEvent a"
    assert "SECRET" not in caplog.text + str(log)


def test_apprise_sends_mail(store):
    mails = []

    def smtp(lines, out):
        out.write(b"220 ready\r\n")
        for line in lines:
            if line.upper().startswith(b"DATA"):
                out.write(b"354 go on\r\n")
                content = b"".join(iter(lines.readline, b".\r\n"))
                mails.append(email.message_from_bytes(content, policy=email.policy.default))
            out.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")

    with tcp_server(smtp) as port:
        store_events(store, "a", f"mailto://127.0.0.1:{port}?from=a@example.org&to=b@example.org")
        with sending(store):
            all_delivered(store)
    (mail,) = mails
    assert (mail["Subject"], mail.get_content_type()) == ("orca at Haro", "text/plain")
    assert "Orcas <b>near</b> Ærø" in mail.get_content()


@pytest.mark.parametrize(
    "url",
    [
        *("", "example.org/SECRET", "http://", "http://me:SECRET/x@example.org", "nosuch://SECRET"),
        *("http://example.org:99999/SECRET", "http://me:1#SECRET@example.org", "http://a b/SECRET"),
        *("http://me:1/SECRET@example.org", "http://example.org/SECRET\x00", "slack://SECRET"),
    ],
)
def test_an_address_that_cannot_work_is_refused_without_being_quoted(url, caplog):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(HullsongError) as refused:
        check_destination(url)
    assert "SECRET" not in str(refused.value) + caplog.text
    assert refused.value.__cause__ is None


def test_without_apprise_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    check_destination("https://example.org/hook")
    with pytest.raises(HullsongError, match=r"hullsong\[apprise\]"):
        check_destination("mailto://me:SECRET@example.org")
