"""A clip in detail, as PNG pictures that read on a light or a dark page."""

from typing import Literal

PictureKind = Literal["context", "lofar", "demon", "bands", "track", "passage"]
# Of audio on each side of the clip, in the "context" picture.
CONTEXT_S = 30
# The span of the picture of a site's last minutes.
RECENT_S = 600
