"""oshrun --shake exposes faulty programs, and leaves correct ones alone."""

import pathlib
import unittest

from jobs import BOTH_WAYS, NETWORK, SHORTCUT, build, launch_command, run

HERE = pathlib.Path(__file__).resolve().parent
FAULTY = HERE.parents[1] / "examples" / "faulty"
SEEDS = range(1, 6)


def shaken(seed, *command, pes=2, way=SHORTCUT):
    return run(launch_command(pes, f"--shake={seed}", *command), way)


class FaultyExamples(unittest.TestCase):
    def check(self, name, wrong, right):
        faulty = build(str(FAULTY / name))
        corrected = build(str(FAULTY / name), "-DCORRECTED")
        self.assertEqual(run(launch_command(2, faulty), SHORTCUT).stdout, right)

        results = [shaken(seed, faulty) for seed in SEEDS]
        exposed = [result for result in results if result.returncode != 0]
        self.assertGreaterEqual(len(exposed), 4)
        for result in exposed:
            self.assertRegex(result.stdout, wrong)

        for seed in SEEDS:
            result = shaken(seed, corrected, way=NETWORK if seed > 4 else SHORTCUT)
            self.assertEqual((result.returncode, result.stdout, result.stderr),
                             (0, right, f"isomer: shaking with seed {seed}\n"))

    def test_put_then_flag_without_a_fence(self):
        self.check("missing_fence.c", r"^[1-9]\d* of 20", "0 of 20 messages were stale\n")

    def test_get_read_before_quiet(self):
        self.check("early_read.c", "^fetched 0,", "fetched 42, expected 42\n")

    def test_source_reused_before_quiet(self):
        self.check("early_reuse.c", "^received 2 and 2,", "received 1 and 2, expected 1 and 2\n")


class Orders(unittest.TestCase):
    def check(self, *scenarios, ways=(SHORTCUT,)):
        for scenario in scenarios:
            for way in ways:
                with self.subTest(scenario=scenario, way=way):
                    result = shaken(7, build(str(HERE / "orders.c")), scenario, pes=3, way=way)
                    self.assertEqual(result.returncode, 0, result.stderr)

    def test_what_nothing_orders_is_reordered(self):
        self.check("sync_without_quiet_is_broken", "get_after_put_is_broken",
                   "fetch_before_quiet_is_broken", "fence_between_pes_is_broken",
                   "quiet_of_another_context_is_broken")

    def test_computing_between_an_operation_and_its_misuse(self):
        self.check("computing_hides_nothing")

    def test_a_fence_orders_gets_and_stores(self):
        self.check("get_after_fence_is_kept", "own_store_after_fence_is_kept", ways=BOTH_WAYS)
        self.check("store_after_fence_is_kept")

    def test_puts_land_without_further_calls(self):
        self.check("puts_land_unattended", ways=BOTH_WAYS)

    def test_large_puts(self):
        self.check("large_puts_arrive_whole", ways=BOTH_WAYS)
        self.check("memory_is_bounded")

    def test_a_drawn_seed_is_printed_once_and_varies(self):
        command = launch_command(3, "--shake", build(str(HERE / "orders.c")), "three_inits")
        messages = {run(command).stderr for _ in range(3)}
        self.assertGreater(len(messages), 1)
        for message in messages:
            self.assertRegex(message, r"\Aisomer: shaking with seed \d+\n\Z")


if __name__ == "__main__":
    unittest.main()
