"""What oshinfo reports."""

import os
import re
import unittest

from install import LIBRARY, OSHINFO, PROGRAMS, VERSION, InstallTest, build, installed, output, run

HEADINGS = ["Transports", "Topology", "Settings"]


def headings(text):
    return [line for line in text.splitlines() if line in HEADINGS]


class Oshinfo(InstallTest):
    def test_whole_report(self):
        result = run(OSHINFO)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertEqual(result.stdout.splitlines()[0], f"Isomer {VERSION}, OpenSHMEM 1.6")
        self.assertIn(str(LIBRARY.parent), result.stdout)
        self.assertEqual(headings(result.stdout), HEADINGS)

    def test_options_choose_sections(self):
        self.assertEqual(headings(output(OSHINFO, "--settings", "--topology")), HEADINGS[1:])
        self.assertEqual(output(OSHINFO, "--version"), f"Isomer {VERSION}, OpenSHMEM 1.6\n")

    def test_devices(self):
        self.assertRegex(output(OSHINFO, "--transports", env={"UCX_TLS": "tcp"}),
                         r"ucx +UCX [\d.]+ \(tcp/lo\), without RDMA")

    def test_it_never_listens(self):
        guard = build("no_listening.so", "-shared", "-fPIC", PROGRAMS / "no_listening.c")
        result = run(OSHINFO, env={"LD_PRELOAD": str(guard)})
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_a_transport_that_cannot_be_used_says_why(self):
        self.assertRegex(output(OSHINFO, "--transports", env={"UCX_TLS": "nonesuch"}),
                         "ucx +unusable: could not start UCX")
        plugin = installed("libisomer-ucx.so")
        self.addCleanup(plugin.rename(plugin.with_name("hidden")).rename, plugin)
        self.assertRegex(output(OSHINFO, "--transports"), "ucx +not built")

    def test_topology_is_what_a_job_may_use(self):
        cpu = max(os.sched_getaffinity(0))
        report = output("taskset", "-c", cpu, OSHINFO, "--topology")
        rows = dict(re.findall(r"  (\w+(?: \w+)?)  +(.*)", report))
        self.assertEqual([rows[name] for name in ("Cores", "Hardware threads", "CPUs")],
                         ["1", "1", str(cpu)])

    def test_values_of_settings(self):
        report = output(OSHINFO, "--settings", env={"SMA_SYMMETRIC_SIZE": "2g"}).splitlines()
        self.assertIn("SHMEM_SYMMETRIC_SIZE=2g", report)
        self.assertIn("SHMEM_SHORTCUT=on", report)

    def test_a_misspelt_setting(self):
        result = run(OSHINFO, "--settings", env={"SHMEM_SYMETRIC_SIZE": "1G"})
        self.assertEqual((result.returncode, result.stderr), (0, (
            'oshinfo: "SHMEM_SYMETRIC_SIZE" is not a setting: '
            "did you mean SHMEM_SYMMETRIC_SIZE?\n")))

    def test_bad_input(self):
        for result, cause in ((run(OSHINFO, "--all"), 'unknown option "--all"'),
                              (run(OSHINFO, env={"SHMEM_SPML": "tcp"}), "use auto, ucx or ofi")):
            self.assertEqual((result.returncode, len(result.stderr.splitlines())), (2, 1))
            self.assertIn(cause, result.stderr)


if __name__ == "__main__":
    unittest.main()
