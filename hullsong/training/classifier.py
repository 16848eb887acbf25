"""Train and evaluate classifiers for an archive."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from hullsong.atomic import whole_or_absent
from hullsong.bcnn.card import Card, Trunk
from hullsong.bcnn.catalogue import QUICK, STARTER, Classifiers, StoredClassifier
from hullsong.bcnn.classes import LabelSpace, in_vessel_classes, plan_classes, teachable
from hullsong.bcnn.classifier import Classifier
from hullsong.bcnn.settings import Training
from hullsong.bcnn.training.evaluation import Answers, Evaluator
from hullsong.bcnn.training.inputs import Embeddings
from hullsong.bcnn.training.study import BASELINE, Study
from hullsong.clapp.catalogue import are_full_and_pruned
from hullsong.datasets.examples import Dataset, Example
from hullsong.datasets.splits import Split, sources_of
from hullsong.errors import HullsongError
from hullsong.index.store import Store
from hullsong.learning.report import Table
from hullsong.progress import OnProgress, Progress
from hullsong.records.results import TrainReport
from hullsong.training.data import Data, evaluation_of, has_learned
from hullsong.training.folds import cross_validate
from hullsong.training.outcome import FoldResults, Outcome
from hullsong.training.predictions import Predictions, of_classifier
from hullsong.training.trunk_states import describe_trunk, embeddings_from

_TRAINED_IN_FOLDS = "trained in each fold"


def train_classifier(
    store: Store, data: Data, wanted_name: str | None, settings: Training, on_progress: OnProgress
) -> TrainReport:
    """Saves a new classifier and leaves the archive on its current one."""
    store.new_model_name(wanted_name, "bcnn")  # Asked again later, as another run may take it.
    dataset = data.load(store)
    label_space = plan_classes(dataset.examples, settings)
    for warning in label_space.warnings:
        on_progress(Progress("Planning", warning=warning))
    dataset = replace(
        dataset, examples=label_space.examples, warnings=dataset.warnings + label_space.warnings
    )
    folds = _fold_up(data, dataset.examples, settings.seed)
    split = data.split_up(dataset.examples, settings.seed, seen=())
    store.make_folder()
    study = Study(dataset.name, label_space.outputs, split, store.cache, on_progress)
    embeddings = _embeddings(store, _trunk_for(store, settings))
    with study.checkpoints.kept(), ExitStack() as kept:
        classifier = _with_starter_groups(study.fit(label_space.settings, embeddings))
        folded = _cross_validate(study, folds, label_space.settings, embeddings, kept)
        name, card = store.new_model_name(wanted_name, "bcnn"), classifier.card
        systems = {name: study.answers(classifier, embeddings)}
        if (old := store.current_classifier()) and store.exists and _is_comparable(old, study):
            systems[old.name] = study.answers(old.load(), _embeddings(store, old.card.trunk))
        if card.outputs.vessel_classes and card.calibration.type_from is None:
            dataset.warnings.append(
                f"{name} did not tell types apart surely enough on the vessels held back, so it "
                'will say "vessel, type uncertain": more vessels may change that.'
            )
        outcome = _outcome(dataset, study, "Old against new", card, systems).with_folds(folded)
        with whole_or_absent(folder := store.classifier_folder / name) as draft:
            classifier.save(draft)
            evaluation = outcome.write(folder, draft)
    return TrainReport(model=name, base=None, steps_kept=card.steps_kept, evaluation=evaluation)


def _with_starter_groups(classifier: Classifier) -> Classifier:
    """AIS cannot teach the broad groups, so the starter's network for them is carried over."""
    for starter in map(Classifiers().find, (STARTER, QUICK)):
        if starter and starter.card.trunk == classifier.card.trunk:
            return classifier.with_groups(starter.card.outputs.groups, starter.load().group_weights)
    return classifier


def evaluate_classifier(
    store: Store,
    data: Data,
    stored: StoredClassifier,
    seed: int,
    seasons: bool,
    on_progress: OnProgress,
) -> Outcome:
    card, dataset = stored.card, data.load(store)
    is_trained_afresh = not data.allow_leaks and has_learned(card.learned_from, dataset)
    if is_trained_afresh:
        label_space = plan_classes(dataset.examples, card.settings)
        label_space.warnings.append(
            f"{stored.name} has learned from these recordings and cannot be tested on them, so "
            "its network was trained afresh."
        )
    else:
        label_space = _in_classes_of(stored, dataset)
    dataset = replace(
        dataset, examples=label_space.examples, warnings=dataset.warnings + label_space.warnings
    )
    folds = _fold_up(data, dataset.examples, seed)
    split = data.split_up(dataset.examples, seed, () if is_trained_afresh else card.learned_from)
    store.make_folder()
    study = Study(dataset.name, label_space.outputs, split, store.cache, on_progress)
    embeddings = _embeddings(store, card.trunk)
    with study.checkpoints.kept(), ExitStack() as kept:
        crossed = [study.seasons(label_space.settings, embeddings)] if seasons else []
        classifier = (
            study.fit(label_space.settings, embeddings) if is_trained_afresh else stored.load()
        )
        folded = _cross_validate(study, folds, label_space.settings, embeddings, kept)
    name = "trained here" if is_trained_afresh else stored.name
    systems = {name: study.answers(classifier, embeddings)}
    title = "The Bayesian classifier"
    return _outcome(dataset, study, title, classifier.card, systems, *crossed).with_folds(folded)


def _fold_up(data: Data, examples: Sequence[Example], seed: int) -> list[Split]:
    folds = data.fold_up(examples, seed)
    if not all(fold.validation for fold in folds):
        raise HullsongError(
            f"There are too few vessels for each of {len(folds)} folds to spare some for "
            "calibration: add more."
        )
    return folds


def _cross_validate(
    whole: Study,
    folds: Sequence[Split],
    settings: Training,
    embeddings: Embeddings | None,
    kept: ExitStack,
) -> FoldResults | None:
    """Finished folds keep their checkpoints until `kept` closes, so a stop loses none of them."""

    def run(split: Split, on_progress: OnProgress) -> tuple[Table, Predictions]:
        study = replace(whole, split=split, on_progress=on_progress)
        kept.enter_context(study.checkpoints.kept())
        classifier = study.fit(settings, embeddings)
        answers = study.answers(classifier, embeddings)
        systems = {_TRAINED_IN_FOLDS: answers, BASELINE: study.baseline()}
        return (
            Evaluator(split.test, study.outputs).table("", systems),
            of_classifier(_TRAINED_IN_FOLDS, split.test, classifier.card, answers.samples),
        )

    return cross_validate(folds, run, whole.on_progress) if folds else None


def _in_classes_of(stored: StoredClassifier, dataset: Dataset) -> LabelSpace:
    card, examples = stored.card, dataset.examples
    if card.settings.classes == "own":
        examples = [example for example in examples if example.labels <= {*card.outputs.classes}]
    else:
        examples = in_vessel_classes(examples)
    examples = teachable(examples, card.outputs)
    if len({label for example in examples for label in example.labels}) < 2:
        raise HullsongError(
            f"{dataset.name} has fewer than two of {stored.name}'s classes: train a classifier on "
            "it with `hullsong train bcnn`."
        )
    left = len(dataset.examples) - len(examples)
    warnings = [f"{left:,} clips fit none of {stored.name}'s classes, and were left out."]
    return LabelSpace(card.settings, card.outputs, examples, warnings if left else [])


def _is_comparable(old: StoredClassifier, study: Study) -> bool:
    card = old.card
    is_unseen = sources_of(study.split.test).isdisjoint(card.learned_from)
    return is_unseen and card.outputs.classes == study.outputs.classes


def _trunk_for(store: Store, settings: Training) -> Trunk | None:
    """The one whose output the archive already holds, if there is one."""
    if not settings.uses_embedding:
        return None
    current, backbone = store.current_classifier(), store.current_model().backbone
    trunk = current.card.trunk if current else None
    # After a switch between the two starters' towers, the model's is the one worth keeping.
    if trunk is None or are_full_and_pruned(trunk.backbone, backbone):
        return describe_trunk(backbone)
    return trunk


def _embeddings(store: Store, trunk: Trunk | None) -> Embeddings | None:
    database = store.database if store.exists else None
    return embeddings_from(trunk, store.cache, database) if trunk else None


def _outcome(
    dataset: Dataset,
    study: Study,
    title: str,
    card: Card,
    systems: dict[str, Answers],
    *more: Table,
) -> Outcome:
    """`card` is the first system's, whose predictions are kept."""
    name, answers = next(iter(systems.items()))
    predictions = of_classifier(name, study.split.test, card, answers.samples)
    evaluator, systems = (
        Evaluator(study.split.test, study.outputs),
        systems | {BASELINE: study.baseline()},
    )
    tables = [evaluator.table(title, systems), *more]
    evaluation = evaluation_of(dataset, study.split, tables, evaluator.curves(systems))
    return Outcome(evaluation, {"bcnn": predictions})
