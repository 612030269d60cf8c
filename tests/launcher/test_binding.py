"""Where PEs may run: planned on made-up hosts, and applied on this one."""
import os
import unittest

from support import TestCase, oshrun, sh

# CPUs 0-15: two packages, each of two NUMA nodes with two cores of two threads.
LARGE = "package:2 numa:2 core:2 pu:2"


class Planned(TestCase):
    def plan(self, options, host=LARGE):
        result = oshrun("--dry-run", "--report-bindings", *options.split(), "true",
                        env={"HWLOC_SYNTHETIC": host})
        self.assertEqual(result.returncode, 0, result.stderr)
        return " ".join(line.split()[-1] for line in result.stderr.splitlines())

    def test_default_is_an_even_share_of_whole_cores(self):
        self.assertEqual(self.plan("-n 1"), "0-15")
        self.assertEqual(self.plan("-n 2"), "0-7 8-15")
        self.assertEqual(self.plan("-n 3"), "0-3 4-9 10-15")

    def test_default_is_one_pe_for_each_core(self):
        self.assertEqual(self.plan(""), "0-1 2-3 4-5 6-7 8-9 10-11 12-13 14-15")

    def test_more_pes_than_cores(self):
        self.assertEqual(self.plan("-n 4", "core:2 pu:2"), "0 1 2 3")
        self.assertEqual(self.plan("-n 5", "core:2 pu:2"), "0-3 0-3 0-3 0-3 0-3")
        self.assertEqual(self.plan("-n 3 --bind-to core", "core:2 pu:2"), "0-1 2-3 0-1")

    def test_each_choice(self):
        for choice, expected in {
            "hwthread": "0 1 2 3",
            "Core": "0-1 2-3 4-5 6-7",
            "numa": "0-3 4-7 8-11 12-15",
            "package": "0-7 0-7 8-15 8-15",
            "socket": "0-7 0-7 8-15 8-15",
            "none": "0-15 0-15 0-15 0-15",
        }.items():
            self.assertEqual(self.plan(f"-n 4 --bind-to {choice}"), expected)

    def test_mappings(self):
        for options, expected in {
            "--map-by core": "0-1 2-3 4-5",
            "--map-by hwthread": "0 1 2",
            "--map-by Socket": "0-7 8-15 0-7",
            "--map-by numa:oversubscribe": "0-3 4-7 8-11",
            "--map-by socket --bind-to core": "0-1 8-9 2-3",
            "--map-by socket --bind-to share": "0-3 8-15 4-7",
            "--map-by core --bind-to hwthread": "0 2 4",
            "--map-by core --bind-to numa": "0-3 0-3 4-7",
            "--map-by core:PE=2": "0-3 4-7 8-11",
            "--map-by node:pe=3 --bind-to core": "0-5 6-11 0-5",
            "--map-by slot:PE=3 --bind-to hwthread": "0-2 3-5 6-8",
            "--map-by socket:PE=2": "0-3 8-11 4-7",
            "--map-by ppr:3:node:PE=2": "0-3 4-7 8-11",
            "--map-by core:PE=2 --bind-to none": "0-15 0-15 0-15",
        }.items():
            self.assertEqual(self.plan(f"-n 3 {options}"), expected, options)
        self.assertEqual(self.plan("--map-by core:PE=4"), "0-7 8-15")

    def test_rank_files(self):
        file = self.scratch() / "ranks"
        file.write_bytes(b"\xef\xbb\xbf# PEs\r\nRank 1 = localhost Slot = 1:0-1\r\n\r\n"
                         b"rank 0=localhost slot=0, 7\nrank 2=+n0 slot=1:*\n"
                         b"rank 3=localhost slot=0:1;1:1")
        self.assertEqual(self.plan(f"--rankfile {file}"), "0-1,14-15 8-11 8-15 2-3,10-11")
        self.assertEqual(self.plan(f"-n 1 -rf {file}"), "0-1,14-15")

    def test_bad_rank_files(self):
        file = self.scratch() / "ranks"
        good = "rank 0=localhost slot=0\n"
        for text, options, piece in [
            ("", "", "no line for rank 0"),
            (good + "rank 2=a slot=0", "", "no line for rank 1"),
            (good, "-n 2", "no line for rank 1"),
            (good * 2, "", "line 2: rank 0 has a line already"),
            ("rank 0=a", "", "rank PE=HOST slot=CORES"),
            ("rank 0=a;b slot=0", "", "not a host name"),
            ("rank 0=a slot=3-1", "", '"3-1"'),
            ("rank 0=a slot=x:1", "", '"x:1"'),
            ("rank 0=+n1 slot=0", "", "+n0 to +n0"),
            ("rank 0=localhost slot=8", "", "core 8, but only 0 to 7"),
            ("rank 0=localhost slot=2:0", "", "package 2, but only 0 to 1"),
            (good, "--bind-to core", "leave out"),
        ]:
            file.write_text(text)
            result = oshrun("--rankfile", file, *options.split(), "true",
                            env={"HWLOC_SYNTHETIC": LARGE})
            self.assert_one_message(result, 2, piece)

    def test_a_host_that_shows_no_cores_or_packages(self):
        self.assertEqual(self.plan("-n 2 --bind-to core", "pu:2"), "0 1")
        self.assertEqual(self.plan("-n 2 --bind-to package", "pu:2"), "0-1 0-1")


class Applied(TestCase):
    SHOW = sh("echo PE $PMIX_RANK runs on CPUs $(grep Cpus_allowed_list /proc/$$/status | cut -f2)")

    def test_the_report_is_what_the_kernel_says(self):
        for choice in "share", "hwthread", "core", "numa", "package", "none":
            result = oshrun("-n", 2, "--bind-to", choice, "--report-bindings", *self.SHOW)
            self.assertEqual(len(result.stdout.splitlines()), 2)
            self.assertCountEqual(result.stdout.splitlines(),
                                  result.stderr.replace("oshrun: ", "").splitlines())

    def test_stays_inside_the_inherited_cpus(self):
        cpu = max(os.sched_getaffinity(0))
        for choice in "share", "core", "numa", "package", "none":
            result = oshrun("-n", 2, "--bind-to", choice, *self.SHOW,
                            preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
            self.assert_clean(result, [f"PE {pe} runs on CPUs {cpu}" for pe in (0, 1)])


if __name__ == "__main__":
    unittest.main()
