"""Train, calibrate and test classifiers on one split."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from hullsong.bcnn.card import Calibration, Card
from hullsong.bcnn.classes import targets_of
from hullsong.bcnn.classifier import Classifier
from hullsong.bcnn.outputs import Outputs
from hullsong.bcnn.settings import Training
from hullsong.bcnn.torch_sampler import weights_of
from hullsong.bcnn.training.calibration import calibrate
from hullsong.bcnn.training.evaluation import F1, Answers, Evaluator
from hullsong.bcnn.training.inputs import Embeddings, Inputs
from hullsong.bcnn.training.loop import Trainer
from hullsong.bcnn.training.rehearsal import rehearsal_for
from hullsong.datasets.examples import Example
from hullsong.datasets.splits import SEASONS, Split, learned_sources, season_of
from hullsong.errors import HullsongError
from hullsong.learning.baselines import mean_log_mels, probe_scores
from hullsong.learning.checkpoint import Checkpoints
from hullsong.learning.intervals import main_groups
from hullsong.learning.report import Table
from hullsong.progress import OnProgress, Progress

BASELINE = "linear probe on mean log-mel"


@dataclass(frozen=True)
class Study:
    """`work` holds cached features and checkpoints. `data` names the data set, for cards."""

    data: str
    outputs: Outputs
    split: Split
    work: Path
    on_progress: OnProgress

    @cached_property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.work / "checkpoints")

    def fit(
        self, settings: Training, embeddings: Embeddings | None, season: str | None = None
    ) -> Classifier:
        train, validation = (_in(season, s) for s in (self.split.train, self.split.validation))
        if not validation:
            raise HullsongError("There are too few vessels to spare any for calibration: add more.")
        inputs = Inputs.cached(settings, embeddings, self.work / "features")
        trainer = Trainer(settings, self.outputs, inputs, self.checkpoints, self.on_progress)
        rehearsal = rehearsal_for(settings, self.outputs, inputs.trunk)
        network, steps_kept = trainer.train(train, validation, rehearsal)
        self.on_progress(Progress("Calibrating"))
        logits = trainer.logits(network, validation)
        targets = torch.from_numpy(targets_of(validation, self.outputs))
        calibration = calibrate(logits, targets, main_groups(validation), self.outputs)
        card = card_for(self.data, trainer, [*train, *validation], steps_kept, calibration)
        return Classifier(card, weights_of(network))

    def answers(self, classifier: Classifier, embeddings: Embeddings | None) -> Answers:
        card, samples = classifier.card, []
        inputs = Inputs.cached(card.settings, embeddings, self.work / "features")
        for number, example in enumerate(self.split.test):
            self.on_progress(Progress("Testing", number, len(self.split.test)))
            samples.append(classifier.sample(*(each.numpy() for each in inputs.get(example, 0))))
        return Answers(card.outputs, np.stack(samples), card.calibration.type_from)

    def baseline(self) -> Answers:
        train, test = self.split.train, self.split.test
        targets = targets_of(train, self.outputs)
        is_typed = ~np.isnan(targets).any(axis=1)
        known, asked = (mean_log_mels(side, self.work / "features") for side in (train, test))
        p = probe_scores(known[is_typed], targets[is_typed] == 1, asked, is_balanced=False)
        if self.outputs.head == "multi-class":
            return Answers(self.outputs, (p / p.sum(axis=1, keepdims=True))[:, None], 0)
        return Answers(self.outputs.model_copy(update={"head": "multi-label"}), p[:, None], 0)

    def seasons(self, settings: Training, embeddings: Embeddings | None) -> Table:
        """Train on each season and on all, and test on each season's unseen vessels."""
        sides = self.split.train, self.split.validation, self.split.test
        seasons = [season for season in SEASONS if all(_in(season, side) for side in sides)]
        if len(seasons) < 2:
            raise HullsongError(
                "The seasonal test needs dated clips of several vessels in two seasons or more."
            )
        test, rows = self.split.test, {}
        for learned in (*seasons, None):
            answers = self.answers(self.fit(settings, embeddings, learned), embeddings)
            figures = {}
            for season in seasons:
                here = [season_of(example) == season for example in test]
                part = Answers(answers.outputs, answers.samples[here], answers.type_from)
                if figure := Evaluator(_in(season, test), self.outputs).figures(part).get(F1):
                    figures[season] = figure
            rows[f"trained on {learned or 'every season'}"] = figures
        return Table(
            title=f"Seasonal cross-test, {F1} in each season",
            test_clips=len(test),
            test_groups=len(set(main_groups(test))),
            rows=rows,
            main_columns=seasons,
        )


def card_for(
    data: str,
    trainer: Trainer,
    learned: Sequence[Example],
    steps_kept: int,
    calibration: Calibration,
) -> Card:
    return Card(
        data=data,
        simulated=any(example.simulated for example in learned),
        clips=len(learned),
        settings=trainer.settings,
        steps_kept=steps_kept,
        outputs=trainer.outputs,
        trunk=trainer.inputs.trunk,
        calibration=calibration,
        learned_from=sorted(learned_sources([e for e in learned if not e.is_scene])),
    )


def _in(season: str | None, examples: Sequence[Example]) -> list[Example]:
    return [example for example in examples if season in (None, season_of(example))]
