// The rates of active messages. Every PE sends to the next, unless a row says otherwise.
//
//   oshrun -np 2 ./messages
#include <shmemx.h>

#include "timing.h"

enum { LONG_SIZE = 64 * 1024 };

static int count_handler, echo_handler, next_pe;
static long handled;
static char source[LONG_SIZE], dest[LONG_SIZE];

static void on_count(const shmemx_am_message_t* message) { handled += (long)message->args[0]; }

static void on_echo(const shmemx_am_message_t* message) {
    shmemx_am_reply(count_handler, message->args, 1, NULL, 0);
}

static const uint64_t one = 1;

static void stream(int handler, size_t size, long count) {
    for (long i = 0; i < count; i++) shmemx_am_request(handler, &one, 1, source, size, next_pe);
    shmemx_am_quiet();
}

static void short_messages(long count) { stream(count_handler, 0, count); }
static void from_one_pe(long count) { short_messages(shmem_my_pe() == 0 ? count : 0); }
static void with_replies(long count) { stream(echo_handler, 0, count); }
static void medium_messages(long count) { stream(count_handler, SHMEMX_AM_MAX_MEDIUM, count); }

static void long_messages(long count) {
    for (long i = 0; i < count; i++)
        shmemx_am_request_long(count_handler, &one, 1, dest, source, LONG_SIZE, next_pe);
    shmemx_am_quiet();
}

static void round_trips(long count) {
    for (long i = 0; i < count && shmem_my_pe() == 0; i++) {
        long before = handled;
        shmemx_am_request(echo_handler, &one, 1, NULL, 0, next_pe);
        while (handled == before) shmemx_am_poll();
    }
    shmemx_am_quiet();
}

static void idle_polls(long count) {
    for (long i = 0; i < count; i++) shmemx_am_poll();
}

static void quiets(long count) {
    for (long i = 0; i < count; i++) shmemx_am_quiet();
}

static void measure(const char* name, operation* run) {
    double nanoseconds = nanoseconds_each(run);
    if (shmem_my_pe() == 0)
        printf("%-24s %10.1f ns %10.3f million/s per PE\n", name, nanoseconds, 1e3 / nanoseconds);
}

int main(void) {
    shmem_init();
    next_pe = (shmem_my_pe() + 1) % shmem_n_pes();
    count_handler = shmemx_am_register(on_count);
    echo_handler = shmemx_am_register(on_echo);
    measure("short", short_messages);
    measure("short, from PE 0 only", from_one_pe);
    measure("short, with replies", with_replies);
    measure("medium, 1 KiB", medium_messages);
    measure("long, 64 KiB", long_messages);
    measure("round trip, from PE 0", round_trips);
    measure("idle poll", idle_polls);
    measure("idle quiet", quiets);
    shmem_finalize();
    return 0;
}
