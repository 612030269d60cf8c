// What libstdc++ does out of line, under its mangled names. A std::thread starts unseen, and so is
// taken to come after all that its PE has done by then.
#include <pthread.h>

#include "inspect/races/hooks/hooks.h"

// The forms of operator new and new[].
WRAP(void*, _Znwm, size_t size) { return renew(__real__Znwm(size), size); }
WRAP(void*, _Znam, size_t size) { return renew(__real__Znam(size), size); }

// The forms of operator delete and delete[] that are told the size. No other way to it is safe, as
// the program may have replaced them.
WRAP(void, _ZdlPvm, void* block, size_t size) {
    __real__ZdlPvm(give_up(block, size, CALLER), size);
}
WRAP(void, _ZdaPvm, void* block, size_t size) {
    __real__ZdaPvm(give_up(block, size, CALLER), size);
}

// The last step of std::thread's constructor. Its argument is a std::unique_ptr, by address.
WRAP(void, _ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE,
     void* thread, void* state, void* unused) {
    tell(ISOMER_SPAWN, new_keys());
    __real__ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE(
        thread, state, unused);
}

WRAP(void, _ZNSt6thread4joinEv, pthread_t* thread) {
    const pthread_t joined = *thread;
    __real__ZNSt6thread4joinEv(thread);
    tell(ISOMER_ACQUIRE, joined);
}

// A std::unique_lock starts with the address of its mutex.
WRAP(void, _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE, void* condition,
     void** lock) {
    release(*lock);
    __real__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE(condition, lock);
    acquire(*lock);
}

// Around the construction of a function's static variable.
WRAP(int, __cxa_guard_acquire, void* guard) {
    const int is_first = __real___cxa_guard_acquire(guard);
    acquire(guard);
    return is_first;
}

WRAP(void, __cxa_guard_release, void* guard) {
    release(guard);
    __real___cxa_guard_release(guard);
}
