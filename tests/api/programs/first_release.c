// A program as release 0.1.0's headers compiled it, so it includes none of today's. It prints how
// many of its puts called the library.
#include <stddef.h>
#include <stdint.h>

#include "scenario.h"

struct segment {
    uintptr_t start;
    size_t length;
    char* const* bases;
};

extern struct {
    struct {
        int start, stride;
        unsigned size;
    } world;
    struct segment heap, statics;
} isomer_inline_v1;

void isomer_call_long_p(long* dest, long value, int pe);
long isomer_call_long_g(const long* source, int pe);
void shmem_init(void);
void shmem_finalize(void);
void shmem_barrier_all(void);
int shmem_my_pe(void);
void* shmem_calloc(size_t count, size_t size);
void shmem_ctx_long_atomic_add(void* ctx, long* dest, long value, int pe);

__asm__(".symver isomer_inline_v1, isomer_inline_v1@ISOMER_0.1");
__asm__(".symver isomer_call_long_p, isomer_call_long_p@ISOMER_0.1");
__asm__(".symver isomer_call_long_g, isomer_call_long_g@ISOMER_0.1");

static volatile long* reach(const long* address, int pe) {
    const struct segment* segment = &isomer_inline_v1.heap;
    if ((uintptr_t)address - segment->start >= segment->length) segment = &isomer_inline_v1.statics;
    const size_t offset = (uintptr_t)address - segment->start;
    if (offset >= segment->length || (unsigned)pe >= isomer_inline_v1.world.size) return NULL;
    return segment->bases[pe] ? (long*)(segment->bases[pe] + offset) : NULL;
}

int main(void) {
    static long variable;
    shmem_init();
    const int me = shmem_my_pe(), other = 1 - me;
    long* grown = shmem_calloc(100 * MEBIBYTE, 1);
    long* words[] = {&variable, grown, grown + 90 * MEBIBYTE / sizeof(long)};
    int calls = 0;
    for (int i = 0; i < 3; i++) {
        volatile long* mapped = reach(words[i], other);
        if (mapped) {
            *mapped = 10 + me;
        } else {
            isomer_call_long_p(words[i], 10 + me, other);
            calls++;
        }
        shmem_barrier_all();
        shmem_ctx_long_atomic_add(&isomer_inline_v1.world, words[i], 100, other);
        shmem_barrier_all();
        EXPECT(*words[i] == 110 + other);
        EXPECT((mapped ? *mapped : isomer_call_long_g(words[i], other)) == 110 + me);
    }
    if (me == 0) printf("%d calls\n", calls);
    shmem_finalize();
    return 0;
}
