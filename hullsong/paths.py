"""Paths as callers give them."""

import os
from collections.abc import Iterable
from pathlib import Path

AnyPath = str | os.PathLike[str]
Paths = AnyPath | Iterable[AnyPath]


def as_path(path: AnyPath) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on "~name.wav".)


def as_given(paths: Paths) -> list[AnyPath]:
    """One path or several, still spelled as the caller did."""
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def as_paths(paths: Paths) -> list[Path]:
    return [*map(as_path, as_given(paths))]


def real_path(path: AnyPath) -> Path:
    """With links followed. Unlike `Path.resolve`, it does not raise on a loop of them."""
    return Path(os.path.realpath(path))
