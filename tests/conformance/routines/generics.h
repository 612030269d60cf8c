#pragma once

#ifdef __cplusplus
extern "C" {
#endif

// Collective over all PEs.
void try_generic_routines(void);

// The caller's to define.
void check_generic(int line, const char* type, const char* expression, long double found,
                   long double expected);

#ifdef __cplusplus
}
#endif
