"""How a row of the routine table becomes C routines."""
import re
from dataclasses import dataclass, replace
from typing import Iterator, Sequence

C_TYPES = {
    "float": "float", "double": "double", "longdouble": "long double",
    "char": "char", "schar": "signed char", "short": "short", "int": "int", "long": "long",
    "longlong": "long long", "uchar": "unsigned char", "ushort": "unsigned short",
    "uint": "unsigned int", "ulong": "unsigned long", "ulonglong": "unsigned long long",
    "int8": "int8_t", "int16": "int16_t", "int32": "int32_t", "int64": "int64_t",
    "uint8": "uint8_t", "uint16": "uint16_t", "uint32": "uint32_t", "uint64": "uint64_t",
    "size": "size_t", "ptrdiff": "ptrdiff_t",
    "complexf": "isomer_float_complex", "complexd": "isomer_double_complex",
}

# What each typedef is on 64-bit Linux. A generic routine can name a type only once.
TYPEDEFS = {
    "int8": "schar", "int16": "short", "int32": "int", "int64": "long", "ptrdiff": "long",
    "uint8": "uchar", "uint16": "ushort", "uint32": "uint", "uint64": "ulong", "size": "ulong",
}


@dataclass(frozen=True)
class Routine:
    result: str
    name: str
    parameters: str
    call: str  # The expression in namespace isomer::api that does the work.
    deprecated: bool = False
    inline: str = ""  # A statement that does the work through `mapped`.
    typename: str = ""
    generic: str = ""  # The type-generic name that selects this routine.
    nonstandard: bool = False

    @property
    def symbol(self) -> str:
        """The exported name. Only the specification's routines are exported as shmem_*."""
        return self.name.replace("shmem_", "shmemx_", 1) if self.nonstandard else self.name

    @property
    def arguments(self) -> list[str]:
        return re.findall(r"(\w+)(?:,|$)", self.parameters) if self.parameters != "void" else []

    @property
    def takes_context(self) -> bool:
        return self.parameters.startswith("shmem_ctx_t ctx")

    def declaration(self, name: str) -> str:
        return f"{self.result}{'' if self.result.endswith('*') else ' '}{name}({self.parameters})"

    def substituted(self, **words: str) -> "Routine":
        def fill(text: str) -> str:
            return re.sub("|".join(words), lambda match: words[match[0]], text)
        return replace(self, result=fill(self.result), name=fill(self.name),
                       parameters=fill(self.parameters), call=fill(self.call),
                       inline=fill(self.inline))


def row(signature: str, call: str, *, types: Sequence[str] = (), sizes: Sequence[str] = (),
        context: bool = False, generic: bool = True, deprecated: bool = False,
        inline: str = "", nonstandard_types: Sequence[str] = ()) -> Iterator[Routine]:
    """Every routine of one family.

    TYPE stands for each of `types`, BYTES for its size, and ALIASED for a form of it that may
    alias any object. `sizes` adds the untyped forms, such as shmem_put32 and shmem_putmem.
    `context` adds the shmem_ctx_ forms; CTX is their context, or the default one. ARGS is every
    argument after the context. `nonstandard_types` are those of `types` that programs use with
    this family though the specification does not list them.
    """
    match = re.fullmatch(r"(.*?) ?(\w+)\((.*)\)", " ".join(signature.split()))
    if match is None:
        raise ValueError(f"not a C declaration: {signature}")
    family = Routine(match[1], match[2], match[3], call, deprecated, inline)
    family = family.substituted(ARGS=", ".join(family.arguments))
    operation = family.name.removeprefix("shmem_")

    members = [] if types or sizes else [family]
    for name in types:
        typed = replace(family, name=f"shmem_{name}_{operation}", typename=name,
                        nonstandard=name in nonstandard_types,
                        generic=family.name if generic and name not in duplicates(types) else "")
        members.append(typed.substituted(TYPE=C_TYPES[name], BYTES=f"sizeof({C_TYPES[name]})",
                                         ALIASED=f"isomer_aliased_{name}"))
    for size in sizes:
        stem, separator, suffix = operation.partition("_")
        sized = replace(family, name=f"shmem_{stem}{size}{separator}{suffix}")
        members.append(sized.substituted(TYPE="void", BYTES="1" if size == "mem"
                                         else str(int(size) // 8)))

    for member in members:
        yield member.substituted(CTX="SHMEM_CTX_DEFAULT")
        if context:
            rest = "" if member.parameters == "void" else f", {member.parameters}"
            yield replace(member, name=member.name.replace("shmem_", "shmem_ctx_", 1),
                          parameters=f"shmem_ctx_t ctx{rest}").substituted(CTX="ctx")


def duplicates(types: Sequence[str]) -> set[str]:
    return {name for name in types if TYPEDEFS.get(name) in types}
