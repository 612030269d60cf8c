"""The extensions that ask or tell the library something."""
from typing import Iterator

from routine import Routine, local
from vocabulary import Chapters, plain


def extensions() -> Iterator[Routine]:
    yield from plain("double", "shmemx_wtime")
    yield from plain("void", "shmemx_heap_usage", local("shmemx_heap_usage_t", "usage", "out"))


CHAPTERS: Chapters = {"Extensions": extensions}
