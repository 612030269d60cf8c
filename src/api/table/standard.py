"""The specification's routines, by its chapters."""
from __future__ import annotations

from dataclasses import replace
from typing import Iterator

from table import inline_forms as inline
from table.routine import CONTEXT, Parameter, Routine, Trait, local, row, symmetric
from table.vocabulary import (BARRIER, BITS, BITWISE_AMO, BLOCK, BY_TEAM, CMP, COMPLEX, DEST,
                              EXTENDED_AMO, GET, MOVING, NELEMS, NREDUCE, OLD_AMO, OLD_INTEGER, PE,
                              POINTEE, PUT, REAL, REDUCED, REDUCTIONS, RMA, SHORT, SIGNAL,
                              SIGNAL_WAIT, SIZE, SOURCE, STANDARD_AMO, STRIDES, SYNC, TEAM, VALUE,
                              Chapters, mask, plain, values)

OLD = Trait.DEPRECATED
COMPLETIONS = ("", "Completion::on_return"), ("_nbi", "LATER")


def setup() -> Iterator[Routine]:
    provided = local("int", "provided", "out")
    starts, asks = Trait.STARTS | Trait.COLLECTIVE, Trait.PURE | Trait.TRUTH
    yield from plain("void", "shmem_init", traits=starts)
    yield from plain("int", "shmem_init_thread", Parameter("int", "requested"), provided,
                     traits=starts | Trait.STATUS)
    yield from plain("void", "shmem_finalize", traits=BARRIER)
    yield from plain("void", "shmem_global_exit", Parameter("int", "status"),
                     traits=Trait.NEVER_RETURNS)
    yield from plain("void", "shmem_query_initialized", local("int", "initialized", "out"))
    yield from plain("void", "shmem_query_thread", provided)
    yield from plain("int", "shmem_my_pe", traits=Trait.PURE, inline=inline.MY_PE)
    yield from plain("int", "shmem_n_pes", traits=Trait.PURE, inline=inline.N_PES)
    yield from plain("int", "shmem_pe_accessible", PE, traits=asks, inline=inline.PE_ACCESSIBLE)
    yield from plain("int", "shmem_addr_accessible", replace(POINTEE, name="addr"), PE,
                     traits=asks, inline=inline.ADDR_ACCESSIBLE)
    yield from row("void *", "shmem_ptr", [POINTEE, PE], "team_ptr(CALL, SHMEM_TEAM_WORLD, ARGS)",
                   inline=inline.PTR)
    yield from plain("void", "shmem_info_get_version", local("int", "major", "out"),
                     local("int", "minor", "out"))
    yield from plain("void", "shmem_info_get_name", local("char", "name", "out", "array"))
    yield from plain("void", "shmem_pcontrol", Parameter("int", "level"), traits=Trait.VARIADIC)
    yield from plain("void", "start_pes", Parameter("int", "npes"), function="start_pes",
                     traits=starts | OLD)
    yield from plain("int", "_my_pe", traits=OLD, inline=inline.MY_PE)
    yield from plain("int", "_num_pes", function="n_pes", traits=OLD, inline=inline.N_PES)


def memory() -> Iterator[Routine]:
    for result, name, old_name, parameters, body in [
            ("void *", "malloc", "shmalloc", [SIZE], "allocate(CALL, 1, size)"),
            ("void *", "align", "shmemalign", values("size_t", "alignment size"),
             "allocate(CALL, ARGS)"),
            ("void *", "realloc", "shrealloc", [BLOCK, SIZE], "reallocate(CALL, ARGS)"),
            ("void", "free", "shfree", [BLOCK], "release(CALL, ARGS)")]:
        yield from row(result, f"shmem_{name}", parameters, body, BARRIER)
        yield from row(result, old_name, parameters, body, BARRIER | OLD, synonym=f"shmem_{name}")
    yield from plain("void *", "shmem_calloc", *values("size_t", "count size"), traits=BARRIER,
                     function="allocate_zeroed")
    # All of the heap is equally good for atomics and signals.
    yield from row("void *", "shmem_malloc_with_hints", [SIZE, Parameter("long", "hints")],
                   "allocate(CALL, 1, size)", BARRIER, synonym="shmem_malloc")


def teams() -> Iterator[Routine]:
    def new_team(config: str, its_mask: str, team: str) -> list[Parameter]:
        return [local("shmem_team_config_t", config, "in", optional=True), mask(its_mask),
                local("shmem_team_t", team, "out")]

    parent, source, dest = values("shmem_team_t", "parent_team src_team dest_team")
    for name, form in ("my_pe", inline.MY_PE), ("n_pes", inline.N_PES):
        yield from plain("int", f"shmem_team_{name}", TEAM, traits=Trait.PURE,
                         inline=inline.of_world(form))
    yield from plain("int", "shmem_team_get_config", TEAM, mask("config_mask"),
                     local("shmem_team_config_t", "config", "out"), traits=Trait.STATUS)
    yield from plain("int", "shmem_team_translate_pe", source, Parameter("int", "src_pe"), dest,
                     traits=Trait.PURE)
    yield from plain("int", "shmem_team_split_strided", parent, *values("int", "start stride size"),
                     *new_team("config", "config_mask", "new_team"), traits=BY_TEAM)
    yield from plain("int", "shmem_team_split_2d", parent, Parameter("int", "xrange"),
                     *new_team("xaxis_config", "xaxis_mask", "xaxis_team"),
                     *new_team("yaxis_config", "yaxis_mask", "yaxis_team"), traits=BY_TEAM)
    yield from plain("void", "shmem_team_destroy", TEAM, traits=Trait.COLLECTIVE)
    yield from plain("void *", "shmem_team_ptr", TEAM, POINTEE, PE)


def contexts() -> Iterator[Routine]:
    options = Parameter("long", "options")
    made = local("shmem_ctx_t", "ctx", "out")
    yield from row("int", "shmem_ctx_create", [options, made],
                   "team_create_ctx(CALL, SHMEM_TEAM_WORLD, ARGS)", Trait.STATUS)
    yield from plain("int", "shmem_team_create_ctx", TEAM, options, made, traits=Trait.STATUS)
    yield from plain("void", "shmem_ctx_destroy", CONTEXT)
    yield from plain("int", "shmem_ctx_get_team", CONTEXT, local("shmem_team_t", "team", "out"),
                     traits=Trait.STATUS)
    yield from plain("void", "shmem_ctx_session_start", CONTEXT, options,
                     local("shmem_ctx_session_config_t", "config", "in", optional=True),
                     mask("config_mask"))
    yield from plain("void", "shmem_ctx_session_stop", CONTEXT)


def rma() -> Iterator[Routine]:
    yield from row("void", "shmem_p", [symmetric("TYPE", "dest", "out"), VALUE, PE],
                   "p(CALL, CTX, ARGS)", types=RMA, context=True, inline=inline.put("&value", "1"))
    yield from row("TYPE", "shmem_g", [symmetric("TYPE", "source", "in"), PE],
                   "g(CALL, CTX, ARGS)", types=RMA, context=True,
                   inline=inline.get("&found", "1", " return found;"))
    for name, copy, small in (("put", PUT, inline.put("source", "nelems")),
                              ("get", GET, inline.get("dest", "nelems"))):
        for suffix, completion in COMPLETIONS:
            form = inline.GET_NBI if name + suffix == "get_nbi" else small
            yield from row("void", f"shmem_{name}{suffix}", [*copy, NELEMS, PE],
                           f"transfer<api::Transfer::Kind::{name}>(CALL, CTX, ARGS, BYTES, "
                           f"{completion})",
                           types=RMA, sizes=[*BITS, "mem"], context=True, inline=form)
        for prefix, counts, block, count in (("i", "nelems", "1", "nelems"),
                                             ("ib", "bsize nblocks", "bsize", "nblocks")):
            ends = [end.of(count, stride=stride.name, block=block)
                    for end, stride in zip(copy, STRIDES)]
            shape = f"{{dst, sst, {block}, {count}, BYTES}}"
            yield from row("void", f"shmem_{prefix}{name}",
                           [*ends, *STRIDES, *values("size_t", counts), PE],
                           f"{name}_strided(CALL, CTX, dest, source, {shape}, pe)",
                           types=RMA, sizes=BITS, context=True)


def atomics() -> Iterator[Routine]:
    changed = symmetric("TYPE", "dest", "inout")
    # The name, its deprecated form, the operation, its parameters and the operands passed on.
    operations = [
        ("fetch", "fetch", "fetch", [symmetric("TYPE", "source", "in")], "{}", EXTENDED_AMO),
        ("set", "set", "set", [symmetric("TYPE", "dest", "out"), VALUE], "value", EXTENDED_AMO),
        ("swap", "swap", "swap", [changed, VALUE], "value", EXTENDED_AMO),
        ("compare_swap", "cswap", "compare_swap", [changed, *values("TYPE", "cond value")],
         "value, cond", STANDARD_AMO),
        ("fetch_inc", "finc", "add", [changed], "1", STANDARD_AMO),
        ("inc", "inc", "add", [changed], "1", STANDARD_AMO),
        ("fetch_add", "fadd", "add", [changed, VALUE], "value", STANDARD_AMO),
        ("add", "add", "add", [changed, VALUE], "value", STANDARD_AMO),
        *[(f"{prefix}{name}", "", f"bit_{name}", [changed, VALUE], "value",
           BITWISE_AMO + OLD_AMO)
          for name in ("and", "or", "xor") for prefix in ("fetch_", "")],
    ]
    for name, old_name, operation, parameters, passed, types in operations:
        fetching = "fetch" in name or "swap" in name
        arguments = f"{parameters[0].name}, pe, {passed}"
        kind = f"<AtomicOp::{operation}, TYPE>"
        result, call = ("TYPE", "fetch_atomic") if fetching else ("void", "post_atomic")
        call += f"{kind}(CALL, CTX, {arguments})"
        mapped = inline.atomic(operation, parameters[0].name, passed, fetching)
        unlisted = OLD_AMO if operation.startswith("bit_") else []
        yield from row(result, f"shmem_atomic_{name}", [*parameters, PE], call, types=types,
                       nonstandard_types=unlisted, context=True, inline=mapped)
        if fetching:
            yield from row("void", f"shmem_atomic_{name}_nbi",
                           [local("TYPE", "fetch", "out"), *parameters, PE],
                           f"fetch_atomic_nbi{kind}(CALL, CTX, fetch, {arguments})", types=types,
                           nonstandard_types=unlisted, context=True)
        if old_name:
            newer_types = [name for name in types if name not in (*REAL, *OLD_AMO)]
            yield from row(result, f"shmem_{old_name}", [*parameters, PE], call, OLD, types=types,
                           nonstandard_types=newer_types, inline=mapped)


def signals() -> Iterator[Routine]:
    for suffix, completion in COMPLETIONS:
        yield from row(
            "void", f"shmem_put_signal{suffix}",
            [*PUT, NELEMS, *SIGNAL, Parameter("int", "sig_op"), PE],
            "put_signal(CALL, CTX, dest, source, nelems, {sig_addr, signal, sig_op}, pe, BYTES, "
            f"{completion})", types=RMA, sizes=[*BITS, "mem"], context=True)
    for name in "add", "set":
        yield from row("void", f"shmem_signal_{name}", [*SIGNAL, PE],
                       f"post_atomic<AtomicOp::{name}, uint64_t>(CALL, CTX, sig_addr, pe, signal)",
                       context=True, datatype=f"signal_{name}",
                       inline=inline.atomic(name, "sig_addr", "signal", False, "uint64_t"))
    yield from plain("uint64_t", "shmem_signal_fetch",
                     symmetric("uint64_t", "sig_addr", "in", is_flag=True),
                     inline=inline.SIGNAL_FETCH)
    yield from plain("uint64_t", "shmem_signal_wait_until", *SIGNAL_WAIT, function="await_value",
                     inline=inline.wait("sig_addr", then="return found;"))


def collectives() -> Iterator[Routine]:
    members = values("int", "PE_start logPE_stride PE_size")
    psync = symmetric("long", "pSync", "inout", "array")
    active_set, by_set = "ActiveSet{PE_start, logPE_stride, PE_size, pSync}", Trait.COLLECTIVE | OLD
    yield from plain("void", "shmem_barrier_all", traits=BARRIER | SYNC)
    yield from plain("void", "shmem_sync_all", traits=SYNC, synonym="shmem_sync")
    yield from plain("int", "shmem_team_sync", TEAM, function="sync", traits=SYNC | Trait.STATUS,
                     synonym="shmem_sync")
    for name, traits in ("barrier", BARRIER | SYNC), ("sync", SYNC):
        yield from row("void", f"shmem_{name}", [*members, psync], f"{name}(CALL, {active_set})",
                       traits | OLD)

    strided = [end.of("nelems", per_member=True, stride=stride.name)
               for end, stride in zip((DEST, SOURCE), STRIDES)]
    for name, declared, function, passed in [
            ("alltoall", MOVING["alltoall"], "alltoall", "{1, 1, 1, nelems, BYTES}"),
            ("alltoalls", [*strided, *STRIDES, NELEMS], "alltoall", "{dst, sst, 1, nelems, BYTES}"),
            ("broadcast", MOVING["broadcast"], "broadcast", "nelems, BYTES, PE_root"),
            ("collect", [DEST, SOURCE.of("nelems"), NELEMS], "collect", "nelems, BYTES, ROOM"),
            ("fcollect", MOVING["fcollect"], "fcollect", "nelems, BYTES")]:
        body = f"{function}(CALL, %s, dest, source, {passed})"
        yield from row("int", f"shmem_{name}", [TEAM, *declared], body % "team", BY_TEAM,
                       types=RMA, sizes=["mem"])
        yield from row("void", f"shmem_{name}", [*declared, *members, psync], body % active_set,
                       by_set, sizes=["32", "64"])

    to_all = [*REDUCED, Parameter("int", "nreduce"), *members,
              symmetric("TYPE", "pWrk", "inout", "array"), psync]
    for name, operator, types in REDUCTIONS:
        old_types = OLD_INTEGER + [each for each in REAL + COMPLEX if each in types]
        unlisted = [each for each in old_types if each not in types]
        yield from row("int", f"shmem_{name}_reduce", [TEAM, *REDUCED, NREDUCE],
                       "reduce(CALL, ARGS, REDUCTION)", BY_TEAM, operator=operator,
                       types=types + unlisted, nonstandard_types=unlisted)
        yield from row("void", f"shmem_{name}_to_all", to_all,
                       f"reduce_to_all(CALL, {active_set}, dest, source, nreduce, REDUCTION)",
                       by_set, operator=operator, types=old_types, generic=False)
    for name, kind in ("inscan", "inclusive"), ("exscan", "exclusive"):
        yield from row("int", f"shmem_sum_{name}",
                       [TEAM, DEST.of("nelems"), SOURCE.of("nelems"), NELEMS],
                       f"scan(CALL, ARGS, REDUCTION, coll::Scan::{kind})", BY_TEAM, operator="sum",
                       types=RMA + COMPLEX)


def synchronization() -> Iterator[Routine]:
    ivar, wanted = symmetric("TYPE", "ivar", "watched"), Parameter("TYPE", "cmp_value")
    scalar_types = [*STANDARD_AMO, *SHORT]
    one, long_one = [ivar, CMP, wanted], symmetric("long", "ivar", "watched")
    yield from row("void", "shmem_wait_until", one, "await_value(CALL, ARGS)", types=scalar_types,
                   inline=inline.wait("ivar"))
    yield from row("int", "shmem_test", one, "test_for(CALL, ARGS)", Trait.TRUTH,
                   types=scalar_types, inline=inline.TEST)
    yield from row("void", "shmem_wait_until", [long_one, CMP, Parameter("long", "cmp_value")],
                   "await_value(CALL, ARGS)", inline=inline.wait("ivar"))
    differs = "await_value(CALL, ivar, SHMEM_CMP_NE, cmp_value)"
    yield from row("void", "shmem_wait", [long_one, Parameter("long", "cmp_value")], differs,
                   OLD, inline=inline.wait("ivar", "SHMEM_CMP_NE"))
    yield from row("void", "shmem_wait", [ivar, wanted], differs, OLD, types=OLD_INTEGER,
                   generic=False, inline=inline.wait("ivar", "SHMEM_CMP_NE"))

    ivars = symmetric("TYPE", "ivars", "watched").of("nelems")
    status = local("int", "status", "in", optional=True).of("nelems")
    for verb, patience in ("wait_until", "wait"), ("test", "test"):
        for quantity in "all", "any", "some":
            result = "size_t" if quantity != "all" else "int" if verb == "test" else "void"
            traits = (Trait.INDEX if quantity == "any" else
                      Trait.TRUTH if result == "int" else Trait.NONE)
            indices = [local("size_t", "indices", "out").of("nelems")] * (quantity == "some")
            function = (f"{patience}_for_all(CALL" if quantity == "all"
                        else f"find_{quantity}(CALL, Patience::{patience}")
            for suffix, declared, passed in (
                    ("", wanted, "&cmp_value, 0"),
                    ("_vector", local("TYPE", "cmp_values", "in").of("nelems"), "cmp_values, 1")):
                yield from row(result, f"shmem_{verb}_{quantity}{suffix}",
                               [ivars, NELEMS, *indices, status, CMP, declared],
                               f"{function}, conditions(ivars, nelems, status, cmp, {passed})"
                               f"{', indices' if indices else ''})", traits,
                               types=scalar_types, nonstandard_types=SHORT)


def ordering() -> Iterator[Routine]:
    yield from row("void", "shmem_fence", [], "fence(CALL, CTX)", context=True, inline=inline.FENCE)
    yield from row("void", "shmem_quiet", [], "quiet(CALL, CTX)", context=True, inline=inline.QUIET)
    yield from row("void", "shmem_pe_quiet",
                   [local("int", "target_pes", "in").of("npes"), Parameter("size_t", "npes")],
                   "pe_quiet(CALL, CTX, ARGS)", context=True)


def locks() -> Iterator[Routine]:
    lock = symmetric("long", "lock", "inout", is_flag=True)
    yield from plain("void", "shmem_set_lock", lock, traits=Trait.AWAITS_LOCK)
    yield from plain("int", "shmem_test_lock", lock)
    yield from plain("void", "shmem_clear_lock", lock)


CHAPTERS: Chapters = {
    "Setup, exit and queries": setup,
    "Memory management": memory,
    "Teams": teams,
    "Contexts and sessions": contexts,
    "Remote memory access": rma,
    "Atomic memory operations": atomics,
    "Signals": signals,
    "Collectives": collectives,
    "Point-to-point synchronization": synchronization,
    "Memory ordering": ordering,
    "Locks": locks,
}
