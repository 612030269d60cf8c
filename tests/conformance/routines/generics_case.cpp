#include "../harness/harness.hpp"
#include "generics.h"

void check_generic(int line, const char* type, const char* expression, long double found,
                   long double expected) {
    const conformance::Trying trying("%s", type);
    conformance::check_equal({"generics.c", line}, expression, found, expected);
}

CASE(generic, every_c11_routine) { try_generic_routines(); }
