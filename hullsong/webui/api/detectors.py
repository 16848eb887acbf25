"""Routes for detectors and annotations."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, File, Form, Response, UploadFile, params
from pydantic import Field

from hullsong.archive import Archive
from hullsong.checked import Checked
from hullsong.errors import UnusableFileError, UnusableFilesError
from hullsong.records.detectors import (
    AnnotateReport,
    AnnotationFormat,
    Answer,
    Detections,
    DetectorInfo,
    DetectorList,
    Period,
    Presence,
    Questions,
    Span,
)
from hullsong.records.times import Moment
from hullsong.webui.api.files import download, saved
from hullsong.webui.api.turns import Turns, unless_cancelled
from hullsong.webui.examples import Examples

_ENDINGS = {"csv": ".csv", "raven": ".selections.txt", "audacity": ".audacity.zip"}


class Teaching(Checked):
    """An example is a clip's id, a span, or a key from /examples."""

    text: str | None = None
    examples: list[int | Span | str] = Field([])
    counter_examples: list[int | str] = Field([])
    labels: list[str] = Field([])
    afresh: bool = False
    channel: int = 1


class Answers(Checked):
    """By clip id. A span says yes, and where. Null takes an answer back."""

    answers: dict[int, Answer | Span | None]
    reviewer: str


def add_routes(router: APIRouter, archive: Archive) -> None:
    in_turn = [Depends(Turns().take, scope="function")]
    _add_teaching(router, archive, in_turn)
    _add_results(router, archive, in_turn)
    _add_annotations(router, archive)


def _add_teaching(router: APIRouter, archive: Archive, in_turn: list[params.Depends]) -> None:
    @router.get("/detectors")
    def list_detectors() -> DetectorList:
        """The latest version of each detector."""
        return DetectorList(detectors=archive.detectors.all())

    @router.post("/detectors", status_code=201, dependencies=in_turn)
    def add_detector(
        file: Annotated[UploadFile, File()], name: Annotated[str | None, Form()] = None
    ) -> DetectorInfo:
        """Take in a detector that was saved from another archive."""
        with saved([file]) as names:
            return archive.detectors.add(next(iter(names)), name=name)

    @router.get("/detectors/{name}")
    def detector(name: str) -> DetectorInfo:
        """A detector's card, its error rates and its versions."""
        return archive.detectors.get(name)

    @router.delete("/detectors/{name}", status_code=204)
    def remove_detector(name: str) -> None:
        """Delete every version, and the validation answers. Reviews are kept."""
        archive.detectors.remove(name)

    @router.post("/detectors/{name}/teach", status_code=201, dependencies=in_turn)
    def teach(name: str, teaching: Teaching) -> DetectorInfo:
        """Make a detector, or its next version."""
        given: dict[str, Any] = {
            side: [Examples(archive).find(e) if isinstance(e, str) else e for e in examples]
            for side, examples in teaching
            if side.endswith("examples")
        }
        return archive.teach(name, **dict(teaching) | given)

    @router.post("/detectors/{name}/restore", status_code=201, dependencies=in_turn)
    def restore(name: str, version: int) -> DetectorInfo:
        """Copy an earlier version as the newest."""
        return archive.detectors.restore(name, version)

    @router.post("/detectors/{name}/round")
    def draw_round(name: str) -> Questions:
        """Draw the ten clips that would teach it most, unless a round is still open."""
        return archive.detectors.round(name)

    @router.post("/detectors/{name}/validation", dependencies=in_turn)
    def validate(name: str, size: int | None = None) -> Questions:
        """Draw the validation sample if there is none. A size draws it again."""
        return archive.detectors.validate(name, size=size, on_progress=unless_cancelled)

    @router.get("/detectors/{name}/questions")
    def questions(name: str, purpose: Literal["round", "validation"]) -> Questions:
        """This version's rounds or its validation sample, with the answers so far."""
        return archive.detectors.questions(name, purpose)

    @router.post("/detectors/{name}/answers")
    def answer(name: str, given: Answers) -> Questions:
        """Say whether the sound is in some clips."""
        return archive.detectors.answer(name, given.answers, reviewer=given.reviewer)

    @router.get("/detectors/{name}/file", response_class=Response)
    def save(name: str, version: int | None = None) -> Response:
        """Download the detector with its card."""
        own = archive.detectors.get(name).name
        return download(
            f"{own}.safetensors", lambda out: archive.detectors.save(own, out, version=version)
        )


def _add_results(router: APIRouter, archive: Archive, in_turn: list[params.Depends]) -> None:
    @router.get("/detectors/{name}/detections", response_model=Detections, dependencies=in_turn)
    def detect(
        name: str,
        min_probability: float | None = None,
        site: str | None = None,
        after: Moment | None = None,
        before: Moment | None = None,
        format: AnnotationFormat | None = None,
    ) -> Detections | Response:
        """Every place where it finds its sound. With a format, a file to download."""
        run = partial(archive.detect, name, site=site, after=after, before=before)
        run = partial(run, min_probability=min_probability, on_progress=unless_cancelled)
        if format is None:
            return run()
        file_name = f"{archive.detectors.get(name).name}-detections{_ENDINGS[format]}"
        return download(file_name, lambda out: run(out=out, format=format))

    @router.get("/detectors/{name}/presence", response_model=Presence, dependencies=in_turn)
    def presence(
        name: str,
        by: Period = "day",
        site: str | None = None,
        after: Moment | None = None,
        before: Moment | None = None,
        format: Literal["csv"] | None = None,
    ) -> Presence | Response:
        """The time present in each period, beside the effort. With a format, a file to download."""
        run = partial(archive.presence, name, by=by, site=site, after=after, before=before)
        run = partial(run, on_progress=unless_cancelled)
        if format is None:
            return run()
        file_name = f"{archive.detectors.get(name).name}-presence-by-{by}.csv"
        return download(file_name, lambda out: run(out=out))


def _add_annotations(router: APIRouter, archive: Archive) -> None:
    @router.post("/annotations")
    def annotate(
        file: Annotated[list[UploadFile], File()],
        reviewer: Annotated[str, Form(description="For rows that name nobody.")],
        audio: Annotated[list[str] | None, Form(description="Indexed recordings' names.")] = None,
        label: Annotated[str | None, Form()] = None,
        label_column: Annotated[str | None, Form()] = None,
        site: Annotated[str | None, Form()] = None,
    ) -> AnnotateReport:
        """Store Raven, Audacity, Ketos, APLOSE or CSV tables as reviews, once each."""
        archive.ping()  # Or the folder of an archive that has gone would be made anew.
        keys = Examples(archive).keep((each.filename or "", each.file) for each in file)
        options = {"label": label, "label_column": label_column, "site": site}
        return annotate_sent(archive, keys, audio=audio or (), reviewer=reviewer, **options)

    @router.get("/annotations", response_class=Response)
    def export_reviews(format: AnnotationFormat = "csv") -> Response:
        """Download every review."""
        write = partial(archive.export_reviews, format=format)
        return download(f"hullsong-reviews{_ENDINGS[format]}", write)


def annotate_sent(archive: Archive, keys: list[str], **options: Any) -> AnnotateReport:
    """Tables are named as they were sent, and not by where the server keeps them."""
    try:
        report = archive.annotate(list(map(Examples(archive).find, keys)), **options)
    except UnusableFilesError as error:
        errors = [UnusableFileError(Path(each.path).name, each.reason) for each in error.errors]
        raise UnusableFilesError(errors) from error
    for each in report.skipped:
        each.path = Path(each.path).name
    return report
