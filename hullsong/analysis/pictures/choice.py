"""From a kind of picture to the picture."""

from hullsong.analysis.pictures import CONTEXT_S, PictureKind, of_sound, of_traffic
from hullsong.db import Session
from hullsong.errors import HullsongError
from hullsong.index.clips.describe import describe_clip, read_sound


def draw_picture(session: Session, clip_id: int, kind: PictureKind) -> bytes:
    clip = describe_clip(session, clip_id)
    match kind:
        case "context":
            from_s = max(0, clip.offset_s - CONTEXT_S)
            return of_sound.context_picture(read_sound(session, clip_id, CONTEXT_S), from_s, clip)
        case "lofar":
            return of_sound.lofar_picture(read_sound(session, clip_id))
        case "demon":
            return of_sound.demon_picture(read_sound(session, clip_id))
        case "bands":
            return of_sound.bands_picture(clip.levels)
        case "track":
            return of_traffic.track_picture(session, clip)
        case "passage":
            return of_traffic.passage_picture(session, clip)
    raise HullsongError(f"There is no picture called {kind!r}.")
