"""How often a search runs the text tower, which is most of its time."""

from unittest.mock import patch

from hullsong.clapp.encoder import Encoder
from tests.making import noise, write


def test_each_phrase_is_embedded_once_in_each_search(archive, audio):
    archive.index(write(audio / "a.wav", noise(2)), model="tiny")
    embed = Encoder.embed_phrases
    with patch.object(Encoder, "embed_phrases", autospec=True, side_effect=embed) as spy:
        for _ in range(2):
            assert archive.search("rain, not thunder").hits[0].match_probability is not None
    assert [call.args[1] for call in spy.call_args_list] == [["rain"], ["thunder"]] * 2
