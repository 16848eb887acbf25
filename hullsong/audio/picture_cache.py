"""Keep the latest pictures of sounds, as a page asks for them again at each return to it."""

import hashlib
import threading
from collections.abc import Callable, Hashable
from typing import Concatenate, ParamSpec, cast

from cachetools import LRUCache, cached
from cachetools.keys import hashkey

from hullsong.audio.sound import Sound

P = ParamSpec("P")
Draw = Callable[Concatenate[Sound, P], bytes]

# This holds about a hundred spectrograms.
_KEPT_BYTES = 32 << 20
_pictures: LRUCache[Hashable, bytes] = LRUCache(_KEPT_BYTES, getsizeof=len)
_lock = threading.Lock()


def cached_picture(draw: Draw[P]) -> Draw[P]:
    """Pictures are kept by the samples, since a clip's id may come to stand for other audio."""

    def key(sound: Sound, *others: Hashable, **named: Hashable) -> Hashable:
        digest = hashlib.sha256(sound.samples.tobytes()).digest()
        return hashkey(draw, digest, sound.rate_hz, *others, **named)

    return cast(Draw[P], cached(_pictures, key, _lock)(draw))
