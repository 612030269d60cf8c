"""The habits of existing programs, and Isomer's own limits."""

import unittest

from jobs import JobTest, build


class Habits(JobTest):
    def check(self, scenario):
        self.succeeds(build("habits.cpp"), scenario, pes=3)

    def test_start_pes_needs_no_finalize_but_allows_one(self):
        self.check("only_start_pes")
        self.check("start_pes_then_finalize")
        self.check("start_pes_waits_at_exit")

    def test_every_pe_returns_without_finalizing(self):
        self.check("no_finalize")
        self.check("thread_still_waiting")

    def test_a_static_destructor_frees_after_finalize(self):
        self.check("free_after_finalize")

    def test_alignments_smaller_than_a_pointer(self):
        self.check("small_alignments")

    def test_a_fence_orders_a_put_before_a_store_through_shmem_ptr(self):
        self.check("fence_orders_a_put_before_a_store")

    def test_broadcast_in_place(self):
        self.check("broadcast_in_place")

    def test_context_of_a_team_that_asked_for_none(self):
        self.check("context_of_an_unconfigured_team")

    def test_a_triplet_past_the_end_fails_cleanly(self):
        self.check("triplet_past_the_end")

    def test_old_atomics_and_short_waits_with_types_beyond_the_tables(self):
        self.check("types_beyond_the_tables")

    def test_both_kinds_of_complex(self):
        self.check("both_kinds_of_complex")


class Limits(JobTest):
    def test_a_split_past_the_limit_fails_on_every_pe(self):
        self.succeeds(build("limits.c"), "too_many_teams", pes=3)

    def test_teams_and_contexts_leak_nothing(self):
        self.succeeds(build("limits.c"), "teams_and_contexts_leak_nothing")


if __name__ == "__main__":
    unittest.main()
