"""The lists of types, and the parameters, that the chapters of the routine table share."""
from __future__ import annotations

from typing import Callable, Iterator

from routine import C_TYPES, Inline, Parameter, Routine, local, row, symmetric

# By title. A chapter's calls are declared in the header that has its function's name.
Chapters = dict[str, Callable[[], Iterator[Routine]]]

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


def values(type: str, names: str) -> list[Parameter]:
    return [Parameter(type, name) for name in names.split()]


PE, CMP = values("int", "pe cmp")
SIZE, NELEMS = values("size_t", "size nelems")
TEAM = Parameter("shmem_team_t", "team")
VALUE = Parameter("TYPE", "value")
STRIDES = values("ptrdiff_t", "dst sst")
DEST = symmetric("TYPE", "dest", "out", "array")
SOURCE = symmetric("TYPE", "source", "in", "array")
PUT = [DEST, local("TYPE", "source", "in", "array")]
GET = [local("TYPE", "dest", "out", "array"), SOURCE]
POINTEE = symmetric("void", "dest", "in", "address")


def plain(result: str, name: str, *parameters: Parameter, function: str = "",
          deprecated: bool = False, inline: Inline | None = None) -> Iterator[Routine]:
    """A routine that hands its arguments to the function of its own name, or to `function`."""
    call = f"{function or name.split('_', 1)[1]}(CALL{', ARGS' if parameters else ''})"
    return row(result, name, parameters, call, deprecated=deprecated, inline=inline)
