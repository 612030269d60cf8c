#pragma once

#include <algorithm>

#include "api/library.hpp"

namespace isomer::api {

// In lifecycle.cpp.
void init(Call call);
int init_thread(Call call, int requested, int* provided);
void start_pes(Call call, int ignored);
void finalize(Call call);
[[noreturn]] void global_exit(Call call, int status);
// Whether the library was initialized once and is not now.
bool has_finalized();

void query_initialized(Call call, int* initialized);
void query_thread(Call call, int* provided);
int my_pe(Call call);
int n_pes(Call call);
int pe_accessible(Call call, int pe);
int addr_accessible(Call call, const void* address, int pe);
void* team_ptr(Call call, shmem_team_t team, const void* dest, int pe);
void info_get_version(Call call, int* major, int* minor);
void info_get_name(Call call, char* name);
void pcontrol(Call call, int level);

}  // namespace isomer::api
