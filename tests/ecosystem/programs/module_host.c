// Loads, uses and unloads the plug-in that it is given, twice.
#include <dlfcn.h>
#include <stdio.h>

static long variable;

int main(int argc, char** argv) {
    for (int round = 0; round < 2; round++) {
        void* module = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL);
        if (module == NULL) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
        variable = 0;
        ((void (*)(long*))dlsym(module, "pass_numbers_round"))(&variable);
        dlclose(module);
    }
    return 0;
}
