// Linked with the conformance suite's C11 generics, compiled as C++.
#include <shmem.h>

#include <cstdio>

#include "../../conformance/routines/generics.h"

void check_generic(int line, const char* type, const char* expression, long double found,
                   long double expected) {
    if (found == expected) return;
    std::printf("line %d: %s: %s is %Lg, not %Lg\n", line, type, expression, found, expected);
}

int main() {
    shmem_init();
    try_generic_routines();
    shmem_finalize();
}
