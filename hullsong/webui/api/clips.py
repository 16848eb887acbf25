"""Routes about one clip, and people's verdicts on clips."""

from fastapi import APIRouter, Response

from hullsong.analysis.pictures import PictureKind
from hullsong.archive import Archive
from hullsong.checked import Checked
from hullsong.records.results import Clip, Review
from hullsong.webui.api.files import file_response


class Verdict(Checked):
    clip_ids: list[int]
    labels: list[str]
    reviewer: str
    note: str = ""
    present: bool = True
    offset_s: float | None = None
    duration_s: float | None = None
    band_hz: tuple[float, float] | None = None


def add_routes(router: APIRouter, archive: Archive) -> None:
    @router.get("/clips/{clip_id}")
    def clip(clip_id: int) -> Clip:
        """All that is known about a clip."""
        return archive.clip(clip_id)

    @router.get("/clips/{clip_id}/audio", response_class=Response)
    def audio(clip_id: int, speed: float = 1, context_s: float = 0) -> Response:
        """The clip as a WAV file at a comfortable volume. HTTP range requests are supported."""
        content = archive.audio(clip_id, speed=speed, context_s=context_s)
        return file_response("clip.wav", lambda path: path.write_bytes(content), is_download=False)

    @router.get("/clips/{clip_id}/spectrogram", response_class=Response)
    def spectrogram(clip_id: int) -> Response:
        """A small PNG picture."""
        return Response(archive.spectrogram(clip_id), media_type="image/png")

    @router.get("/clips/{clip_id}/pictures/{kind}", response_class=Response)
    def picture(clip_id: int, kind: PictureKind) -> Response:
        """A PNG picture with axes."""
        return Response(archive.picture(clip_id, kind), media_type="image/png")

    @router.get("/reviews")
    def reviews() -> list[Review]:
        """The verdicts that have not been undone, newest first."""
        return archive.reviews()

    @router.post("/reviews", status_code=201)
    def review(verdict: Verdict) -> Review:
        """Give a verdict on a clip, or on neighbouring clips."""
        return archive.review(**dict(verdict))

    @router.delete("/reviews/{review_id}")
    def undo_review(review_id: int) -> Review:
        """Undo a verdict."""
        return archive.undo_review(review_id)
