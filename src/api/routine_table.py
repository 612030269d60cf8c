"""Every routine that the library exports, by chapter of the specification."""
from typing import Callable, Iterator

from routine import C_TYPES, Routine, row

REAL = "float double longdouble".split()
COMPLEX = "complexf complexd".split()
RMA = [name for name in C_TYPES if name not in COMPLEX]
BITWISE_AMO = "uint ulong ulonglong int32 int64 uint32 uint64".split()
STANDARD_AMO = ["int", "long", "longlong", *BITWISE_AMO, "size", "ptrdiff"]
EXTENDED_AMO = ["float", "double", *STANDARD_AMO]
BITWISE_REDUCE = [name for name in RMA if name.startswith(("u", "size")) or name[-1].isdigit()]
SHORT = ["short", "ushort"]
OLD_AMO = "int long longlong".split()
OLD_INTEGER = ["short", *OLD_AMO]

BITS = "8 16 32 64 128".split()
TEAM = "shmem_team_t team"
COPY = "TYPE *dest, const TYPE *source"
STRIDES = "ptrdiff_t dst, ptrdiff_t sst"
SET = "int PE_start, int logPE_stride, int PE_size"
ACTIVE_SET = "ActiveSet{PE_start, logPE_stride, PE_size, pSync}"
CONFIG = "const shmem_team_config_t *{0}config, long {1}mask, shmem_team_t *{2}team"


def plain(signature: str, function: str = "", deprecated: bool = False) -> Iterator[Routine]:
    """A routine that hands its arguments to the function of its own name, or to `function`."""
    name = function or signature.split("(")[0].split()[-1].split("_", 1)[1]
    call = f"{name}(CALL)" if signature.endswith("(void)") else f"{name}(CALL, ARGS)"
    return row(signature, call, deprecated=deprecated)


def setup() -> Iterator[Routine]:
    yield from plain("void shmem_init(void)")
    yield from plain("int shmem_init_thread(int requested, int *provided)")
    yield from plain("void shmem_finalize(void)")
    yield from plain("void shmem_global_exit(int status)")
    yield from plain("void shmem_query_initialized(int *initialized)")
    yield from plain("void shmem_query_thread(int *provided)")
    yield from plain("int shmem_my_pe(void)")
    yield from plain("int shmem_n_pes(void)")
    yield from plain("int shmem_pe_accessible(int pe)")
    yield from plain("int shmem_addr_accessible(const void *addr, int pe)")
    yield from row("void *shmem_ptr(const void *dest, int pe)",
                   "team_ptr(CALL, SHMEM_TEAM_WORLD, ARGS)")
    yield from plain("void shmem_info_get_version(int *major, int *minor)")
    yield from plain("void shmem_info_get_name(char *name)")
    yield from plain("void shmem_pcontrol(int level, ...)")
    yield from plain("void start_pes(int npes)", "start_pes", deprecated=True)
    yield from plain("int _my_pe(void)", deprecated=True)
    yield from plain("int _num_pes(void)", "n_pes", deprecated=True)


def memory() -> Iterator[Routine]:
    for signature, (name, old_name), call in [
            ("void *{}(size_t size)", ("malloc", "shmalloc"), "allocate(CALL, 1, size)"),
            ("void *{}(size_t alignment, size_t size)", ("align", "shmemalign"),
             "allocate(CALL, ARGS)"),
            ("void *{}(void *ptr, size_t size)", ("realloc", "shrealloc"),
             "reallocate(CALL, ARGS)"),
            ("void {}(void *ptr)", ("free", "shfree"), "release(CALL, ARGS)")]:
        yield from row(signature.format(f"shmem_{name}"), call)
        yield from row(signature.format(old_name), call, deprecated=True)
    yield from plain("void *shmem_calloc(size_t count, size_t size)", "allocate_zeroed")
    yield from plain("void *shmem_malloc_with_hints(size_t size, long hints)", "allocate_hinted")


def teams() -> Iterator[Routine]:
    yield from plain(f"int shmem_team_my_pe({TEAM})")
    yield from plain(f"int shmem_team_n_pes({TEAM})")
    yield from plain(
        f"int shmem_team_get_config({TEAM}, long config_mask, shmem_team_config_t *config)")
    yield from plain(
        "int shmem_team_translate_pe(shmem_team_t src_team, int src_pe, shmem_team_t dest_team)")
    yield from plain("int shmem_team_split_strided(shmem_team_t parent_team, int start, "
                     f"int stride, int size, {CONFIG.format('', 'config_', 'new_')})")
    yield from plain("int shmem_team_split_2d(shmem_team_t parent_team, int xrange, "
                     f"{CONFIG.format(*['xaxis_'] * 3)}, {CONFIG.format(*['yaxis_'] * 3)})")
    yield from plain(f"void shmem_team_destroy({TEAM})")
    yield from plain(f"void *shmem_team_ptr({TEAM}, const void *dest, int pe)")


def contexts() -> Iterator[Routine]:
    yield from row("int shmem_ctx_create(long options, shmem_ctx_t *ctx)",
                   "team_create_ctx(CALL, SHMEM_TEAM_WORLD, ARGS)")
    yield from plain(f"int shmem_team_create_ctx({TEAM}, long options, shmem_ctx_t *ctx)")
    yield from plain("void shmem_ctx_destroy(shmem_ctx_t ctx)")
    yield from plain("int shmem_ctx_get_team(shmem_ctx_t ctx, shmem_team_t *team)")
    yield from plain("void shmem_ctx_session_start(shmem_ctx_t ctx, long options, "
                     "const shmem_ctx_session_config_t *config, long config_mask)")
    yield from plain("void shmem_ctx_session_stop(shmem_ctx_t ctx)")


def rma() -> Iterator[Routine]:
    mapped = "*(volatile ALIASED *)mapped"
    yield from row("void shmem_p(TYPE *dest, TYPE value, int pe)", "p(CALL, CTX, ARGS)",
                   types=RMA, context=True, inline=f"{mapped} = value;")
    yield from row("TYPE shmem_g(const TYPE *source, int pe)", "g(CALL, CTX, ARGS)",
                   types=RMA, context=True, inline=f"return {mapped};")
    for name in "put", "get":
        for suffix, completion in ("", "on_return"), ("_nbi", "at_quiet"):
            yield from row(f"void shmem_{name}{suffix}({COPY}, size_t nelems, int pe)",
                           f"{name}(CALL, CTX, ARGS, BYTES, Completion::{completion})",
                           types=RMA, sizes=[*BITS, "mem"], context=True)
        yield from row(f"void shmem_i{name}({COPY}, {STRIDES}, size_t nelems, int pe)",
                       f"{name}_strided(CALL, CTX, dest, source, "
                       "{dst, sst, 1, nelems, BYTES}, pe)", types=RMA, sizes=BITS, context=True)
        yield from row(
            f"void shmem_ib{name}({COPY}, {STRIDES}, size_t bsize, size_t nblocks, int pe)",
            f"{name}_strided(CALL, CTX, dest, source, {{dst, sst, bsize, nblocks, BYTES}}, pe)",
            types=RMA, sizes=BITS, context=True)


def atomics() -> Iterator[Routine]:
    # The name, its deprecated form, the operation, its operands as declared and as passed on.
    operations = [
        ("fetch", "fetch", "fetch", "", "{}", EXTENDED_AMO),
        ("set", "set", "set", ", TYPE value", "value", EXTENDED_AMO),
        ("swap", "swap", "swap", ", TYPE value", "value", EXTENDED_AMO),
        ("compare_swap", "cswap", "compare_swap", ", TYPE cond, TYPE value", "value, cond",
         STANDARD_AMO),
        ("fetch_inc", "finc", "add", "", "1", STANDARD_AMO),
        ("inc", "inc", "add", "", "1", STANDARD_AMO),
        ("fetch_add", "fadd", "add", ", TYPE value", "value", STANDARD_AMO),
        ("add", "add", "add", ", TYPE value", "value", STANDARD_AMO),
        *[(f"{prefix}{name}", "", f"bit_{name}", ", TYPE value", "value", BITWISE_AMO)
          for name in ("and", "or", "xor") for prefix in ("fetch_", "")],
    ]
    for name, old_name, operation, declared, passed, types in operations:
        fetching = "fetch" in name or "swap" in name
        target = "const TYPE *source" if name == "fetch" else "TYPE *dest"
        parameters = f"{target}{declared}, int pe"
        arguments = f"{target.split('*')[1]}, pe, {passed}"
        kind = f"<AtomicOp::{operation}, TYPE>"
        result, call = ("TYPE", "fetch_atomic") if fetching else ("void", "post_atomic")
        call += f"{kind}(CALL, CTX, {arguments})"
        yield from row(f"{result} shmem_atomic_{name}({parameters})", call, types=types,
                       context=True)
        if fetching:
            yield from row(f"void shmem_atomic_{name}_nbi(TYPE *fetch, {parameters})",
                           f"fetch_atomic_nbi{kind}(CALL, CTX, fetch, {arguments})", types=types,
                           context=True)
        if old_name:
            newer_types = [name for name in types if name not in (*REAL, *OLD_AMO)]
            yield from row(f"{result} shmem_{old_name}({parameters})", call, types=types,
                           nonstandard_types=newer_types, deprecated=True)


def signals() -> Iterator[Routine]:
    signal = "uint64_t *sig_addr, uint64_t signal"
    for suffix, completion in ("", "on_return"), ("_nbi", "at_quiet"):
        yield from row(
            f"void shmem_put_signal{suffix}({COPY}, size_t nelems, {signal}, int sig_op, int pe)",
            "put_signal(CALL, CTX, dest, source, nelems, {sig_addr, signal, sig_op}, pe, BYTES, "
            f"Completion::{completion})", types=RMA, sizes=[*BITS, "mem"], context=True)
    for name in "add", "set":
        yield from row(f"void shmem_signal_{name}({signal}, int pe)",
                       f"post_atomic<AtomicOp::{name}, uint64_t>(CALL, CTX, sig_addr, pe, signal)",
                       context=True)
    yield from plain("uint64_t shmem_signal_fetch(const uint64_t *sig_addr)")
    yield from plain(
        "uint64_t shmem_signal_wait_until(uint64_t *sig_addr, int cmp, uint64_t cmp_value)")


def collectives() -> Iterator[Routine]:
    yield from plain("void shmem_barrier_all(void)")
    yield from plain("void shmem_sync_all(void)")
    yield from plain(f"int shmem_team_sync({TEAM})", "sync")
    for name in "barrier", "sync":
        yield from row(f"void shmem_{name}({SET}, long *pSync)", f"{name}(CALL, {ACTIVE_SET})",
                       deprecated=True)

    for name, declared, passed in [
            ("alltoall", "size_t nelems", "{1, 1, 1, nelems, BYTES}"),
            ("alltoalls", f"{STRIDES}, size_t nelems", "{dst, sst, 1, nelems, BYTES}"),
            ("broadcast", "size_t nelems, int PE_root", "nelems, BYTES, PE_root"),
            ("collect", "size_t nelems", "nelems, BYTES"),
            ("fcollect", "size_t nelems", "nelems, BYTES")]:
        call = f"{name.removesuffix('s')}(CALL, %s, dest, source, {passed})"
        yield from row(f"int shmem_{name}({TEAM}, {COPY}, {declared})", call % "team",
                       types=RMA, sizes=["mem"])
        yield from row(f"void shmem_{name}({COPY}, {declared}, {SET}, long *pSync)",
                       call % ACTIVE_SET, sizes=["32", "64"], deprecated=True)

    for names, prefix, types, old_types in [
            (("and", "or", "xor"), "bit_", BITWISE_REDUCE, OLD_INTEGER),
            (("max", "min"), "", RMA, OLD_INTEGER + REAL),
            (("sum", "prod"), "", RMA + COMPLEX, OLD_INTEGER + REAL + COMPLEX)]:
        for name in names:
            reduction = f"coll::reduction<TYPE>(coll::Operator::{prefix}{name})"
            yield from row(f"int shmem_{name}_reduce({TEAM}, {COPY}, size_t nreduce)",
                           f"reduce(CALL, ARGS, {reduction})", types=types)
            yield from row(
                f"void shmem_{name}_to_all({COPY}, int nreduce, {SET}, TYPE *pWrk, long *pSync)",
                f"reduce_to_all(CALL, {ACTIVE_SET}, dest, source, nreduce, {reduction})",
                types=old_types, generic=False, deprecated=True)
    for name, kind in ("inscan", "inclusive"), ("exscan", "exclusive"):
        yield from row(f"int shmem_sum_{name}({TEAM}, {COPY}, size_t nelems)",
                       "scan(CALL, ARGS, coll::reduction<TYPE>(coll::Operator::sum), "
                       f"coll::Scan::{kind})", types=RMA + COMPLEX)


def synchronization() -> Iterator[Routine]:
    one = "TYPE *ivar, int cmp, TYPE cmp_value"
    scalar_types = [*STANDARD_AMO, *SHORT]
    yield from row(f"void shmem_wait_until({one})", "wait_for(CALL, ARGS)", types=scalar_types)
    yield from row(f"int shmem_test({one})", "test_for(CALL, ARGS)", types=scalar_types)
    yield from plain("void shmem_wait_until(long *ivar, int cmp, long cmp_value)", "wait_for")
    differs = "wait_for(CALL, ivar, SHMEM_CMP_NE, cmp_value)"
    yield from row("void shmem_wait(long *ivar, long cmp_value)", differs, deprecated=True)
    yield from row("void shmem_wait(TYPE *ivar, TYPE cmp_value)", differs, types=OLD_INTEGER,
                   generic=False, deprecated=True)

    for verb, patience in ("wait_until", "wait"), ("test", "test"):
        for quantity in "all", "any", "some":
            result = "size_t" if quantity != "all" else "int" if verb == "test" else "void"
            indices = ("size_t *indices, ", ", indices") if quantity == "some" else ("", "")
            function = (f"{patience}_for_all(CALL" if quantity == "all"
                        else f"find_{quantity}(CALL, Patience::{patience}")
            for suffix, declared, passed in (
                    ("", "TYPE cmp_value", "&cmp_value, 0"),
                    ("_vector", "const TYPE *cmp_values", "cmp_values, 1")):
                yield from row(
                    f"{result} shmem_{verb}_{quantity}{suffix}(TYPE *ivars, size_t nelems, "
                    f"{indices[0]}const int *status, int cmp, {declared})",
                    f"{function}, conditions(ivars, nelems, status, cmp, {passed}){indices[1]})",
                    types=scalar_types, nonstandard_types=SHORT)


def ordering() -> Iterator[Routine]:
    yield from row("void shmem_fence(void)", "fence(CALL, CTX)", context=True)
    yield from row("void shmem_quiet(void)", "quiet(CALL, CTX)", context=True)
    yield from row("void shmem_pe_quiet(const int *target_pes, size_t npes)",
                   "pe_quiet(CALL, CTX, ARGS)", context=True)


def locks() -> Iterator[Routine]:
    yield from plain("void shmem_set_lock(long *lock)")
    yield from plain("int shmem_test_lock(long *lock)")
    yield from plain("void shmem_clear_lock(long *lock)")


def extensions() -> Iterator[Routine]:
    yield from plain("double shmemx_wtime(void)")
    yield from plain("void shmemx_heap_usage(shmemx_heap_usage_t *usage)")


def messages() -> Iterator[Routine]:
    yield from plain("int shmemx_am_register(shmemx_am_handler_t handler)")
    for name, target in ("request", ", int pe"), ("reply", ""):
        for suffix, dest in ("", ""), ("_long", "void *dest, "):
            yield from plain(f"void shmemx_am_{name}{suffix}(int handler, const uint64_t *args, "
                             f"size_t nargs, {dest}const void *source, size_t size{target})")
    yield from plain("size_t shmemx_am_poll(void)")
    yield from plain("void shmemx_am_quiet(void)")


# A chapter's calls are declared in the header that has its function's name.
CHAPTERS: dict[str, Callable[[], Iterator[Routine]]] = {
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
    "Extensions": extensions,
    "Active messages": messages,
}
