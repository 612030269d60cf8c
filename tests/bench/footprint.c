// What an idle PE holds after init and one barrier. PE 0 prints "NAME VALUE" lines, each value
// being the largest over the PEs. OpenSHMEM 1.4, Linux.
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

int main(void) {
    shmem_init();
    shmem_barrier_all();
    // All are read before the first reduction, which allocates and may open connections.
    const struct {
        const char* name;
        long value;
    } figures[] = {
        {"rss_anon_kib", sum_of_fields("/proc/self/status", "RssAnon:")},
        {"private_kib", sum_of_fields("/proc/self/smaps_rollup", "Private_")},
        {"descriptors", count_descriptors(false)},
        {"sockets", count_descriptors(true)},
        {"threads", sum_of_fields("/proc/self/status", "Threads:")},
    };
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        long most = max_over_pes(figures[i].value);
        if (shmem_my_pe() == 0) printf("%s %ld\n", figures[i].name, most);
    }
    shmem_finalize();
    return 0;
}
