import pytest

from tests.live.receiver import Receiver, wait_until
from tests.live.sending import add_site, deliveries, sending, store_events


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
