"""How the routine table becomes the C headers and the library's C entry points."""
from collections import defaultdict
from typing import Callable, Iterator

from generator import volatile_flags as flags
from table import BY_CHAPTER, CHAPTERS, ROUTINES
from table.routine import C_TYPES, CONTEXT, Routine, Trait
from table.vocabulary import TEAM

INLINED = [routine for routine in ROUTINES if routine.inline and not routine.nonstandard]
STARTS = [routine for routine in ROUTINES if routine.has(Trait.STARTS)]
COMPLEX_PARTS = {"complexf": "float", "complexd": "double"}


def is_extension(routine: Routine) -> bool:
    return routine.name.startswith(("shmemx_", "shmemg_"))


STANDARD = [routine for routine in ROUTINES if not is_extension(routine)]
EXTENSIONS = [routine for routine in ROUTINES if is_extension(routine)]


def forward(routine: Routine, callee: str) -> str:
    call = f"{callee}({routine.arguments});"
    return call if routine.result == "void" else f"return {call}"


def prototypes(prefix: str, wanted: Callable[[Routine], bool]) -> Iterator[str]:
    for title, routines in BY_CHAPTER.items():
        if any(map(wanted, routines)):
            yield f"\n/* {title} */\n"
        for routine in filter(wanted, routines):
            attributes = "ISOMER_DEPRECATED " if routine.deprecated and not prefix else ""
            if routine.has(Trait.NEVER_RETURNS):
                attributes += "__attribute__((__noreturn__)) "
            label = f' __asm__("{prefix}{routine.symbol}")' if routine.nonstandard else ""
            declared = routine if prefix else flags.taking_volatile(routine)
            yield f"{attributes}{declared.declaration(prefix + routine.name)}{label};"


def overloads(routines: list[Routine]) -> Iterator[str]:
    c_functions = {routine.declaration(routine.name) for routine in ROUTINES}
    for routine in routines:
        attributes = "ISOMER_DEPRECATED " if routine.deprecated else ""
        overload = routine.declaration(routine.generic)
        if routine.generic and overload not in c_functions:
            yield f"{attributes}ISOMER_OVERLOAD {overload} {{ {forward(routine, routine.name)} }}"
        if routine.typename not in COMPLEX_PARTS:
            continue
        c_type = C_TYPES[routine.typename]
        arguments = ", ".join(f"reinterpret_cast<{each.c_type}>({each.name})"
                              if each.type == c_type else each.name for each in routine.parameters)
        over_template = routine.retyped(c_type, f"Complex<{COMPLEX_PARTS[routine.typename]}>")
        for name in filter(None, (routine.name, routine.generic)):
            yield (f"template <template <class> class Complex> {attributes}ISOMER_OVERLOAD "
                   f"{over_template.declaration(name)} {{ return {routine.name}({arguments}); }}")


def generics(members: list[Routine]) -> Iterator[str]:
    families = defaultdict(list)
    for routine in members:
        if routine.generic:
            families[routine.generic].append(routine)
    for name, routines in families.items():
        by_team = TEAM in routines[0].parameters
        selector = "*ISOMER_SECOND(__VA_ARGS__, 0)" if by_team else "ISOMER_OBJECT(__VA_ARGS__)"

        def selection(with_context: bool) -> str:
            return f"_Generic({selector}, " + ", ".join(
                f"\\\n        {C_TYPES[routine.typename]}: {routine.name}"
                for routine in routines if (CONTEXT in routine.parameters) == with_context) + ")"

        chosen = selection(False)
        if any(CONTEXT in routine.parameters for routine in routines):
            chosen = ("_Generic(ISOMER_FIRST(__VA_ARGS__, 0), \\\n"
                      f"    shmem_ctx_t: {selection(True)}, \\\n    default: {chosen})")
        yield f"#define {name}(...) {chosen}(__VA_ARGS__)"


def relay(routine: Routine) -> str:
    return "isomer_call_" + routine.name.removeprefix("shmem_")


def inline_definitions() -> Iterator[str]:
    for routine in INLINED:
        assert routine.inline is not None
        condition, statement, sends = map(routine.filled, (
            routine.inline.condition, routine.inline.statement, routine.inline.sends))
        element = next((each.type for each in routine.parameters if each.symmetric), "")
        variables = [f"    {type}{name};\n" for type, name in
                     (("char *", "mapped"), (f"{element} ", "found"))
                     if name in condition + statement + sends]
        variables += [f"    {each.c_type}{each.name} = ISOMER_POINTER({each.name}_flag);\n"
                      for each in routine.parameters if each.is_flag]
        head = flags.taking_volatile(routine, "_flag").declaration(routine.name, "ISOMER_ONLY",
                                                                   " ISOMER_LAST")
        # With no side effect in either branch, `i / shmem_n_pes()` and `i % shmem_n_pes()` share
        # one division.
        constant = routine.inline.constant
        unless_sent = f"if (__builtin_expect(!{sends}, 0)) " if sends else ""
        mention = "" if constant else f'__asm__(".globl {routine.name}"); '
        yield f"""
{"__attribute__((__const__, __cold__)) " * constant}{routine.declaration(relay(routine))};
{"ISOMER_DEPRECATED " * routine.deprecated}ISOMER_FAST {head} {{
{"".join(variables)}    if (__builtin_expect({condition}, 1)) {{
        {statement}
    }} else {unless_sent}{{
        {mention}{forward(routine, relay(routine))}
    }}
}}"""


def start_definitions() -> Iterator[str]:
    for routine in STARTS:
        head = routine.declaration(routine.name, "ISOMER_ONLY", " ISOMER_LAST")
        yield f"""
{routine.declaration(relay(routine))};
{"ISOMER_DEPRECATED " * routine.deprecated}ISOMER_START {head} {{
    __asm__(".globl {routine.name}"); {forward(routine, relay(routine))}
}}"""


def entry_points() -> Iterator[str]:
    for routine in ROUTINES:
        name = routine.name
        call = routine.filled(routine.body, CALL=f"ISOMER_CALL_OF(api::descriptors::{name})")
        yield (f"{routine.declaration('p' + name)} "
               f"{{ {'' if routine.result == 'void' else 'return '}api::{call}; }}")
        attributes = ", noreturn" if routine.has(Trait.NEVER_RETURNS) else ""
        yield (f"{routine.declaration(routine.symbol)} "
               f'__attribute__((weak, alias("p{routine.symbol}"){attributes}));')
    for routine in INLINED + STARTS:
        yield (f"RELAY({routine.declaration(relay(routine))}, {routine.name}, "
               f"({routine.arguments}))")


SECTIONS: dict[str, Callable[[], Iterator[str]]] = {
    "prototypes": lambda: prototypes("", lambda routine: not is_extension(routine)),
    "extension_prototypes": lambda: prototypes("", is_extension),
    "profiling_prototypes": lambda: prototypes("p", lambda routine: True),
    "overloads": lambda: overloads(STANDARD),
    "flag_types": lambda: flags.types(ROUTINES),
    "volatile_overloads": lambda: flags.overloads(STANDARD),
    "generics": lambda: generics(STANDARD),
    "extension_overloads": lambda: overloads(EXTENSIONS),
    "extension_generics": lambda: generics(EXTENSIONS),
    "inline_definitions": inline_definitions,
    "start_definitions": start_definitions,
    "chapter_includes": lambda: (f'#include "api/routines/{chapter.__name__}.hpp"'
                                 for chapter in CHAPTERS.values()),
    "entry_points": entry_points,
    "inlined_routines": lambda: (f"    NAMES({routine.name})," for routine in INLINED),
    "exported_names": lambda: (f"    {prefix}{routine.symbol};" for routine in ROUTINES
                               for prefix in ("", "p")),
    "descriptors": lambda: (
        f"inline constexpr core::Routine {routine.name} = {routine.descriptor(routine.name)};"
        for routine in ROUTINES),
}
