"""The extensions that communicate."""
from dataclasses import replace
from typing import Iterator

from routine import Parameter, Routine, local, row, symmetric
from vocabulary import (BITWISE_REDUCE, COMPLEX, DEST, NELEMS, PE, RMA, SIZE, SOURCE, TEAM, VALUE,
                        Chapters, plain)


def collectives() -> Iterator[Routine]:
    request = local("shmemx_req_h", "request", "out")
    started = "api::Started{team, request}"
    yield from plain("int", "shmemx_barrier_all_nb", request)
    yield from row("int", "shmemx_sync_all_nb", [request],
                   "sync(CALL, api::Started{SHMEM_TEAM_WORLD, request})")
    yield from row("int", "shmemx_team_sync_nb", [TEAM, request], f"sync(CALL, {started})")
    for name, declared, passed in [
            ("alltoall", [NELEMS], "{1, 1, 1, nelems, BYTES}"),
            ("broadcast", [NELEMS, Parameter("int", "PE_root")], "nelems, BYTES, PE_root"),
            ("fcollect", [NELEMS], "nelems, BYTES")]:
        yield from row("int", f"shmemx_{name}_nb", [TEAM, DEST, SOURCE, *declared, request],
                       f"{name}(CALL, {started}, dest, source, {passed})", types=RMA, sizes=["mem"])
    for names, prefix, types in [(("and", "or", "xor"), "bit_", BITWISE_REDUCE),
                                 (("max", "min"), "", RMA), (("sum", "prod"), "", RMA + COMPLEX)]:
        for name in names:
            yield from row("int", f"shmemx_{name}_reduce_nb",
                           [TEAM, DEST, SOURCE, Parameter("size_t", "nreduce"), request],
                           f"reduce(CALL, {started}, dest, source, nreduce, "
                           f"coll::reduction<TYPE>(coll::Operator::{prefix}{name}))", types=types)
    for name in "test", "wait":
        yield from plain("int", f"shmemx_req_{name}", replace(request, direction="inout"))

    ragged = [TEAM, DEST, Parameter("size_t", "dest_nelems"),
              symmetric("size_t", "dest_counts", "out", "array"), SOURCE,
              *(symmetric("size_t", f"source_{name}", "in", "array")
                for name in ("offsets", "counts"))]
    yield from row("int", "shmemx_alltoallv", ragged, "alltoallv(CALL, ARGS, BYTES)", types=RMA,
                   sizes=["mem"])


def atomics() -> Iterator[Routine]:
    add = [symmetric("TYPE", "dest", "inout"), VALUE, PE]
    real = ["float", "double"]
    operation = "<AtomicOp::real_add, TYPE>(CALL, CTX"
    yield from row("void", "shmemx_atomic_add", add, f"post_atomic{operation}, dest, pe, value)",
                   types=real, context=True)
    yield from row("TYPE", "shmemx_atomic_fetch_add", add,
                   f"fetch_atomic{operation}, dest, pe, value)", types=real, context=True)
    yield from row("void", "shmemx_atomic_fetch_add_nbi", [local("TYPE", "fetch", "out"), *add],
                   f"fetch_atomic_nbi{operation}, fetch, dest, pe, value)", types=real,
                   context=True)


def messages() -> Iterator[Routine]:
    yield from row("int", "shmemx_am_register", [Parameter("shmemx_am_handler_t", "handler")],
                   "am_register(CALL, {handler})")
    yield from row("int", "shmemx_am_register_with",
                   [Parameter("shmemx_am_user_handler_t", "handler"),
                    local("void", "user", "inout", "address")],
                   "am_register(CALL, {nullptr, handler, user})")
    head = [Parameter("int", "handler"), local("uint64_t", "args", "in", "array"),
            Parameter("size_t", "nargs")]
    carried = [local("void", "source", "in", "array"), SIZE]
    delivered = [symmetric("void", "dest", "out", "array"), *carried]
    for name, rest in [("request", [*carried, PE]), ("request_long", [*delivered, PE]),
                       ("reply", carried), ("reply_long", delivered)]:
        yield from plain("void", f"shmemx_am_{name}", *head, *rest)
    yield from plain("size_t", "shmemx_am_poll")
    yield from plain("void", "shmemx_am_quiet")


CHAPTERS: Chapters = {
    "Non-blocking and irregular collectives": collectives,
    "Floating-point atomics": atomics,
    "Active messages": messages,
}
