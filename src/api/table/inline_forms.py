"""The bodies of the inlined routines, written with the helpers of <isomer/inline.h>."""
from dataclasses import replace

from table.routine import Inline

MY_PE = Inline("isomer_facts.own_pe_plus_one", "return isomer_facts.own_pe_plus_one - 1;",
               constant=True)
N_PES = Inline("isomer_facts.world_size", "return isomer_facts.world_size;", constant=True)
PE_ACCESSIBLE = Inline("isomer_is_accessible(pe)", "return 1;")
ADDR_ACCESSIBLE = Inline("isomer_is_accessible(pe) && isomer_shows(&isomer_mappings, addr)",
                         "return 1;")
PTR = Inline("isomer_reach(&isomer_mappings, CTX, dest, 1, pe, &mapped)",
             "return mapped;")
FENCE = Inline("isomer_facts.cpu_ordering", "isomer_fence();")
REQUEST = Inline("isomer_request(&isomer_facts, ARGS)", "")
QUIET = Inline("isomer_facts.cpu_ordering", "isomer_quiet();")


def of_world(form: Inline) -> Inline:
    return Inline(f"team == SHMEM_TEAM_WORLD && {form.condition}", form.statement)


def polling(form: Inline) -> Inline:
    return Inline(f"isomer_facts.free_polling && {form.condition}", form.statement)


def put(source: str, count: str) -> Inline:
    return Inline(f"isomer_reach_small(CTX, dest, {source}, {count}, BYTES, pe, &mapped)",
                  f"isomer_store(mapped, {source}, {count} * BYTES);",
                  sends=f"isomer_send_small(CTX, ISOMER_PUT, dest, {source}, 0, {count}, BYTES, "
                        "pe)")


def get(dest: str, count: str, then: str = "") -> Inline:
    return Inline(f"isomer_reach_small(CTX, source, {dest}, {count}, BYTES, pe, &mapped)",
                  f"isomer_load({dest}, mapped, {count} * BYTES);{then}")


GET_NBI = replace(get("dest", "nelems"),
                  sends="isomer_send_small(CTX, ISOMER_GET, source, 0, dest, nelems, BYTES, pe)")


def atomic(operation: str, target: str, operand: str, fetching: bool,
           type: str = "TYPE") -> Inline:
    """Orders memory as the library's own atomics do."""
    word = f"({type} *)mapped"
    update = f"__atomic_fetch_{operation.removeprefix('bit_')}({word}, {operand}, __ATOMIC_ACQ_REL)"
    form = Inline(f"isomer_reach_word(CTX, {target}, sizeof({type}), pe, &mapped)", {
        "fetch": f"__atomic_load({word}, &found, __ATOMIC_ACQUIRE); return found;",
        "set": f"__atomic_store({word}, &{operand}, __ATOMIC_RELEASE);",
        "swap": f"__atomic_exchange({word}, &value, &found, __ATOMIC_ACQ_REL); return found;",
        "compare_swap": f"found = cond; __atomic_compare_exchange_n({word}, &found, value, 0, "
                        "__ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE); return found;",
    }.get(operation, f"return {update};" if fetching else f"{update};"))
    if fetching:
        return polling(form) if operation == "fetch" else form
    return replace(form, sends=f"(found = {operand}, isomer_send_atomic(CTX, "
                               f"ISOMER_{operation.upper()}, {target}, &found, sizeof found, pe))")


def looking(variable: str, cmp: str) -> tuple[str, str]:
    """Whether the variable may be read, and whether it satisfies the comparison."""
    return (f"isomer_shows(&isomer_mappings, {variable})",
            f"(found = __atomic_load_n({variable}, __ATOMIC_ACQUIRE), "
            f"isomer_meets(found < cmp_value, found == cmp_value, {cmp}))")


def wait(variable: str, cmp: str = "cmp", then: str = "") -> Inline:
    """One that is over already."""
    return Inline(" && ".join(looking(variable, cmp)), then)


TEST = polling(Inline(f"isomer_is_comparison(cmp) && {looking('ivar', 'cmp')[0]}",
                      f"return {looking('ivar', 'cmp')[1]};"))
SIGNAL_FETCH = polling(Inline(
    "(uintptr_t)sig_addr % 8 == 0 && isomer_shows(&isomer_mappings, sig_addr)",
    "return __atomic_load_n(sig_addr, __ATOMIC_ACQUIRE);"))
