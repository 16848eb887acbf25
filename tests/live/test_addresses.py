import pytest

from hullsong import HullsongError
from hullsong.live.addresses import shown_destination, shown_feed
from hullsong.live.sending import check_destination

PASSWORDS = "QZ Q@Z Q/Z Q?Z Q#Z Q:Z Q%40Z Q@Z/Q Q@Z?Q=Z 77/QZ 77?QZ 77#QZ Q@Z.Z/Q Q://Z".split()


@pytest.mark.parametrize("password", [*PASSWORDS, "Q Z", "Q\nZ", "Qß[Z"])
def test_no_part_of_a_password_is_shown(password):
    url = f" HTTP://user:{password}@example.org:8000/live.mp3?key=QZ"
    assert shown_feed(url) == "http://example.org:8000/live.mp3"
    assert shown_destination(url) in ("http://example.org:8000/…", "http://…")
    try:
        check_destination(url)
    except HullsongError as error:
        assert "QZ" not in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    ("address", "feed", "destination"),
    [
        ("https://a.org/b/c@QZ/d", "https://a.org/b/c@QZ/d", "https://a.org/…"),
        ("https://a.org?key=Q@Z", "https://a.org", "https://a.org/…"),
        ("http://a.org:81/b?key=Q@Z", "http://a.org:81/b", "http://…"),
        ("http://icecast:81/b?key=Q@Z", "http://icecast:81/b", "http://…"),
        ("http://u:QZ@a.org/b?key=Q@Z", "http://a.org/b", "http://…"),
        ("http://Q?Z@a.org/b#QZ", "http://a.org/b", "http://…"),
        ("http://[::1]:81/b?QZ", "http://[::1]:81/b", "http://[::1]:81/…"),
        ("tcp://receiver:10110", "tcp://receiver:10110", "tcp://…"),
        ("/data/a@b", "/data/a@b", "…"),
    ],
)
def test_a_query_is_hidden_and_so_is_a_destinations_path(address, feed, destination):
    assert (shown_feed(address), shown_destination(address)) == (feed, destination)
