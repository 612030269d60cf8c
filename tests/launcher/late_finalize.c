// PE 0 dawdles inside shmem_finalize, after its last message to the others, and then makes the file
// that the argument names. They must not leave before that, as it may still need their answers.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <shmem.h>
#include <unistd.h>

static const char* file_to_make;

// The library tells its launcher that it is finalizing, and then disconnects.
int PMIx_Commit(void) {
    if (file_to_make) {
        usleep(500000);
        close(creat(file_to_make, 0600));
    }
    return ((int (*)(void))dlsym(RTLD_NEXT, "PMIx_Commit"))();
}

int main(int argc, char** argv) {
    shmem_init();
    if (shmem_my_pe() == 0) file_to_make = argv[argc - 1];
    shmem_finalize();
    return access(argv[argc - 1], F_OK) != 0;
}
