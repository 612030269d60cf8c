"""Times every family of routines that is not collective, by a program made from their table."""
import functools
import re
import sys
from collections.abc import Iterator

import harness

sys.path.append(str(harness.HERE.parent.parent / "src/api"))

from table import standard as table  # noqa: E402
from table.routine import CONTEXT, Parameter, Routine, Trait  # noqa: E402
from table.vocabulary import CMP  # noqa: E402

CHAPTERS = [chapter for chapter in table.CHAPTERS.values()
            if chapter not in (table.memory, table.collectives)]
# A routine that takes something is timed together with the one that gives it back.
UNDONE_BY = {
    "shmem_set_lock": "shmem_clear_lock(&flags[0])",
    "shmem_test_lock": "shmem_clear_lock(&flags[0])",
    "shmem_ctx_create": "shmem_ctx_destroy(*(shmem_ctx_t*)buffer)",
    "shmem_team_create_ctx": "shmem_ctx_destroy(*(shmem_ctx_t*)buffer)",
    "shmem_ctx_session_start": "shmem_ctx_session_stop(context)",
}
# Arguments by name. Any other value is zero.
VALUES = {"pe": "peer", "ctx": "context", "cmp": "SHMEM_CMP_EQ", "sig_op": "SHMEM_SIGNAL_ADD",
          "nelems": "4", "dst": "2", "sst": "2", "bsize": "2", "nblocks": "2", "npes": "1",
          "value": "1", "status": "NULL", "target_pes": "&peer", "lock": "&flags[0]"}


def argument(parameter: Parameter, routine: Routine) -> str:
    if parameter.name in VALUES and parameter.direction != "out":
        return VALUES[parameter.name]
    if parameter.shape == "value":
        if parameter.name == "cmp_value" and routine.family == "shmem_wait":
            return "1"  # It waits for any other value.
        return "SHMEM_TEAM_WORLD" if parameter.type == "shmem_team_t" else "0"
    if parameter.direction == "watched" or parameter.name == "cmp_values":
        return "(void*)flags"  # Zeros, which nothing changes.
    if parameter.name == "sig_addr":
        return "(void*)signal_word"
    return "(void*)words" if parameter.symmetric else "(void*)buffer"


def representatives() -> Iterator[Routine]:
    """Of each family, one routine with a context and one without, and the forms for bytes."""
    chosen: dict[tuple[str, bool, bool], Routine] = {}
    for routine in (routine for chapter in CHAPTERS for routine in chapter()):
        undoes = any(call.startswith(routine.name + "(") for call in UNDONE_BY.values())
        if routine.has(Trait.COLLECTIVE) or routine.has(Trait.NEVER_RETURNS) or undoes:
            continue
        for_bytes = "mem" in routine.name.removeprefix("shmem")
        if for_bytes or routine.typename in ("long", "ulong") or routine.name in (
                routine.family, routine.family.replace("shmem_", "shmem_ctx_")):
            chosen.setdefault((routine.family, CONTEXT in routine.parameters, for_bytes), routine)
    return iter(chosen.values())


def cases(routine: Routine) -> Iterator[tuple[str, str]]:
    """Names and statements. Every condition holds, and a test is also timed when it fails."""
    arguments = ", ".join(argument(parameter, routine) for parameter in routine.parameters)
    statement = f"{routine.name}({arguments})"
    statement = f"{statement};" if routine.result == "void" else f"KEEP({statement});"
    if routine.name in UNDONE_BY:
        statement += f" {UNDONE_BY[routine.name]};"
    name = routine.name.removeprefix("shmem_")
    yield name, statement
    if routine.family.startswith("shmem_test") and CMP in routine.parameters:
        yield f"{name}_false", statement.replace("SHMEM_CMP_EQ", "SHMEM_CMP_NE")


@functools.cache
def working_cases(who: harness.Implementation, starts: tuple[str, ...]) -> list[str]:
    """Writes the program. A library may lack a routine, or have a stub that complains or aborts."""
    source = who.scratch / "families.c"
    source.write_text("#include <shmemx.h>\n")
    declared = set(re.findall(r"\w+", harness.output_of([who.prefix / "bin/oshcc", "-E", source],
                                                        f"{who.label}: reading its headers")))
    chosen = {name: statement for routine in representatives() if routine.name in declared
              for name, statement in cases(routine) if name.startswith(starts)}
    listed = "".join(f" \\\n    CASE({name}, {statement})" for name, statement in chosen.items())
    source.write_text(f'#define CASES{listed}\n#include "{harness.HERE}/families.h"\n')

    working, untried = [], list(chosen)
    while untried:
        output = who.run(source, 1, 2, ["try", *untried], ["sh", "-c", '"$@" 2>&1; true', "sh"])
        working += re.findall(r"trying (\w+)\ndone$", output, re.MULTILINE)
        tried = re.findall(r"trying (\w+)$", output, re.MULTILINE)
        if not tried:
            sys.exit(f"{output}{who.label}: could not try {untried[0]}")
        del untried[:len(tried)]
    return working


def run(who: harness.Implementation, hosts: int, pes: int, starts: tuple[str, ...]) -> str:
    """A line for each case whose name has one of the `starts`: the name, and nanoseconds."""
    names = working_cases(who, starts)
    return who.run(who.scratch / "families.c", hosts, pes, ["time", *names])
