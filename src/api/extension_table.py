"""The extensions that ask or tell the library something."""
from typing import Iterator

from routine import Routine, local
from vocabulary import SIZE, Chapters, plain


def extensions() -> Iterator[Routine]:
    yield from plain("double", "shmemx_wtime")
    yield from plain("void", "shmemx_heap_usage", local("shmemx_heap_usage_t", "usage", "out"))
    yield from plain("void", "shmemx_ignore_races", local("void", "addr", "in", "address"), SIZE)
    yield from plain("void", "shmemx_profile_phase", local("char", "name", "in", "array"))


CHAPTERS: Chapters = {"Extensions": extensions}
