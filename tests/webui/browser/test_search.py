"""The Search, Clip and Classify tabs."""

import os

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.making import noise, tone, write
from tests.webui.browser.steps import (
    HOSTILE_NAME,
    choose,
    control,
    download,
    field,
    fill,
    go_back,
    mistakes,
    press,
    reload,
    search,
    settle,
    understood,
    visit,
    wait_until_playing,
)

FAST_CARGO = "cargo ship faster than 10 knots"


@pytest.fixture
def page(page, url):
    visit(page, url)
    return page


def times(page):
    return page.locator(".hit h2").all_inner_texts()


def fold(page):
    page.locator("#conditions > summary").click()


def test_a_sound_that_is_not_there_is_said_to_be_absent_above_the_nearest_clips(page):
    search(page, "porpoise clicks")
    reload(page)
    expect(page.locator("#results > :first-child")).to_contain_text("probably not in this archive")
    expect(page.locator(".hit").first).to_be_visible()
    search(page, "tanker")
    expect(page.locator(".answer")).to_have_count(0)


def test_a_typed_query_shows_a_hit_and_conditions_that_can_be_edited(page):
    expect(page.locator("#results")).to_contain_text("Try one")
    search(page, "tanker faster than 10 knots")
    expect(page.locator(".hit").first).to_contain_text(HOSTILE_NAME)
    page.wait_for_function("document.querySelector('.hit img').naturalWidth > 0")
    press(page, "Edit")
    expect(field(page, "Speed from (kn)")).to_have_value("10")
    field(page, "Range to (km)").fill("0.1")
    search(page)
    expect(page.locator("#results .notice")).to_contain_text('"range at most 0.1 km"')
    press(page, "Remove range at most 0.1 km")
    assert (len(times(page)), understood(page)) == (1, ["type tanker", "speed over 10 kn"])
    press(page, "Clear")
    expect(page.locator("#results")).to_contain_text("Try one")


def test_back_reload_and_a_colleague_see_the_same_hits_at_the_same_place(page, new_page):
    search(page, FAST_CARGO)
    before, details = times(page), page.get_by_role("link", name="Details").nth(5)
    details.scroll_into_view_if_needed()
    place_px = page.evaluate("scrollY")
    details.click()
    expect(page.locator("#clip h2")).to_have_text(before[5])
    assert (place_px > 500, page.evaluate("scrollY")) == (True, 0)
    visit(colleague := new_page(), page.url)
    expect(colleague.locator("#clip h2")).to_have_text(before[5])
    for step in (go_back, reload):
        step(page)
        assert (times(page), page.evaluate("scrollY")) == (before, place_px)
        expect(page.locator("#query")).to_have_value(FAST_CARGO)
    details.click()
    settle(page), press(page, "Back to the hits")
    assert page.evaluate("scrollY") == place_px
    press(page, "Next")
    visit(colleague, page.url)
    assert times(colleague) == times(page) != before
    press(page, "Overview"), press(page, "Search")
    assert times(colleague) == times(page)


@pytest.mark.parametrize("is_folded", [True, False])
def test_a_new_sentence_replaces_the_old_ones_conditions(page, is_folded):
    search(page, FAST_CARGO)
    press(page, "Edit")
    if is_folded:
        fold(page)
    search(page, "ferry")
    assert understood(page)[0] == "type passenger"
    assert (times(page)[0], "speed" in str(understood(page))) == ("2024-03-01 23:00:00 UTC", False)


def test_what_is_left_of_a_sentence_does_not_outlive_it(page):
    search(page, FAST_CARGO)
    press(page, "Remove speed over 10 kn"), search(page)
    assert understood(page)[0] == "type cargo"
    search(page, "humpback song")
    assert understood(page) == ["sounds like humpback song"]


def test_the_forms_own_button_keeps_all_that_it_shows(page):
    search(page, FAST_CARGO)
    press(page, "Remove speed over 10 kn"), press(page, "Edit")
    fill(page, max_range_km="2", q="engine noise")
    press(page, "Search with these conditions")
    assert understood(page) == ["type cargo", "range at most 2 km", "sounds like engine noise"]


def test_a_condition_that_is_changed_leaves_the_sentence(page):
    search(page, "whistles from a tanker over 10 knots")
    press(page, "Edit")
    fill(page, min_speed_kn="11,5")
    search(page)
    assert understood(page)[:2] == ["type tanker", "speed at least 11.5 kn"]
    expect(page.locator("#query")).to_have_value("whistles from a tanker")
    press(page, "Remove type tanker")
    assert understood(page) == ["speed at least 11.5 kn", "sounds like whistles from a tanker"]


def test_an_example_keeps_the_conditions(page, tmp_path):
    conditions = ["from 2024-03-01 00:00 UTC", "at night, from sunset to sunrise"]
    fold(page)
    fill(page, q="at night", after="2024-03-01")
    press(page, "Search with these conditions")
    choose(page, "Like a file…", write(tmp_path / "example.wav", tone(5, 1000)))
    expect(page.locator(".understood")).to_contain_text("like example.wav")
    assert understood(page) == ["like example.wav", *conditions]
    press(page, "More like this")
    assert understood(page) == ["like clip 2", *conditions]
    press(page, "Details"), press(page, "Earlier"), press(page, "More like this")
    assert understood(page) == ["like clip 1", *conditions]
    search(page, "in March")
    assert understood(page) == ["like clip 1", "in March"]
    search(page, "rain")
    assert understood(page) == ["sounds like rain"]


def test_words_that_are_being_typed_survive_the_next_page(page):
    search(page, FAST_CARGO)
    fill(page, q="snapping shr")
    press(page, "Next")
    expect(page.locator(".paging")).to_contain_text("Page 2")
    expect(page.locator("#query")).to_have_value("snapping shr")


def test_dates_and_times_are_read_as_people_type_them(page):
    fold(page)
    for name, typed, meant in [
        ("after", "20240314", "from 2024-03-14 00:00 UTC"),
        ("after", "2024-3-9", "from 2024-03-09 00:00 UTC"),
        ("after", "March", "from 2024-03-01 00:00 UTC"),
        ("after", "1 March 2pm", "from 2024-03-01 14:00 UTC"),
        ("from_utc", "9:00", "09:00 to 00:00 UTC each day"),
        ("from_utc", "2pm", "14:00 to 00:00 UTC each day"),
    ]:
        fill(page, **{name: typed})
        search(page)
        assert understood(page)[-1] == meant


def test_each_mistake_stands_beside_its_field_and_the_form_stays(page):
    fold(page)
    fill(page, before="soonish", min_speed_kn="fast", max_uncertainty="7")
    press(page, "Search with these conditions")
    assert mistakes(page) == {
        "min_speed_kn": "Give a number.",
        "before": "Give a date, such as 2024-03-14 09:30.",
        "max_uncertainty": "Give 1 or less.",
    }
    expect(field(page, "Before (UTC)")).to_be_visible()
    expect(field(page, "Before (UTC)")).to_have_value("soonish")


def test_the_sites_are_listed_and_a_misspelt_one_draws_a_warning(page, url):
    fold(page)
    page.locator("summary:has(#chosen-not_sites)").click()
    sites = page.get_by_role("group", name="Not site")
    assert [text.strip() for text in sites.locator("label").all_inner_texts()] == [
        "Haro",
        "Lime Kiln",
    ]
    sites.get_by_label("Haro").check()
    search(page)
    assert (understood(page), times(page)) == (["not at site Haro"], ["Time unknown"])
    visit(page, f"{url}/?not_sites=Harro")
    expect(page.locator(".warning")).to_contain_text('No site here is named "Harro". Did you mean')


def test_ais_vouches_for_the_vessel_and_not_for_the_sound(page):
    search(page, "a tanker with church bells")
    expect(page.locator(".tag.ais").first).to_have_text(
        "AIS confirms the vessel, but not the sound"
    )
    search(page, "a tanker")
    expect(page.locator(".tag.ais")).to_have_text("Confirmed by AIS")


def test_a_whole_hit_plays_and_every_player_has_the_speed_that_it_shows(page):
    search(page, "tanker")
    (player := page.locator(".hit audio").first).evaluate("audio => audio.play()")
    wait_until_playing(page, player)
    assert player.evaluate("audio => audio.duration") == 150
    field(page, "Speed").select_option("8")
    page.wait_for_function("document.querySelector('audio').duration === 150 / 8")
    search(page, "ferry")
    player.evaluate("audio => audio.play()")
    wait_until_playing(page, player)
    assert (field(page, "Speed").input_value(), player.evaluate("a => a.duration")) == ("8", 0.75)


def test_a_search_by_a_file_has_an_address_and_downloads(page, new_page, tmp_path):
    choose(page, "Like a file…", write(tmp_path / "a call & <b>.wav", tone(5, 1000)))
    expect(page.locator(".hit").first).to_contain_text("0:30–1:00")
    visit(colleague := new_page(), page.url)
    assert (understood(colleague), times(colleague)) == (["like a call & <b>.wav"], times(page))
    assert download(colleague, "Download the best")[0]["clip_id"] == "2"
    choose(page, "Like a file…", write(tmp_path / "quiet.wav", np.zeros(40_000)))
    expect(page.locator(".mistake")).to_contain_text("Cannot use quiet.wav: it is silent")
    assert times(page) == times(colleague)


def test_a_second_clip_never_shows_the_firsts_pictures_and_leaving_stops_the_sound(page, url):
    visit(page, f"{url}/?tab=clip&clip=1")
    expect(page.locator("#clip img")).to_have_count(6)
    page.wait_for_function("[...document.querySelectorAll('#clip img')].every(i => i.naturalWidth)")
    page.route("**/clips/2/pictures/*", lambda _: None)  # They never arrive.
    press(page, "Later")
    expect(page.locator("#clip h2")).to_contain_text("12:00:30")
    assert page.locator("#clip img").evaluate_all("all => all.map(i => i.naturalWidth)") == [0] * 6
    page.unroute_all(behavior="ignoreErrors")
    visit(page, f"{url}/?tab=clip&clip=1")
    (player := page.locator("audio")).evaluate("audio => audio.play()")
    wait_until_playing(page, player)
    playing = player.element_handle()
    press(page, "Classify")
    assert playing.evaluate("audio => audio.paused")


def test_a_page_that_loses_a_script_says_to_reload_and_then_works(new_page, url):
    page = new_page()
    advice = page.get_by_text("check your connection and reload the page")
    page.route("**/assets/*.js", lambda route: route.abort())
    page.goto(f"{url}/?q=ferry")
    expect(advice).to_be_visible()
    page.unroute_all()
    reload(page)
    assert (advice.count(), times(page)[0]) == (0, "2024-03-01 23:00:00 UTC")


def test_a_damaged_link_is_explained(page, url):
    for address, cause in [
        ("?tab=clip&clip=999", "no clip 999: this link may be out of date"),
        ("?tab=clip&clip=x", "This link is damaged"),
        ("?example=0123456789abcdef/gone.wav", "gone.wav is not here"),
        ("?example=0123456789abcdef/../../../archive.sqlite", "is not here"),
        ("?tab=library&site=Nowhere", "There is no site Nowhere"),
    ]:
        visit(page, f"{url}/{address}")
        expect(page.locator(".notice.warning")).to_contain_text(cause)


def test_files_are_classified_among_typed_labels_and_each_bad_one_is_named(page, tmp_path):
    bad = [tmp_path / name for name in ("one.wav", "two.txt")]
    for path in bad:
        path.write_text(path.name)
    press(page, "Classify")
    expect(page.locator("#labels-hint")).to_contain_text("If you leave this empty, the labels are")
    choose(page, "Choose files…", bad)
    page.locator("#run-classify").click()
    expect(page.locator("#classes h2")).to_have_text(["one.wav", "two.txt"])
    expect(page.locator("#classes .warning")).to_have_count(2)
    choose(page, "Choose files…", write(tmp_path / "a.wav", noise(2)))
    fill(page, labels="rain\n<i>hum</i>")
    page.locator("#run-classify").click()
    settle(page), reload(page)
    expect(page.locator("#classes h2")).to_have_text(["one.wav", "two.txt", "a.wav"])
    expect(page.locator("#classes .bars")).to_contain_text("<i>hum</i>")


def test_a_file_past_the_limit_is_refused_before_it_is_sent(page, tmp_path):
    (large := tmp_path / "large.wav").touch()
    os.truncate(large, 2 << 30)
    press(page, "Classify")
    choose(page, "Choose files…", large)
    expect(page.locator(".mistake")).to_contain_text("large.wav: An upload is limited to 2 GiB")
    expect(control(page, "Remove large.wav")).to_have_count(0)
