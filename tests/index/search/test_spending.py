"""What a search spends: passes through the text tower, and memory."""

import gc
from unittest.mock import patch

from hullsong import garbage
from hullsong.clapp.encoder import Encoder
from hullsong.index.search.candidates import Candidates
from tests.making import noise, write


def test_each_phrase_is_embedded_once_in_each_search(archive, audio):
    archive.index(write(audio / "a.wav", noise(2)), model="tiny")
    embed = Encoder.embed_phrases
    with patch.object(Encoder, "embed_phrases", autospec=True, side_effect=embed) as spy:
        for _ in range(2):
            assert archive.search("rain, not thunder").hits[0].match_probability is not None
    embedded = sorted(call.args[1] for call in spy.call_args_list)
    assert embedded == [["rain"], ["rain"], ["thunder"], ["thunder"]]


def test_a_search_frees_its_masks_without_the_garbage_collector(archive, audio):
    archive.index(write(audio / "a.wav", noise(2)), model="tiny")
    gc.collect()
    with garbage.paused():
        assert archive.search("rain, not thunder").hits
        assert not [each for each in gc.get_objects() if type(each) is Candidates]
