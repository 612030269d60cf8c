// One PE of a job that starts from an id in a file: member FILE PE NPES [WAY]. PE 0 makes the id.
// WAY is how the last PE ends, or another scenario.
#define _GNU_SOURCE
#include <shmemx.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char* way;
static long from_previous = -1;

static bool is(const char* name) { return strcmp(way, name) == 0; }

static bool failed(int error) {
    if (error != 0) printf("error %d: %s\n", error, shmemx_error_string(error));
    return error != 0;
}

static void pass_id(const char* path, int pe, shmemx_unique_id_t* id) {
    if (pe == 0 && access(path, F_OK) != 0 && failed(shmemx_get_unique_id(id))) exit(9);
    FILE* file = pe == 0 ? fopen(path, "wx") : NULL;
    if (file != NULL) {
        fwrite(id, sizeof *id, 1, file);
        fclose(file);
        return;
    }
    for (size_t got = 0; got != 1; usleep(10000)) {
        if ((file = fopen(path, "r")) == NULL) continue;
        got = fread(id, sizeof *id, 1, file);
        fclose(file);
    }
}

static void pass_number_on(void) {
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    shmem_long_p(&from_previous, shmem_my_pe(), next);
    shmem_barrier_all();
    printf("PE %d of %d got %ld, %s\n", shmem_my_pe(), shmem_n_pes(), from_previous,
           shmem_ptr(&from_previous, next) != NULL ? "mapped" : "remote");
    fflush(stdout);
    shmem_barrier_all();
}

static void make_mistakes(void) {
    shmemx_unique_id_t id = {{0}};
    failed(shmemx_get_unique_id(NULL));
    failed(shmemx_init_unique_id(&id, 0, 1));
    failed(shmemx_get_unique_id(&id));
    shmemx_unique_id_t cut = id;
    memset((char*)&cut + 32, 0, sizeof cut - 32);
    failed(shmemx_init_unique_id(&cut, 0, 1));
    failed(shmemx_init_unique_id(&id, 2, 2));
    failed(shmemx_init_unique_id(&id, 0, 0));
    failed(shmemx_init_unique_id(&id, 0, 1));
    failed(shmemx_init_unique_id(&id, 0, 1));
    shmem_finalize();
    failed(shmemx_init_unique_id(&id, 0, 1));
    failed(shmemx_init_unique_id(&id, 1, 2));
}

static void say_goodbye(void) { puts("goodbye"); }

int main(int argc, char** argv) {
    if (argc < 4) {
        make_mistakes();
        return 0;
    }
    const int pe = atoi(argv[2]);
    const int npes = atoi(argv[3]);
    way = argc > 4 ? argv[4] : "";
    shmemx_unique_id_t id;
    pass_id(argv[1], pe, &id);
    if (is("busy")) shmem_init();
    if (failed(shmemx_init_unique_id(&id, pe, npes))) {
        if (!is("retry")) return 7;
        unsetenv("SHMEM_SHAKE");
        char second[4096];
        snprintf(second, sizeof second, "%s.2", argv[1]);
        pass_id(second, pe, &id);
        if (failed(shmemx_init_unique_id(&id, pe, npes))) return 8;
    }
    if (is("global-exit")) atexit(say_goodbye);
    pass_number_on();
    if (pe == (is("kill-first") ? 0 : npes - 1)) {
        // The child outlives this PE, as a data loader's workers do.
        if (is("kill") && fork() == 0) {
            close(STDOUT_FILENO);
            close(STDERR_FILENO);
            while (access(argv[1], F_OK) == 0) usleep(10000);
            _exit(0);
        }
        if (is("kill") || is("kill-first")) raise(SIGKILL);
        if (is("global-exit")) shmem_global_exit(5);
        if (is("close")) closefrom(3);
        if (is("bad-pe")) shmem_long_p(&from_previous, 0, npes);
    }
    if (is("return")) return 0;
    shmem_finalize();
    if (is("close-later") && pe != 0) closefrom(3);
    if (is("again") || (is("alone-again") && pe == 0)) {
        shmem_init();
        pass_number_on();
        shmem_finalize();
    }
    return 0;
}
