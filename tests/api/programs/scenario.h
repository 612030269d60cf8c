// For programs that hold several scenarios, and run the one that their first argument names.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MEBIBYTE ((size_t)1 << 20)

static inline void expect(int holds, const char* file, int line, const char* condition) {
    if (holds) return;
    fprintf(stderr, "%s:%d: %s is false\n", file, line, condition);
    exit(EXIT_FAILURE);
}
#define EXPECT(condition) expect(!!(condition), __FILE__, __LINE__, #condition)

struct Scenario {
    const char* name;
    void (*body)(void);
};
#define SCENARIO(body) \
    { #body, body }

static inline void run_named(const char* name, const struct Scenario* scenarios, size_t count) {
    size_t index = 0;
    while (index < count && strcmp(scenarios[index].name, name) != 0) ++index;
    EXPECT(index < count);
    scenarios[index].body();
}
#define RUN_NAMED(name, scenarios) \
    run_named(name, scenarios, sizeof(scenarios) / sizeof(struct Scenario))

// The most memory that this process has ever had resident.
static inline size_t peak_memory(void) {
    FILE* status = fopen("/proc/self/status", "r");
    EXPECT(status);
    char line[256];
    size_t kibibytes = 0;
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, "VmHWM:", 6) == 0) kibibytes = (size_t)atol(line + 6);
    }
    fclose(status);
    EXPECT(kibibytes > 0);
    return kibibytes * 1024;
}
