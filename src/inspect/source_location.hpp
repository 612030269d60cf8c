// Names for this process's addresses, from its symbol tables and debug information. Any thread may
// ask. The first question about a file reads it, which can take a while.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace isomer::inspect {

struct SourceLocation {
    std::string function;  // Demangled. Empty if the file was stripped.
    std::string file;      // As the compiler was given it. Empty without debug information.
    int line = 0;
    std::string module;         // The executable or shared library, without its folder.
    std::uintptr_t offset = 0;  // Of the call in the module, as addr2line takes it.

    // "ring.c:12", or failing that "ring+0x11c4".
    std::string place() const;
    // "ring.c:12 in main".
    std::string text() const;
};

// The program's call that returns to `return_address`. A routine that was inlined from our headers
// counts as the line that called it.
SourceLocation locate_call(const void* return_address);

struct Variable {
    std::uintptr_t start;
    std::size_t size;
    std::string name;
};

// The global and static variables of the file that is loaded at `address`, ascending and disjoint.
std::vector<Variable> variables_around(const void* address);

}  // namespace isomer::inspect
