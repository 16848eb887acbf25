"""Make the next version of a detector."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from hullsong.analysis.detection.examples import Example, Pending, pending_of, reviewed
from hullsong.analysis.detection.naming import check_new_name
from hullsong.analysis.detection.phrases import guessed_phrase, phrase_of
from hullsong.analysis.detection.reading import ExampleReader
from hullsong.analysis.detection.versions import add_version
from hullsong.audio.sound import Sound
from hullsong.clapp.catalogue import Model
from hullsong.db import clip_store, detection_store, detector_store
from hullsong.db.recording_store import contents_among
from hullsong.db.tables import QuestionRow
from hullsong.detectors import templates
from hullsong.detectors.contrast import ROWS_HZ, contrast_of, within
from hullsong.detectors.files import Card, Stored
from hullsong.detectors.learning import Background, Lesson, Phrase, learn
from hullsong.detectors.templates import Floats
from hullsong.errors import EmptyArchiveError, HullsongError
from hullsong.index.clips.labels import label_for
from hullsong.index.clips.sounds import over_sounds
from hullsong.index.derived.clip_table import ClipTable
from hullsong.index.detections import said_in_reviews
from hullsong.index.ingest.detecting import READ_AT_ONCE, model_for, stored_states, update_detector
from hullsong.index.store import Store
from hullsong.progress import OnProgress, Progress
from hullsong.taxonomy.aliases import spelt_out
from hullsong.taxonomy.sounds import band_of, names_in

# Clips whose states are the background, and those among them whose audio is read.
_BACKGROUND_CLIPS, _BACKGROUND_READ, _COMPARED = 4_000, 40, 6
# Of each side. Reviews beyond these still overrule the detector.
_MOST_REVIEWS, _MOST_TEMPLATES, _MOST_COUNTER_READ = 200, 12, 24
_OUT_OF_BAND_GAIN = 0.3


@dataclass(frozen=True)
class Teaching:
    """What is not given is kept from the last version, unless `afresh`."""

    name: str
    text: str | None = None
    examples: Sequence[Example] = ()
    counter_examples: Sequence[Example] = ()
    labels: Sequence[str] = ()
    afresh: bool = False
    channel: int = 1


def teach(store: Store, teaching: Teaching, on_progress: OnProgress) -> None:
    """Nothing of the detector is stored unless all of it is."""
    on_progress(Progress("Teaching"))
    with store.database.reading() as session:
        if not len(table := store.clip_tables.current(session)):
            raise EmptyArchiveError(store.folder)
        teacher = _Teacher(store, table, teaching, on_progress)
        stored, given = teacher.taught()
    add_version(store, stored, given)
    update_detector(store, stored.card.name, on_progress, READ_AT_ONCE)


class _Teacher:
    def __init__(
        self, store: Store, table: ClipTable, teaching: Teaching, on_progress: OnProgress
    ) -> None:
        self._store, self._table, self._teaching = store, table, teaching
        self._session, self._on_progress = table.session, on_progress
        versions = detector_store.load_versions(table.session, teaching.name)
        if not versions:
            check_new_name(store, teaching.name)
        self._name = versions[-1].name if versions else teaching.name
        self._last, self._model = None, store.current_model()
        questions = detector_store.load_questions(table.session, teaching.name)
        self._held_out = {each.clip_id for each in questions if each.purpose == "validation"}
        self._given: dict[int, str | None] = {}
        if versions and not teaching.afresh:
            self._last = Stored.unpacked(versions[-1].card, versions[-1].weights)
            model_for(store, self._last.card)
            own = (each for each in questions if each.detector_id == versions[-1].id)
            self._given = {each.clip_id: each.answer for each in own if each.purpose == "example"}
        self._text = teaching.text or (self._last.card.text if self._last else None)
        self._labels = self._chosen_labels()

    def taught(self) -> tuple[Stored, list[QuestionRow]]:
        """Return the new version, and the clips that have been given to it as examples."""
        pending = self._pending()
        if not (self._text or any(each.source.is_present for each in pending)):
            raise HullsongError(
                f"There is nothing to teach {self._name} from: give --text or --example, or first "
                f"review some clips as {self._name!r}."
            )
        sea_ids, background = self._background({each.clip_id for each in pending})
        reader = ExampleReader(
            self._session, self._model, background, sea_ids, self._teaching.channel
        )
        reader.read_files([each for each in pending if each.path])
        pending = self._with_states(pending, background.states.shape[1])
        reader.read_clips(_worth_reading(pending))
        lessons = _lessons(pending, background)
        detector = learn(lessons, background, self._phrase(lessons, background.states))
        calls = [each.template for each in lessons if each.template is not None]
        card = Card(
            name=self._name,
            version=0,
            created=datetime.now(UTC).replace(microsecond=0),
            backbone=self._model.backbone,
            trunk=self._model.encoder().trunk_identity,
            text=self._text,
            labels=self._labels,
            sources=[
                each.source.model_copy(update={"has_template": lesson.template is not None})
                for each, lesson in zip(pending, lessons, strict=True)
            ],
            band_hz=detector.band_hz,
            background_clips=len(background.states),
            simulated=any(each.simulated for each in self._table.totals),
            calibration=detector.calibration,
        )
        stored = Stored(
            card,
            detector.slope,
            detector.gains,
            np.array([each.state for each in lessons], "f4").reshape(-1, len(detector.slope)),
            np.array(calls, "f4").reshape(-1, len(ROWS_HZ), templates.TEMPLATE_FRAMES),
        )
        given = [
            QuestionRow(clip_id=k, purpose="example", answer=a) for k, a in self._given.items()
        ]
        return stored, given

    def _chosen_labels(self) -> list[str]:
        """The phrase stands in for labels, until some are given."""
        if self._last and not (self._teaching.labels or self._teaching.text):
            return self._last.card.labels
        spaced = self._name.replace("-", " ").replace("_", " ")
        own = [self._name, *([] if self._name.endswith("sound") else [spaced])]
        more = self._teaching.labels or ([self._text] if self._text else [])
        return list(dict.fromkeys(label_for(words, False) for words in [*own, *more]))

    def _pending(self) -> list[Pending]:
        """What is given now overrules what was given before, and that overrules a review."""
        new = self._newly_given()
        kept = self._kept()
        given_ids = self._held_out | self._given.keys()
        from_reviews: list[Pending] = []
        for said in said_in_reviews(self._table, self._labels):
            ids = [each for each in self._table.ids[said].tolist() if each not in given_ids]
            spread = np.random.default_rng(0).permutation(ids)[:_MOST_REVIEWS].tolist()
            from_reviews += reviewed(self._session, spread, self._labels)
        renewed = {_audio_of(each) for each in new}
        kept = [each for each in kept if _audio_of(each) not in renewed]
        return list({each.source.key: each for each in [*from_reviews, *kept, *new]}.values())[::-1]

    def _newly_given(self) -> list[Pending]:
        teaching, session = self._teaching, self._session
        present, absent = (
            [pending_of(session, each, is_present, teaching.channel) for each in examples]
            for examples, is_present in (
                (teaching.examples, True),
                (teaching.counter_examples, False),
            )
        )
        denied = {_audio_of(each) for each in absent}
        for each in [*present, *absent]:
            what = f"Clip {each.clip_id}" if each.clip_id else each.source.words
            if each.source.is_present and _audio_of(each) in denied:
                raise HullsongError(f"{what} is both an example and a counter-example: choose one.")
            if each.clip_id in self._held_out:
                raise HullsongError(
                    f"{what} is in the validation sample of {self._name}, which must teach it "
                    "nothing: choose another."
                )
            if each.clip_id:
                self._given[each.clip_id] = "yes" if each.source.is_present else "no"
        return [*absent, *present]

    def _kept(self) -> list[Pending]:
        """Reviews in this archive are read again, as they may have been undone."""
        if self._last is None:
            return []
        sources, calls = self._last.card.sources, iter(self._last.calls)
        here = contents_among(self._session, [each.content for each in sources])
        kept = [
            Pending(
                source, state=state, candidates=next(calls)[None] if source.has_template else None
            )
            for source, state in zip(sources, self._last.states, strict=True)
        ]
        return [
            p for p in kept[::-1] if not (p.source.kind == "review" and p.source.content in here)
        ]

    def _background(self, taught_ids: set[int | None]) -> tuple[list[int], Background]:
        """Return a sample of the clips that have not been labelled, in random order."""
        ids = self._table.ids
        unlabelled = ids[~np.isin(ids, [*filter(None, taught_ids), *self._given])]
        pool = unlabelled if len(unlabelled) > 1 else ids
        sample = np.random.default_rng(0).choice(pool, min(len(pool), _BACKGROUND_CLIPS), False)
        sample = self._led_by_audible(sample, pool)
        silent = clip_store.with_ids(sample.tolist()) & detection_store.IS_SILENT
        sample = sample[~np.isin(sample, clip_store.load_clip_ids(self._session, silent))]
        found, states = self._states(sample.tolist(), _state_width(self._model))
        if not len(found):
            raise HullsongError(
                "No clip here can serve as background, as all are silent or their files have gone: "
                "index some recordings first."
            )
        order = found.searchsorted(sample[np.isin(sample, found)])
        sea_ids = found[order].tolist()
        read = over_sounds(self._session, sea_ids[:_BACKGROUND_READ], lambda _, s: contrast_of(s))
        contrasts = list(read)
        gains = templates.row_gains(contrasts) * self._band_gains()
        return sea_ids, Background(states[order], contrasts, gains)

    def _led_by_audible(self, sample: np.ndarray, pool: np.ndarray) -> np.ndarray:
        """The audio of the first few clips is read, and most of a stream's may be deleted."""
        if (has_audio := self._table.has_audio).all():
            return sample
        audible = np.intersect1d(pool, self._table.ids[has_audio])
        if not len(audible):
            audible = self._table.ids[has_audio]
        leading = np.random.default_rng(0).permutation(audible)[: 2 * _BACKGROUND_READ]
        return (
            np.concatenate([leading, sample[~np.isin(sample, leading)]])
            if len(leading)
            else leading
        )

    def _band_gains(self) -> Floats:
        """Favour the pitches of the sound that the phrase names."""
        bands = [band for name in names_in(spelt_out(self._text or "")) if (band := band_of(name))]
        band_hz = (min(low for low, _ in bands), max(high for _, high in bands)) if bands else None
        return np.where(within(band_hz), 1, _OUT_OF_BAND_GAIN).astype(np.float32)

    def _with_states(self, pending: list[Pending], width: int) -> list[Pending]:
        ids, states = self._states(list({each.clip_id for each in pending if each.clip_id}), width)
        by_id = dict(zip(ids.tolist(), states, strict=True))
        for each in pending:
            each.state = by_id.get(each.clip_id, each.state)
            if each.state is None and each.source.kind == "clip":
                raise HullsongError(
                    f"The file of clip {each.clip_id} is missing or has changed: put it back."
                )
        return [each for each in pending if each.state is not None]

    def _states(self, clip_ids: list[int], width: int) -> tuple[np.ndarray, Floats]:
        return stored_states(self._store, self._model, clip_ids, width, self._on_progress)

    def _phrase(self, lessons: Sequence[Lesson], background: Floats) -> Phrase | None:
        if self._text:
            return phrase_of(self._model, self._text, background)
        examples = np.stack([each.state for each in lessons if each.is_present])
        return guessed_phrase(self._model, examples, background)


def _state_width(model: Model) -> int:
    """A trunk whose output has tokens does not declare its width, so it is shown a second."""
    encoder = model.encoder()
    hiss = Sound(np.random.default_rng(0).standard_normal(16_000, np.float32), 16_000)
    return encoder.towers.state_width or len(encoder.encode_audio(hiss).state)


def _audio_of(lesson: Pending) -> str:
    """The same for every span of one clip."""
    return lesson.source.key.partition(";")[0]


def _worth_reading(pending: Sequence[Pending]) -> list[Pending]:
    """The most tightly boxed examples make the surest templates."""
    clips = [each for each in pending if each.clip_id]
    present = [each for each in clips if each.source.is_present]
    absent = [each for each in clips if not each.source.is_present]
    return sorted(present, key=_vagueness_s)[:_MOST_TEMPLATES] + absent[:_MOST_COUNTER_READ]


def _vagueness_s(lesson: Pending) -> float:
    """0 for a call that is already known. Reviews come after what was given as an example."""
    if lesson.span:
        return lesson.span.duration_s
    return 0 if lesson.clip_id is None else 30 + (lesson.source.kind == "review")


def _lessons(pending: Sequence[Pending], background: Background) -> list[Lesson]:
    """Choose the examples that give templates, and the call in each."""
    order, gains = (
        sorted(range(len(pending)), key=lambda at: _vagueness_s(pending[at])),
        background.gains,
    )
    offered = [
        (at, own) for at in order if (own := pending[at].candidates) is not None and own.any()
    ]
    cut = dict(offered[:_MOST_TEMPLATES])
    compared = [each * gains for each in background.contrasts[:_COMPARED]]
    chosen = templates.choose_templates([own * gains for own in cut.values()], compared)
    calls = {at: own[best] for (at, own), best in zip(cut.items(), chosen, strict=True)}
    return [
        Lesson(
            each.source.is_present,
            np.asarray(each.state),
            calls.get(at),
            each.contrast,
            each.source.is_marked,
        )
        for at, each in enumerate(pending)
    ]
