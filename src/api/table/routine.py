"""How a row of the routine table becomes C routines."""
from __future__ import annotations

import re
from dataclasses import dataclass, replace
from enum import Flag, auto
from typing import Any, Iterator, Literal, Sequence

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

# The types that atomics take, as core::Datatype names them.
DATATYPES = {"int": "int_", "long": "long_", "float": "float_", "double": "double_",
             **{name: name for name in ("uint", "ulong", "longlong", "ulonglong")}}


def underlying(typename: str) -> str:
    return TYPEDEFS.get(typename, typename)


# A "watched" variable is only read by the routine, while other PEs write it.
Direction = Literal["in", "out", "inout", "watched"]
# A "scalar" is one element behind a pointer. Of an "address", nothing is read or written.
Shape = Literal["value", "scalar", "array", "address"]


@dataclass(frozen=True)
class Length:
    """The elements that an array must have, in terms of the routine's other parameters."""
    count: str
    per_member: bool = False  # That many for each member of the team.
    stride: str = ""  # Between the starts of `count` blocks.
    block: str = "1"


@dataclass(frozen=True)
class Parameter:
    type: str  # Of the value, or of the elements that are pointed to.
    name: str
    direction: Direction = "in"
    shape: Shape = "value"
    symmetric: bool = False
    length: Length | None = None  # An array's, if the arguments give it.
    # Other PEs change it while this one looks, so older programs declare it volatile.
    is_flag: bool = False
    optional: bool = False  # It may be null, or zero. Fortran may leave it out.

    @property
    def c_type(self) -> str:
        """Ready for a name to follow."""
        if self.shape == "value":
            return f"{self.type} "
        return f"{'const ' if self.direction == 'in' else ''}{self.type} *"

    def of(self, count: str, **shape: Any) -> Parameter:
        """As an array of that length."""
        return replace(self, shape="array", length=Length(count, **shape))


def local(type: str, name: str, direction: Direction, shape: Shape = "scalar",
          optional: bool = False) -> Parameter:
    return Parameter(type, name, direction, shape, optional=optional)


def symmetric(type: str, name: str, direction: Direction, shape: Shape = "scalar",
              is_flag: bool = False) -> Parameter:
    return Parameter(type, name, direction, shape, symmetric=True,
                     is_flag=is_flag or direction == "watched")


CONTEXT = Parameter("shmem_ctx_t", "ctx")


@dataclass(frozen=True)
class Inline:
    """C code that does a routine's work without a call. It may use `char *mapped`, and `found`."""
    condition: str
    statement: str
    constant: bool = False  # The result is the same throughout the job.
    sends: str = ""  # Tried next, for a PE on another host. It is true if it has done the work.


class Trait(Flag):
    NONE = 0
    # What it orders and synchronizes. The library's descriptor has the first three.
    QUIETS = auto()  # Completes the default context's operations, and messages, before PEs meet.
    ONLY_SYNCS = auto()  # A collective that moves no data.
    AWAITS_LOCK = auto()
    COLLECTIVE = auto()
    QUEUED = auto()  # On a stream, so its buffers must outlast the call.
    # What its result is.
    TRUTH = auto()
    INDEX = auto()
    STATUS = auto()  # Zero for success.
    # How it may be called.
    PURE = auto()
    STARTS = auto()  # The library.
    NEVER_RETURNS = auto()
    VARIADIC = auto()
    DEPRECATED = auto()
    NOT_IN_FORTRAN = auto()


@dataclass(frozen=True)
class Routine:
    result: str
    name: str
    parameters: Sequence[Parameter]
    body: str  # See `row`.
    traits: Trait = Trait.NONE
    inline: Inline | None = None
    synonym: str = ""  # A collective that other PEs may call in its place.
    datatype: str = ""  # What its atomics are compared by, if not its typename.
    operator: str = ""  # A reduction's.
    # Its place in its row.
    family: str = ""
    typename: str = ""
    size: str = ""  # An untyped form's: bits, or "mem".
    has_context: bool = False
    generic: str = ""  # The type-generic name that selects this routine.
    nonstandard: bool = False

    def has(self, trait: Trait) -> bool:
        return trait in self.traits

    @property
    def deprecated(self) -> bool:
        return self.has(Trait.DEPRECATED)

    @property
    def symbol(self) -> str:
        """The exported name. Only the specification's routines are exported as shmem_*."""
        return self.name.replace("shmem_", "shmemx_", 1) if self.nonstandard else self.name

    @property
    def arguments(self) -> str:
        return ", ".join(parameter.name for parameter in self.parameters)

    def declaration(self, name: str, void: str = "void", last: str = "") -> str:
        listed = [each.c_type + each.name for each in self.parameters]
        listed += ["..."] * self.has(Trait.VARIADIC)
        space = "" if self.result.endswith("*") else " "
        return f"{self.result}{space}{name}({', '.join(listed) + last if listed else void})"

    def retyped(self, old: str, new: str) -> Routine:
        return replace(self, result=new if self.result == old else self.result,
                       parameters=[replace(each, type=new) if each.type == old else each
                                   for each in self.parameters])

    def filled(self, code: str, **meanings: str) -> str:
        """`code` with its capitalised words filled in, as for C unless `meanings` has them."""
        type = meanings.get("TYPE") or C_TYPES.get(self.typename, "void")
        size = str(int(self.size) // 8) if self.size.isdigit() else "1"
        words = {
            "TYPE": type,
            "BYTES": f"sizeof({type})" if self.typename else size,
            "CTX": "ctx" if self.has_context else "SHMEM_CTX_DEFAULT",
            "ARGS": ", ".join(each.name for each in self.parameters[self.has_context:]),
            "REDUCTION": f"coll::reduction<{type}>(coll::Operator::{self.operator})",
            "LATER": "Completion::at_quiet",
            "ROOM": "SIZE_MAX",
            "EXTENT": "SIZE_MAX",
            **meanings}
        return re.sub(r"\b[A-Z]+\b", lambda word: words.get(word[0]) or word[0], code)

    def descriptor(self, name: str) -> str:
        """The core::Routine for calls of it by that name."""
        effects = [trait in self.traits
                   for trait in (Trait.QUIETS, Trait.ONLY_SYNCS, Trait.AWAITS_LOCK)]
        type = self.datatype or DATATYPES.get(underlying(self.typename), "any")
        synonym = f'"{self.synonym}"' if self.synonym else "nullptr"
        return (f'{{"{name}", core::Datatype::{type}, '
                f'{", ".join(map(str, effects)).lower()}, {synonym}}}')


def row(result: str, name: str, parameters: Sequence[Parameter], body: str,
        traits: Trait = Trait.NONE, *, types: Sequence[str] = (), sizes: Sequence[str] = (),
        context: bool = False, generic: bool = True, nonstandard_types: Sequence[str] = (),
        **facts: Any) -> Iterator[Routine]:
    """Every routine of one family. `facts` are other fields of Routine.

    There is one for each of `types`. `sizes` adds the untyped forms, such as shmem_put32 and
    shmem_putmem, and `context` the shmem_ctx_ forms. `nonstandard_types` are those of `types` that
    programs use with this family though the specification does not list them.

    `body` is the expression in namespace isomer::api that does the work. Each language fills in:

      CALL       the program's call               ARGS   every argument after the context
      TYPE       the element's type               BYTES  its size
      CTX        the context, or the default one  LATER  when a non-blocking transfer completes
      REDUCTION  `operator`, on that type         ROOM   the elements that dest has, if known
      EXTENT     the elements that source has, if known
    """
    family = Routine(result, name, parameters, body, traits, family=name, **facts)
    prefix, _, operation = name.partition("_")

    members = [] if types or sizes else [family]
    for each in types:
        alike = [other for other in types if underlying(other) == underlying(each)]
        chosen = min(alike, key=lambda other: (other in nonstandard_types, other in TYPEDEFS))
        members.append(replace(family.retyped("TYPE", C_TYPES[each]), typename=each,
                               name=f"{prefix}_{each}_{operation}",
                               nonstandard=each in nonstandard_types,
                               generic=name if generic and each == chosen else ""))
    for size in sizes:
        stem, separator, suffix = operation.partition("_")
        members.append(replace(family.retyped("TYPE", "void"), size=size,
                               name=f"{prefix}_{stem}{size}{separator}{suffix}"))

    for member in members:
        yield member
        if context:
            yield replace(member, name=member.name.replace("_", "_ctx_", 1), has_context=True,
                          parameters=[CONTEXT, *member.parameters])
