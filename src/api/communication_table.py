"""The extensions that communicate."""
from typing import Iterator

from routine import Parameter, Routine, local, symmetric
from vocabulary import PE, SIZE, Chapters, plain


def messages() -> Iterator[Routine]:
    yield from plain("int", "shmemx_am_register", Parameter("shmemx_am_handler_t", "handler"))
    head = [Parameter("int", "handler"), local("uint64_t", "args", "in", "array"),
            Parameter("size_t", "nargs")]
    carried = [local("void", "source", "in", "array"), SIZE]
    delivered = [symmetric("void", "dest", "out", "array"), *carried]
    for name, rest in [("request", [*carried, PE]), ("request_long", [*delivered, PE]),
                       ("reply", carried), ("reply_long", delivered)]:
        yield from plain("void", f"shmemx_am_{name}", *head, *rest)
    yield from plain("size_t", "shmemx_am_poll")
    yield from plain("void", "shmemx_am_quiet")


CHAPTERS: Chapters = {"Active messages": messages}
