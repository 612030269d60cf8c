// What glibc gained between 2.28 and 2.34. Where it is older, Meson includes this in every C++
// file.
#pragma once

#include <dirent.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#if !__GLIBC_PREREQ(2, 29)
inline int getcpu(unsigned* cpu, unsigned* node) {
    return static_cast<int>(syscall(SYS_getcpu, cpu, node, nullptr));
}
#endif

#if !__GLIBC_PREREQ(2, 30)
inline pid_t gettid() { return static_cast<pid_t>(syscall(SYS_gettid)); }

inline int tgkill(pid_t process, pid_t thread, int signal) {
    return static_cast<int>(syscall(SYS_tgkill, process, thread, signal));
}
#endif

#if !__GLIBC_PREREQ(2, 32)
extern "C" const char* const sys_sigabbrev[NSIG];

inline const char* sigabbrev_np(int signal) {
    return signal > 0 && signal < NSIG ? sys_sigabbrev[signal] : nullptr;
}

inline const char* sigdescr_np(int signal) {
    return signal > 0 && signal < NSIG ? sys_siglist[signal] : nullptr;
}
#endif

#if !__GLIBC_PREREQ(2, 34)
// It allocates, which glibc allows even in the child of a process with threads.
inline void closefrom(int first) {
    DIR* folder = opendir("/proc/self/fd");
    if (folder == nullptr) return;
    while (const dirent* entry = readdir(folder)) {
        const int descriptor = std::atoi(entry->d_name);
        if (entry->d_name[0] != '.' && descriptor >= first && descriptor != dirfd(folder)) {
            close(descriptor);
        }
    }
    closedir(folder);
}
#endif
