"""Memory spaces, and the routines that queue their work on a CUDA stream."""
from typing import Iterator

from routine import Parameter, Routine, local, row, symmetric
from vocabulary import CMP, GET, NELEMS, PE, PUT, RMA, SIZE, TEAM, Chapters, plain, values

SPACE = Parameter("shmemx_space_t", "space")


def spaces() -> Iterator[Routine]:
    yield from plain("int", "shmemx_space_create", TEAM, Parameter("int", "kind"),
                     local("shmemx_space_t", "space", "out"))
    yield from plain("void", "shmemx_space_destroy", SPACE)
    yield from row("void *", "shmemx_space_malloc", [SPACE, SIZE],
                   "space_align(CALL, space, 1, size)")
    yield from plain("void *", "shmemx_space_calloc", SPACE, *values("size_t", "count size"))
    yield from plain("void *", "shmemx_space_align", SPACE, *values("size_t", "alignment size"))
    yield from plain("void", "shmemx_space_free", SPACE, symmetric("void", "ptr", "inout", "array"))


def streams() -> Iterator[Routine]:
    stream = Parameter("shmemx_stream_t", "stream")
    signal = [symmetric("uint64_t", "sig_addr", "inout"), Parameter("uint64_t", "signal"),
              Parameter("int", "sig_op")]
    for name, parameters, passed in [
            ("put", [*PUT, NELEMS], ""), ("get", [*GET, NELEMS], ""),
            ("put_signal", [*PUT, NELEMS, *signal], "{sig_addr, signal, sig_op}, ")]:
        yield from row("void", f"shmemx_{name}_on_stream", [*parameters, PE, stream],
                       f"{name}_on_stream(CALL, dest, source, nelems, BYTES, {passed}pe, stream)",
                       types=RMA, sizes=["mem"])
    yield from plain("void", "shmemx_signal_wait_until_on_stream",
                     symmetric("uint64_t", "sig_addr", "watched"), CMP,
                     Parameter("uint64_t", "cmp_value"), stream)
    yield from plain("void", "shmemx_barrier_on_stream", SPACE, stream)
    yield from plain("void", "shmemx_space_gpu_view", SPACE,
                     local("shmemx_gpu_view_t", "view", "out"))


CHAPTERS: Chapters = {"Memory spaces": spaces, "CUDA streams and kernels": streams}
