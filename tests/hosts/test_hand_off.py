"""Jobs on three test hosts, through a real launcher: test_hand_off.py mpirun|prterun|srun"""
import os
import re
import shutil
import sys
import unittest
from pathlib import Path

from support import OSHRUN, TIME_LIMIT, TestCase, oshrun, program, read_lines, run, sh

HERE = Path(__file__).resolve().parent
ENDINGS = program("endings")
HOSTS = "host1:2,host2:1,host3:2"
WHERE = sh("echo $PMIX_RANK $(hostname)")
LAUNCHER = os.environ.get("TEST_LAUNCHER") or sys.argv.pop(1)


class HandOff(TestCase):
    def launch(self, *arguments, **options):
        return oshrun("--launcher", LAUNCHER, *arguments, **options)

    def assert_clean(self, result, lines=None):
        # PRRTE and mpirun warn when their own ssh child wins a harmless race to exec.
        result.stderr = re.sub(r".* plm:[rs]sh: Warning: setpgid.*\n", "", result.stderr)
        super().assert_clean(result, lines)

    def assert_placed(self, result, hosts):
        self.assert_clean(result, [f"{pe} host{host}" for pe, host in enumerate(hosts)])

    def test_placement(self):
        self.assert_placed(self.launch("--host", HOSTS, *WHERE), "11233")
        self.assert_placed(self.launch("--host", HOSTS, "--map-by", "node", *WHERE), "12313")

    def test_global_exit_gives_its_status(self):
        # The PEs flush unfinished lines, which Slurm would hold back and drop as it kills them.
        options = ["--launcher-arg=--unbuffered"] if LAUNCHER == "srun" else []
        for status in 0, 7:
            result = self.launch(*options, "--host", "host1,host2", ENDINGS, "global-exit", status)
            self.assertEqual(result.returncode, status, result.stderr)
            for pe in 0, 1:
                self.assertIn(f"PE {pe} of 2", result.stdout)

    def test_a_host_file_with_too_few_slots(self):
        hosts = self.scratch() / "hosts"
        hosts.write_bytes(b"# two hosts\r\nhost2 slots=2\r\n\r\nhost3\r\n")
        self.assert_placed(self.launch("-n", 6, "--hostfile", hosts, *WHERE), "222233")

    def test_arguments_arrive_intact(self):
        show = self.script(self.scratch() / "show", r'''printf '<%s>\n' "$@" "$OMPI_MCA_a"''')
        for words in (["a b", '"q"', "it's", "$HOME", "*", ";", "-np", "3", "--help"],
                      [":", "", '"q" \\'], ["--mca", "a", "b"]):
            result = self.launch("--host", "host2", show, *words)
            self.assertEqual(result.stdout.splitlines(), [f"<{word}>" for word in words + [""]])

    def test_variables_and_folder_reach_every_pe(self):
        folder = self.scratch().resolve()
        odd = "a \"b\";c,'d' $e="
        inherited = {"SHMEM_OWN": odd, "UCX_OWN": "ucx", "FI_OWN": "fi", "KEPT": "kept"}
        show = sh('echo "$SHMEM_OWN|$UCX_OWN|$FI_OWN|$KEPT|$SET|$SHMEM_CHECK|$(pwd -P)"')
        result = self.launch("--host", "host1,host3", "-x", "KEPT", "-x", f"SET={odd}", "--check",
                             *show, env=inherited, cwd=folder)
        self.assert_clean(result, [f"{odd}|ucx|fi|kept|{odd}|on|{folder}"] * 2)

    def test_every_host_searches_the_same_library_folders(self):
        show = sh('echo "$LD_LIBRARY_PATH" | tr : "\\n" | grep . | uniq | paste -sd:')
        for inherited in {}, {"LD_LIBRARY_PATH": "/mine"}:
            result = self.launch("--host", "host1,host2", *show, env=inherited)
            here, there = result.stdout.splitlines()
            self.assertEqual(here, there)
            self.assertTrue(here.endswith(inherited.get("LD_LIBRARY_PATH", "")), here)

    def test_input_goes_to_pe_0_alone(self):
        result = self.launch("--host", "host1,host2", *sh("echo $PMIX_RANK $(cat)"), input="in\n")
        self.assert_clean(result, ["0 in", "1"])

    def test_binding_and_tags(self):
        result = self.launch("--host", "host1,host2", "--bind-to", "hwthread", "--tag-output",
                             "--report-bindings", "nproc")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(result.stdout, r"(?m)^(\[\S+,1\]<stdout>|1): ?1$")
        self.assertRegex(result.stderr, "bound|cpu-bind")

    def test_time_limit(self):
        result = self.launch("--host", "host1,host2", "--timeout", 1, "sleep", 1000)
        self.assertEqual(result.returncode, 124)
        self.assertIn("time limit of 1 s", result.stderr)

    def test_ending_oshrun_ends_the_remote_pes(self):
        for end in "terminate", "kill":
            job = self.start("--launcher", LAUNCHER, "--host", "host2,host3",
                             *sh("echo $$; exec sleep 1000"))
            pids = read_lines(job, 2)  # The test hosts share their process numbers.
            getattr(job, end)()
            self.assertNotEqual(job.wait(TIME_LIMIT), 0)
            self.wait_until_gone(pids)

    def test_an_openshmem_job(self):
        self.assert_clean(self.launch("--host", HOSTS, ENDINGS),
                          [f"PE {pe} of 5" for pe in range(5)])

    def test_an_openshmem_job_without_oshrun(self):
        options = ["--mpi=pmix", "-N", 3] if LAUNCHER == "srun" else [
            "--allow-run-as-root", "--host", "host1,host2,host3"]
        self.assert_clean(run(launcher_path(), *options, "-n", 3, ENDINGS),
                          [f"PE {pe} of 3" for pe in range(3)])

    def test_a_pe_killed_on_another_host_ends_the_job_and_is_named(self):
        result = self.launch("--host", "host1,host2", ENDINGS, "kill")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, r"\b(rank|task|PE) 1\b")

    def test_a_library_error_on_another_host_is_shown(self):
        result = self.launch("--host", "host1,host2", ENDINGS, "bad-pe")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("isomer: PE 1: shmem_long_p", result.stderr)


def launcher_path():
    result = run(OSHRUN, "--dry-run", "--launcher", LAUNCHER, "true")
    return result.stdout.split()[0] if result.returncode == 0 else None


def start_again_on_the_test_hosts():
    """Debian 12 has no prterun, and Slurm is a large install: CI needs only mpirun."""
    if not launcher_path() or (LAUNCHER == "srun" and not shutil.which("slurmctld")):
        print(f"{LAUNCHER} is not installed", file=sys.stderr)
        sys.exit(1 if LAUNCHER == "mpirun" and os.environ.get("CI") == "true" else 77)
    beds = [HERE / "testbed", "3"] + ([HERE / "slurmbed"] if LAUNCHER == "srun" else [])
    os.execve(beds[0], [*beds, sys.executable, *sys.argv], os.environ | {"TEST_LAUNCHER": LAUNCHER})


if __name__ == "__main__":
    if "TEST_LAUNCHER" not in os.environ:
        start_again_on_the_test_hosts()
    unittest.main()
