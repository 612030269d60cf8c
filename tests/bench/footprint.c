// What an idle PE holds after init and one barrier, and what a private context and a get from every
// PE add. PE 0 prints "NAME VALUE" lines, each the largest over the PEs. OpenSHMEM 1.4, Linux.
#include <glob.h>
#include <sys/stat.h>

#include "timing.h"

// Adds up the numbers on a /proc file's "Name: number" lines whose names start with the prefix.
static long sum_of_fields(const char* path, const char* prefix) {
    FILE* file = fopen(path, "r");
    if (!file) give_up("cannot read /proc/self");
    long sum = 0;
    char line[4096];
    while (fgets(line, sizeof line, file)) {
        const char* colon = strchr(line, ':');
        if (colon && strncmp(line, prefix, strlen(prefix)) == 0) sum += strtol(colon + 1, NULL, 10);
    }
    fclose(file);
    return sum;
}

static long count_descriptors(bool sockets_only) {
    glob_t found;
    if (glob("/proc/self/fd/*", 0, NULL, &found)) give_up("cannot list /proc/self/fd");
    long count = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        // The descriptor that glob itself used is closed by now, and so is not counted.
        if (stat(found.gl_pathv[i], &status) == 0)
            count += !sockets_only || S_ISSOCK(status.st_mode);
    }
    globfree(&found);
    return count;
}

static struct {
    const char* name;
    long value;
} figures[16];
static int figure_count;

static void note(const char* name, long value) {
    figures[figure_count].name = name;
    figures[figure_count++].value = value;
}

static long anonymous_kib(void) { return sum_of_fields("/proc/self/status", "RssAnon:"); }

static shmem_ctx_t context;

static void make_a_context(void) {
    if (shmem_ctx_create(SHMEM_CTX_PRIVATE, &context) != 0) give_up("cannot make a context");
}

static void reach_everyone(void) {
    static long word;
    for (int pe = 0; pe < shmem_n_pes(); pe++) shmem_long_g(&word, pe);
}

static void note_growth(const char* memory, const char* descriptors, void (*step)(void)) {
    const long memory_before = anonymous_kib();
    const long descriptors_before = count_descriptors(false);
    shmem_barrier_all();
    step();
    shmem_barrier_all();
    note(memory, anonymous_kib() - memory_before);
    note(descriptors, count_descriptors(false) - descriptors_before);
}

int main(void) {
    shmem_init();
    shmem_barrier_all();
    note("rss_anon_kib", anonymous_kib());
    note("private_kib", sum_of_fields("/proc/self/smaps_rollup", "Private_"));
    note("descriptors", count_descriptors(false));
    note("sockets", count_descriptors(true));
    note("threads", sum_of_fields("/proc/self/status", "Threads:"));
    note_growth("context_kib", "context_descriptors", make_a_context);
    note_growth("all_peers_kib", "all_peers_descriptors", reach_everyone);
    shmem_ctx_destroy(context);
    // All are read before the first reduction, which allocates and may open connections.
    for (int i = 0; i < figure_count; i++) {
        long most = max_over_pes(figures[i].value);
        if (shmem_my_pe() == 0) printf("%s %ld\n", figures[i].name, most);
    }
    shmem_finalize();
    return 0;
}
