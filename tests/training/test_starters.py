"""The shipped models must not get clearly worse, and their measurement must not leak."""

import numpy as np
import pytest

from benchmarks import real_sounds
from benchmarks.real_sounds import ABSENT, FINER_KINDS, NINE_KINDS, truth_of
from hullsong.bcnn.catalogue import Classifiers
from hullsong.clapp.catalogue import STARTERS, Catalogue
from hullsong.clapp.training.captions import captions_for, nonsense, untaught_captions
from hullsong.clapp.training.metrics import mean_average_precision
from hullsong.datasets.splits import learned_sources
from hullsong.datasets.starter_scenes import fold_of, rows_without, sites_in, starter_clips
from hullsong.index.store import default_classifier
from hullsong.taxonomy.sounds import NAMES

KINDS = NINE_KINDS | FINER_KINDS
ABSENT_SENTENCES = [sentence for sentences in ABSENT.values() for sentence in sentences]


@pytest.fixture(scope="module")
def real(samples):
    return real_sounds.samples()


@pytest.fixture(scope="module", params=STARTERS.values())
def model(request):
    return Catalogue().find(request.param)


@pytest.fixture(scope="module")
def heard(real, model):
    """Every clip that is marked for testing, and a third of the rest, with its encoding."""
    named, encoder = real_sounds.named_clips(real), model.encoder()
    clips = [c for at, c in enumerate(named) if c.given_split == "test" or at % 3 == 0]
    return clips, [encoder.encode_audio(clip.load()) for clip in clips]


def chances(model, encodings, sentences):
    texts = np.stack([model.encoder().embed_phrases([each]) for each in sentences])
    return model.matching.probability(np.stack([each.vector for each in encodings]) @ texts.T)


def test_search_finds_real_sounds(heard, model):
    """The model learned from most of these, so the floors guard it and are no measure of it."""
    clips, encodings = heard
    p, truth = (
        chances(model, encodings, [own[0] for own in KINDS.values()]),
        truth_of(clips, list(KINDS)),
    )
    is_new = np.array([clip.given_split == "test" for clip in clips])
    assert mean_average_precision(p, truth) > 0.85
    assert mean_average_precision(p[is_new], truth[is_new]) > 0.47
    assert truth[p >= 0.5].mean() > 0.8
    assert (p[truth] >= 0.5).mean() > 0.52


def test_search_rarely_claims_an_absent_sound(heard, model):
    assert (chances(model, heard[1], ABSENT_SENTENCES) >= 0.5).mean() < 0.01


def test_the_classifier_tells_real_vessels_and_mammals(heard, model):
    clips, encodings = heard
    classifier = Classifiers().find(default_classifier(model)).load()
    answers = [classifier.predict(c.load(), e.state) for c, e in zip(clips, encodings, strict=True)]
    said = np.array([[g in each.groups for g in ("vessel", "mammal")] for each in answers])
    assert (said == truth_of(clips, ["vessel", "marine mammal"])).mean(axis=0).min() > 0.9
    assert np.mean([each.needs_review for each in answers]) < 0.25


def test_no_starter_learned_from_a_recording_that_is_marked_for_testing(real, model):
    kept_out = learned_sources([e for e in real if e.given_split == "test" and not e.vessels])
    assert kept_out
    for each in (model, Classifiers().find(default_classifier(model))):
        assert kept_out.isdisjoint(each.card.learned_from)


def test_a_fold_that_is_left_out_lends_neither_its_calls_nor_its_sea(real):
    clips = starter_clips(real, rounds=1)
    assert {each.given_split for clip in clips for each in clip.made_from} == {"train"}
    kept = [clips[at] for at in rows_without(clips, ["sanctsound-HI"])]
    folds = {fold_of(site) for clip in kept for site in sites_in(clip)}
    assert len(folds) == 7
    assert "sanctsound-HI" not in folds


def test_the_benchmarks_wordings_are_never_trained_on():
    trained = {caption for name in NAMES for caption in captions_for(name)}
    trained |= {*nonsense(), *untaught_captions()}
    assert trained.isdisjoint([*ABSENT_SENTENCES, *(s for own in KINDS.values() for s in own)])
