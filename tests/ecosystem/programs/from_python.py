"""Loads the library while threads allocate, then has the threads communicate."""

import ctypes
import sys
import threading
from ctypes import c_int, c_long, c_size_t, c_void_p

THREADS = 3
ADDITIONS = 200
THREAD_MULTIPLE = 3

running = threading.Barrier(THREADS + 1)
ready = threading.Event()


def work():
    running.wait()
    while not ready.is_set():
        assert len({str(number) for number in range(100)}) == 100
    for _ in range(ADDITIONS):
        shmem.shmem_long_atomic_add(counter, c_long(1), 0)


threads = [threading.Thread(target=work, daemon=True) for _ in range(THREADS)]
for thread in threads:
    thread.start()
running.wait()

shmem = ctypes.CDLL(sys.argv[1])
shmem.shmem_calloc.restype = c_void_p
shmem.shmem_long_g.restype = c_long
provided = c_int()
assert shmem.shmem_init_thread(THREAD_MULTIPLE, ctypes.byref(provided)) == 0
assert provided.value == THREAD_MULTIPLE
counter = c_void_p(shmem.shmem_calloc(c_size_t(1), c_size_t(ctypes.sizeof(c_long))))

ready.set()
for thread in threads:
    thread.join()
shmem.shmem_barrier_all()
print(f"PE {shmem.shmem_my_pe()} counted {shmem.shmem_long_g(counter, 0)}")
shmem.shmem_finalize()
