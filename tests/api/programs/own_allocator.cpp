// An allocator that is linked into the executable keeps its state among the variables. The library
// calls it while moving those, and must lose none of its writes.
#include <shmem.h>

#include <new>

#include "scenario.h"

namespace {

long calls_in_a_variable;
thread_local long calls_elsewhere;

void count_call() {
    __atomic_fetch_add(&calls_in_a_variable, 1, __ATOMIC_RELAXED);
    ++calls_elsewhere;
}

}  // namespace

void* operator new(size_t size) {
    count_call();
    return malloc(size);
}

void operator delete(void* block) noexcept {
    count_call();
    free(block);
}

void operator delete(void* block, size_t /*size*/) noexcept { operator delete(block); }

int main() {
    EXPECT(calls_elsewhere > 0 && calls_in_a_variable == calls_elsewhere);
    shmem_init();
    EXPECT(shmem_ptr(&calls_in_a_variable, 1 - shmem_my_pe()));
    shmem_finalize();
}
