"""Commands that train, judge and choose models."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from hullsong.archive import Archive
from hullsong.clapp.settings import Tuning
from hullsong.cli import display, options
from hullsong.cli.progress import showing_progress
from hullsong.datasets.splits import SplitBy


def _setting(field: str, help: str, metavar: str = "N") -> Any:
    default = Tuning.model_fields[field].default
    shown = ",".join(default) if isinstance(default, list) else default
    return Option(metavar=metavar, help=f"{help} Default: {shown}.", rich_help_panel="Tuning")


_DatasetPath = Annotated[
    Path | None, Option(metavar="PATH", help="A data set. Default: the archive's labelled clips.")
]
_Split = Annotated[SplitBy, Option(help="What the test side shares none of.")]
_AllowLeaks = Annotated[
    bool, Option("--allow-leaks", help="Accept a vessel on both sides, and mark it.")
]
_Losses = Annotated[str | None, _setting("losses", "Which losses to add.", "NAMES")]
_Fields = Annotated[
    str | None, _setting("caption_fields", "What captions say; time is the fourth.", "FIELDS")
]
_Steps = Annotated[int | None, _setting("steps", "The most batches.")]
_BatchSize = Annotated[int | None, _setting("batch_size", "Clips in a batch.")]
_Rate = Annotated[float | None, _setting("learning_rate", "Adam's, before cosine decay.", "RATE")]
_Rank = Annotated[int | None, _setting("rank", "LoRA's rank.")]
_AudioBlocks = Annotated[
    int | None, _setting("audio_blocks", "Audio blocks to adapt besides the projection.")
]
_TextBlocks = Annotated[
    int | None, _setting("text_blocks", "Text blocks to adapt besides the projection.")
]
_Views = Annotated[int | None, _setting("views", "Versions of each clip; 1 means no augmentation.")]
_Anchor = Annotated[
    float | None, _setting("anchor_weight", "How hard to hold on to old knowledge.", "WEIGHT")
]
_Seed = Annotated[int | None, _setting("seed", "Fixes the split and the batches.")]


def _tuning(arguments: dict[str, Any]) -> Tuning:
    """From a command's arguments, which are named as the fields are."""
    given = {field: arguments[field] for field in Tuning.model_fields}
    return Tuning.checked(
        **{f: options.split_commas(v) if isinstance(v, str) else v for f, v in given.items()}
    )


def train(
    kind: Annotated[Literal["clapp"], Argument(help="clapp tunes the encoders that search uses.")],
    dataset: _DatasetPath = None,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="For the new model.")] = None,
    base: Annotated[
        str | None, Option(metavar="NAME", help="The model to start from. Default: the archive's.")
    ] = None,
    backbone: Annotated[
        str | None, Option(metavar="NAME", help="Start from a bare backbone, such as imagebind.")
    ] = None,
    use: Annotated[bool, Option("--use", help="Switch the archive to the new model.")] = False,
    split: _Split = "vessel",
    allow_leaks: _AllowLeaks = False,
    losses: _Losses = None,
    caption_fields: _Fields = None,
    steps: _Steps = None,
    batch_size: _BatchSize = None,
    learning_rate: _Rate = None,
    rank: _Rank = None,
    audio_blocks: _AudioBlocks = None,
    text_blocks: _TextBlocks = None,
    views: _Views = None,
    anchor_weight: _Anchor = None,
    seed: _Seed = None,
    as_json: options.AsJson = False,
    archive: options.ArchiveFolder = None,
) -> None:
    """Tune a model to your own waters. If it is stopped, the same command goes on."""
    tuning = _tuning(locals())
    with Archive(archive) as opened, showing_progress() as on_progress:
        report = opened.train_clapp(
            dataset,
            name=name,
            base=base,
            backbone=backbone,
            split=split,
            allow_leaks=allow_leaks,
            tuning=tuning,
            on_progress=on_progress,
        )
        if use:
            opened.index(model=report.model, on_progress=on_progress)
    display.show_warnings(report.evaluation.warnings)
    if as_json:
        display.show_json(report)
        return
    display.show_evaluation(report.evaluation)
    advice = (
        "The archive now uses it." if use else f"To use it: hullsong models --use {report.model}"
    )
    display.output.print(f"Saved the model {report.model}. {advice}")


def evaluate(
    dataset: _DatasetPath = None,
    model: options.Model = None,
    split: _Split = "vessel",
    allow_leaks: _AllowLeaks = False,
    cross_domain: Annotated[
        Path | None, Option(metavar="PATH", help="Also tune, then test on this other data set.")
    ] = None,
    one_percent: Annotated[
        bool, Option("--one-percent", help="Also tune on 1% of the training clips.")
    ] = False,
    ablate: Annotated[
        bool, Option("--ablate", help="Also tune with every choice of caption fields and losses.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For the report. Default: in the archive.")
    ] = None,
    losses: _Losses = None,
    caption_fields: _Fields = None,
    steps: _Steps = None,
    batch_size: _BatchSize = None,
    learning_rate: _Rate = None,
    rank: _Rank = None,
    audio_blocks: _AudioBlocks = None,
    text_blocks: _TextBlocks = None,
    views: _Views = None,
    anchor_weight: _Anchor = None,
    seed: _Seed = None,
    as_json: options.AsJson = False,
    archive: options.ArchiveFolder = None,
) -> None:
    """Score a model on vessels that it has not heard, beside baselines."""
    tuning = _tuning(locals())
    with Archive(archive) as opened, showing_progress() as on_progress:
        evaluation = opened.evaluate(
            dataset,
            model=model,
            split=split,
            allow_leaks=allow_leaks,
            cross_domain=cross_domain,
            one_percent=one_percent,
            ablate=ablate,
            tuning=tuning,
            out=out,
            on_progress=on_progress,
        )
    display.show_warnings(evaluation.warnings)
    (display.show_json if as_json else display.show_evaluation)(evaluation)


def models(
    use: Annotated[
        str | None,
        Option(metavar="NAME", help="Embed the archive with this model, then switch to it."),
    ] = None,
    as_json: options.AsJson = False,
    archive: options.ArchiveFolder = None,
) -> None:
    """List the models, or choose the archive's."""
    with Archive(archive) as opened:
        if use:
            with showing_progress() as on_progress:
                opened.index(model=use, on_progress=on_progress)
        listed = opened.models()
    (display.show_json if as_json else display.show_models)(listed)
