"""Collectives that differ between PEs, and the misuse of handles, pSync arrays and locks."""

import unittest

from reports import PROGRAMS, ReportTest


class CallTest(ReportTest):
    source = PROGRAMS / "together.c"
    pes = 4

    def differ(self, scenario, *lines):
        self.reports(scenario, "PE 0: the PEs disagree about a collective: *", *lines)

    def test_size(self):
        self.differ("sizes_differ",
                    "PEs 0-1, 3: shmem_malloc(size = 8) at [sizes_differ] in sizes_differ",
                    "PE 2: shmem_malloc(size = 16) at [sizes_differ] in sizes_differ")

    def test_routine(self):
        self.differ("routines_differ", "PEs 0-2: shmem_barrier_all() at [routines_differ] *",
                    "PE 3: shmem_malloc(size = 8) at [lone_malloc] *")
        self.differ("early_finalize", "PE 0: shmem_finalize() at [finalize] in main",
                    "PEs 1-3: shmem_barrier_all() at *")

    def test_active_messages(self):
        self.differ("lone_register", "PEs 0-2: shmem_malloc(*", "PE 3: shmemx_am_register() *")
        self.differ("lone_quiet", "PEs 0-2: shmem_malloc(*", "PE 3: shmemx_am_quiet() *")
        self.differ("extra_register", "PEs 0-2: shmemx_am_quiet() *",
                    "PE 3: shmemx_am_register() *")

    def test_root(self):
        call = "shmem_long_broadcast(dest = &dest, source = &source, nelems = 1, PE_root = {}) *"
        self.differ("roots_differ", "PEs 0-1: " + call.format(0), "PEs 2-3: " + call.format(1))

    def test_type(self):
        self.differ("types_differ", "PE 0: shmem_double_sum_reduce(*",
                    "PEs 1-3: shmem_long_sum_reduce(*")

    def test_address(self):
        self.differ("addresses_differ", "PEs 0, 2: shmem_long_fcollect(dest = &dest, *",
                    "PE 1: shmem_long_fcollect(dest = &other_dest, *")
        self.differ("frees_differ", "PEs 0, 2: shmem_free(ptr = block 1 (from [two_blocks])) *",
                    "PEs 1, 3: shmem_free(ptr = block 2 (from [two_blocks])) *")

    def test_split(self):
        self.differ("splits_differ", "PEs 0, 2: *(start = 0, stride = 2, size = 2) *",
                    "PEs 1, 3: *(start = 1, stride = 2, size = 2) *")

    def test_what_may_differ(self):
        self.passes("synonyms")

    def test_teams(self):
        self.reports("destroyed_team", "PE 1: shmem_team_sync: team * has been destroyed: *",
                     "called at [destroyed_team] *",
                     "destroyed by shmem_team_destroy at [team_destroy] *")
        self.reports("invalid_team", "PE 3: shmem_team_sync: team is SHMEM_TEAM_INVALID: *",
                     "called at [invalid_team] *")

    def test_contexts(self):
        self.reports("destroyed_context", "PE 1: shmem_ctx_quiet: ctx * has been destroyed: *",
                     "called at [destroyed_context] *",
                     "destroyed by shmem_ctx_destroy at [ctx_destroy] *")
        self.reports("invalid_context", "PE 1: shmem_ctx_putmem: ctx * is not a context: *",
                     "called at [invalid_context] *")
        self.reports("private_context", "PE 1: shmem_ctx_long_p: ctx * belongs to another thread*",
                     "called at [private_context] in use_context")

    def test_psync(self):
        for scenario, word in [("allocated_psync", 7), ("dirty_psync", 0)]:
            self.reports(scenario, f"PE 1: shmem_barrier: pSync[{word}] is *not initialised*",
                         f"called at [{scenario}] *")

    def test_lock(self):
        self.reports("lock_not_held",
                     "PE 1: shmem_clear_lock: this PE does not hold the lock at &lock: *",
                     "called at [lock_not_held] *")


if __name__ == "__main__":
    unittest.main()
