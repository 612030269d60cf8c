"""Accesses, frees and overlaps, and the naming of the program's line."""

import unittest

import jobs
from reports import PROGRAMS, ReportTest

ALLOCATED = "allocated by shmem_calloc at [allocation] in ten_longs"


class MemoryTest(ReportTest):
    source = PROGRAMS / "memory.c"
    pes = 2

    def finds(self, scenario, message, *notes, **how):
        self.reports(scenario, message, f"called at [{scenario}] in {scenario}", *notes, **how)

    def test_overruns(self):
        past = "the access runs past the end of its block"
        for scenario, start, argument, extent in [
            ("put_past_block", "PE 1: shmem_long_put", "dest", "32 to 87"),
            ("get_into_small_block", "PE 1: shmem_long_get", "dest", "0 to 87"),
            ("stride_past_block", "PE 1: shmem_long_iput", "dest", "0 to 87"),
            ("wait_past_block", "PE 1: shmem_long_wait_until_all", "ivars", "0 to 87"),
            ("collect_past_block", "PE *: shmem_long_collect", "dest", "0 to 87"),
        ]:
            covers = f"{argument} * covers bytes {extent} of a block of 80 bytes"
            self.finds(scenario, f"{start}: {past}: {covers}", ALLOCATED)

    def test_an_overrun_does_not_hide_in_the_next_block(self):
        self.finds("one_past_whole_lines",
                   "PE 1: shmem_long_p: * covers bytes 128 to 135 of a block of 128 bytes",
                   "allocated by shmem_malloc at *")

    def test_underrun(self):
        self.finds("get_before_block",
                   "PE 1: shmem_long_g: the access starts before its block: source * -8 to -1 *",
                   ALLOCATED)

    def test_overrun_of_a_variable(self):
        self.finds("put_past_variable",
                   "PE 1: shmem_long_put: * covers bytes 0 to 87 of table, which has 80 bytes")

    def test_freed_blocks(self):
        self.finds("use_after_free", "PE 1: shmem_long_atomic_inc: use after free: *",
                   ALLOCATED, "freed by shmem_free at [free] in use_after_free")
        self.finds("use_after_realloc", "PE 1: shmem_long_p: use after free: *",
                   ALLOCATED, "freed by shmem_realloc at [realloc] in use_after_realloc")

    def test_bad_frees(self):
        self.finds("double_free", "PE 1: shmem_free: ptr * has already been freed: *",
                   ALLOCATED, "freed by shmem_free at [first_free] in double_free")
        self.finds("free_inside", "PE 1: shmem_free: ptr * is 8 bytes into a block of 80: *",
                   ALLOCATED)
        self.finds("free_variable", "PE 1: shmem_free: ptr * is not a block of the symmetric heap*")

    def test_overlaps(self):
        for scenario, routine, one, other in [
            ("put_over_itself", "shmem_long_put", "dest (16", "source (16"),
            ("signal_in_data", "shmem_putmem_signal", "dest (16", "sig_addr (8"),
            ("reduce_over_itself", "shmem_long_sum_reduce", "dest (16", "source (16"),
            ("alltoall_in_place", "shmem_long_alltoall", "dest (32", "source (32"),
            ("status_in_ivars", "shmem_int_test_any", "ivars (12", "status (12"),
        ]:
            self.finds(scenario, f"PE *: {routine}: {one} bytes at *) overlaps {other} bytes at *")

    def test_ordinary_errors_gain_their_line(self):
        self.finds("misaligned", "PE 1: shmem_long_atomic_inc: dest * is misaligned: *")
        self.finds("after_finalize", "PE *: shmem_barrier_all: called after the last *")

    def test_lines_however_the_program_was_built(self):
        for flags in [("-O0",), ("-no-pie", "-gdwarf-4", "-fno-optimize-sibling-calls")]:
            self.finds("bad_pe", "PE 1: shmem_long_p: pe 2 is out of range: *",
                       flags=("-g", *flags), ways=[jobs.SHORTCUT])

    def test_line_of_a_tail_call(self):
        self.reports("tail_call", "PE 1: shmem_long_put: *", "called at [tail_call] in send",
                     flags=("-g",), ways=[jobs.SHORTCUT])

    def test_without_debug_information(self):
        self.reports("bad_pe", "PE 1: shmem_long_p: *",
                     "called at memory+0x* in bad_pe (compile with -g for the file and line)",
                     flags=("-O0",), ways=[jobs.SHORTCUT])

    def test_plain_stores(self):
        one_way = {"ways": [jobs.SHORTCUT]}
        self.reports("store_after_free", "PE 1: shmem_finalize: an earlier store used a block "
                     "after it was freed: it changed byte 24 of a block of 80 bytes*",
                     "called at *", ALLOCATED, "freed by shmem_free at [free_before_store] *",
                     **one_way)
        self.reports("late_store_after_free", "PE 1: shmem_finalize: an earlier store used a "
                     "block after it was freed: it changed byte 524288 of *", "called at *",
                     "allocated by *", "freed by *", **one_way)
        self.reports("store_past_block", "PE 1: shmem_free: an earlier store ran past the end of "
                     "its block: it changed byte 80 of *", "called at *", ALLOCATED, **one_way)

    def test_address_sanitizer_knows_the_heap(self):
        for scenario in "store_after_free", "store_past_block":
            result = self.launch(scenario, jobs.SHORTCUT, flags=("-g", "-O0", "-fsanitize=address"))
            self.assertRegex(result.stderr, "use-after-poison.*\nWRITE.*\n *#0 .* " +
                             self.pattern(f"{scenario} [{scenario}]"))

    def test_backtrace(self):
        self.reports("through_a_wrapper", "PE 1: shmem_long_p: pe 2 is out of range*",
                     "called at [wrapper] in wrapper",
                     "  from [through_a_wrapper] in through_a_wrapper", "  from * in run_named",
                     "  from * in main", callers=True, ways=[jobs.SHORTCUT])

    def test_crash(self):
        result = self.launch("crash", jobs.SHORTCUT)
        self.assertRegex(result.stderr, self.pattern(
            "PE 1: crashed: Segmentation fault at address 0x0\n  at [crash] in crash\n  from "))
        self.assertEqual(result.returncode, 139)

    def test_correct_programs_pass(self):
        self.passes("close_to_the_edges")
        self.passes("fill_the_heap", {"SHMEM_SYMMETRIC_SIZE": "64K"})


if __name__ == "__main__":
    unittest.main()
