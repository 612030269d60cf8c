"""Jobs on three test hosts, through a real launcher: test_hand_off.py mpirun|prterun|srun"""
import os
import re
import shutil
import signal
import sys
import unittest
from pathlib import Path

from support import OSHRUN, TIME_LIMIT, TestCase, oshrun, program, read_lines, run, sh

HERE = Path(__file__).resolve().parent
ENDINGS = program("endings")
HOSTS = "host1:2,host2:1,host3:2"
WHERE = sh("echo $PMIX_RANK $(hostname)")
LAUNCHER = os.environ.get("TEST_LAUNCHER") or sys.argv.pop(1)
CHOICE = os.environ.get(f"TEST_{LAUNCHER.upper()}", LAUNCHER)  # Its path, if it is not on PATH.


def without_ssh_warning(result):
    """PRRTE and mpirun warn when their own ssh child wins a harmless race to exec."""
    result.stderr = re.sub(r".* plm:[rs]sh: Warning: setpgid.*\n", "", result.stderr)
    return result


class HandOff(TestCase):
    def launch(self, *arguments, **options):
        result = oshrun("--launcher", CHOICE, *arguments, **options)
        return without_ssh_warning(result)

    def assert_placed(self, result, hosts):
        self.assert_clean(result, [f"{pe} host{host}" for pe, host in enumerate(hosts)])

    def test_placement(self):
        self.assert_placed(self.launch("--host", HOSTS, *WHERE), "11233")
        self.assert_placed(self.launch("--host", HOSTS, "--map-by", "node", *WHERE), "12313")

    def test_this_host_need_not_be_first(self):
        self.assert_placed(self.launch("--host", "host3,localhost:2,host2", *WHERE), "3112")
        self.assert_placed(self.launch("--host", "host2,10.77.0.1", "-N", 2, "--map-by", "node",
                                       *WHERE), "2121")

    def test_rank_file(self):
        ranks = self.scratch() / "ranks"
        ranks.write_text("rank 0=host3 slot=0\nrank 1=host1 slot=0:*\nrank 2=host3 slot=0\n")
        self.assert_placed(self.launch("--rankfile", ranks, *WHERE), "313")

    def test_an_allocation_needs_no_host_list(self):
        if LAUNCHER == "srun":
            self.assert_placed(oshrun(*WHERE), "112233")
            self.assert_placed(oshrun("-n", 4, *WHERE), "1123")
            self.assert_placed(oshrun("-n", 4, "--bind-to", "core", *WHERE), "1123")
            self.assert_placed(oshrun("-N", 3, *WHERE), "111222333")
            return
        nodes = self.scratch() / "nodes"
        nodes.write_text("host2\nhost2\nhost3\n")
        self.assert_placed(self.launch(*WHERE, env={"PBS_NODEFILE": str(nodes)}), "223")

    @unittest.skipUnless(LAUNCHER == "srun", "it is about Slurm")
    def test_one_node_that_is_not_the_login_node(self):
        """The second test host logs in to ask for the fourth, which the allocation has left."""
        result = run("ssh", "host2", f"SLURM_CONF={os.environ['SLURM_CONF']} salloc --quiet -n 2",
                     "--nodelist=host4", OSHRUN, "hostname")
        self.assert_clean(result, ["host4"] * 2)

    def test_several_programs_and_a_working_folder(self):
        folder = self.scratch().resolve()
        result = self.launch("--host", HOSTS, "--wdir", folder, "-n", 2,
                             *sh(f"echo a $PMIX_RANK $(pwd -P); exec {ENDINGS}"), ":", "-n", 1,
                             *sh(f"echo b $PMIX_RANK $(hostname); exec {ENDINGS}"))
        self.assert_clean(result, [f"a 0 {folder}", f"a 1 {folder}", "b 2 host2",
                                   *(f"PE {pe} of 3" for pe in range(3))])

    def test_a_launcher_argument_may_place_the_pes(self):
        words = ["--distribution=block"] if LAUNCHER == "srun" else ["--map-by", "node"]
        result = self.launch("--host", "host1:2,host2:2",
                             *(f"--launcher-arg={word}" for word in words), *WHERE)
        self.assert_placed(result, "1122" if LAUNCHER == "srun" else "1212")

    def test_global_exit_gives_its_status(self):
        # The PEs flush unfinished lines, which Slurm would hold back and drop.
        options = ["--launcher-arg=--unbuffered"] if LAUNCHER == "srun" else []
        for status in 0, 7:
            result = self.launch(*options, "--host", "host1,host2", ENDINGS, "global-exit", status)
            self.assertEqual(result.returncode, status, result.stderr)
            self.assertNotIn("\036", result.stderr)
            for pe in 0, 1:
                self.assertIn(f"PE {pe} of 2", result.stdout)

    def test_global_exit_gives_every_pe_a_normal_exit(self):
        folder = self.scratch()
        result = self.launch("--host", HOSTS, program("exits"), "compute", cwd=folder)
        self.assertEqual(result.returncode, 3, result.stderr)
        self.assertEqual([log.read_text() for log in folder.iterdir()], ["kept\n"] * 5)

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
        inherited = {"SHMEM_OWN": odd, "UCX_OWN": "ucx", "FI_OWN": "fi", "OMP_OWN": "omp",
                     "CUDA_OWN": "cuda", "KEPT": "kept"}
        show = sh('echo "$SHMEM_OWN|$UCX_OWN|$FI_OWN|$OMP_OWN|$CUDA_OWN|$KEPT|$SET|$SHMEM_CHECK|'
                  '$(pwd -P)"')
        result = self.launch("--host", "host1,host3", "-x", "KEPT", "-x", f"SET={odd}", "--check",
                             *show, env=inherited, cwd=folder)
        self.assert_clean(result, [f"{odd}|ucx|fi|omp|cuda|kept|{odd}|on|{folder}"] * 2)

    def test_every_host_searches_the_same_library_folders(self):
        show = sh('echo "$LD_LIBRARY_PATH" | tr : "\\n" | grep . | uniq | paste -sd:')
        for inherited in {}, {"LD_LIBRARY_PATH": "/mine"}:
            result = self.launch("--host", "host1,host2", *show, env=inherited)
            here, there = result.stdout.splitlines()
            self.assertEqual(here, there)
            self.assertTrue(here.endswith(inherited.get("LD_LIBRARY_PATH", "")), here)

    def test_input_goes_to_one_pe(self):
        for options, lines in ([], ["0 in", "1"]), (["--stdin", 1], ["0", "1 in"]):
            result = self.launch("--host", "host1,host2", *options,
                                 *sh("echo $PMIX_RANK $(cat)"), input="in\n")
            self.assert_clean(result, lines)

    def test_no_line_is_lost_or_torn(self):
        lines = [f"{pe} {line}" for pe in range(4) for line in range(1, 20001)]
        talk = ["--host", "host1:2,host2:2", *sh('exec seq -f "$PMIX_RANK %g" 20000')]
        self.assert_clean(self.launch(*talk), lines)
        self.assert_clean(self.launch("--tag-output", *talk),
                          [f"[{line[0]}] {line}" for line in lines])
        folder = self.scratch()
        self.assert_clean(self.launch("--output-filename", folder, *talk), [])
        self.assertEqual((folder / "pe3.out").read_text().splitlines(), lines[60000:])

    def test_output_does_not_need_the_devices_of_the_pes(self):
        self.assert_clean(self.launch("--host", "host2", "hostname", env={"UCX_NET_DEVICES": "lo"}),
                          ["host2"])

    def test_much_input_reaches_another_host(self):
        self.assert_clean(self.launch("--host", "host2", "wc", "-l", input="line\n" * 300000),
                          ["300000"])

    def test_input_that_no_pe_reads_is_left(self):
        file = self.scratch() / "input"
        file.write_text("a\nb\nc\n")
        start = f"{OSHRUN} --launcher {CHOICE} --host host2,host1"
        steps = f"{{ {start} true; {start} sh -c 'read x && echo PE read $x || true'; cat; }}"
        for script in f"cat {file} | {steps}", f"{steps} <{file}":
            self.assert_clean(without_ssh_warning(run(*sh(script))), ["PE read a", "b", "c"])

    @unittest.skipUnless(LAUNCHER == "srun", "it is about Slurm")
    def test_input_arrives_though_the_pe_cannot_connect_to_oshrun(self):
        result = self.launch("--host", "host2", "-x", "ISOMER_INPUT=0:nowhere", "wc", "-l",
                             input="line\n" * 30000)
        self.assert_clean(result, ["30000"])

    @unittest.skipUnless(LAUNCHER == "srun", "it is about Slurm")
    def test_a_pe_that_has_input_keeps_its_status_and_its_signal(self):
        self.assertEqual(self.launch("-H", "host2", *sh("exit 5"), input="").returncode, 5)
        result = self.launch("-H", "host2", *sh("kill -USR1 $$"), input="")
        self.assertIn("task 0: User defined signal 1", result.stderr)

    def test_output_that_cannot_be_written_ends_the_job(self):
        with open("/dev/full", "w") as full:
            result = self.launch("--host", "host1", "yes", stdout=full)
        self.assertEqual(result.returncode, 1)
        self.assertIn("cannot write the job's output", result.stderr)

    @unittest.skipIf(LAUNCHER == "srun", "the site chooses what Slurm does with the child")
    def test_a_child_left_running_does_not_hold_the_job(self):
        self.assert_clean(self.launch("--host", "host2", *sh("sleep 1000 & echo done")), ["done"])

    def test_the_callers_path_finds_the_program(self):
        folder = self.scratch()
        self.script(folder / "uname", "echo mine")
        result = self.launch("--host", "host1,host2", "uname",
                             env={"PATH": f"{folder}:{os.environ['PATH']}"})
        self.assert_clean(result, ["mine"] * 2)

    @unittest.skipIf(LAUNCHER == "srun", "Slurm has its own names")
    def test_names_that_differ_after_a_dot(self):
        bed = Path(shutil.which("ssh")).parent
        for number in 2, 3:
            shutil.copy(bed / f"host{number}", bed / f"worker.{number}.x")
        self.assert_placed(self.launch("--host", "worker.2.x,worker.3.x", *WHERE), "23")

    @unittest.skipIf(LAUNCHER == "srun", "Slurm has its own names")
    @unittest.skipUnless(Path("/proc/net/if_inet6").exists(), "this kernel has no IPv6")
    def test_hosts_that_have_only_ipv6(self):
        start = f"{OSHRUN} --launcher {CHOICE} --host"
        script = f"""
            for i in 1 2; do
                ssh host$i "PATH=/sbin:$PATH; ip addr add fd77::$i/64 dev eth0 nodad
                            ip -4 addr flush dev eth0"
            done
            printf '127.0.0.1 localhost\\nfd77::1 host1\\nfd77::2 host2\\n' >/etc/hosts
            {start} 'fd77::1,[fd77::2]:2' {ENDINGS}; {start} fd77::9 true"""
        result = without_ssh_warning(run(HERE / "testbed", 2, *sh(script)))
        self.assertCountEqual(result.stdout.splitlines(), [f"PE {pe} of 3" for pe in range(3)])
        self.assert_one_message(result, 2, "fd77::9 has no name")

    @unittest.skipIf(LAUNCHER == "srun", "it makes no folder")
    def test_an_interrupt_leaves_no_folder(self):
        folder = self.scratch()
        job = self.start("--launcher", CHOICE, "--host", "host1", *sh("echo up; exec sleep 1000"),
                         env={"TMPDIR": str(folder)}, start_new_session=True)
        read_lines(job, 1)
        os.killpg(job.pid, signal.SIGINT)
        self.assertNotEqual(job.wait(TIME_LIMIT), 0)
        self.assertEqual(list(folder.iterdir()), [])

    def test_binding_is_as_on_one_host(self):
        made_up = ["--report-bindings", "-x", "HWLOC_SYNTHETIC=package:2 core:4 pu:1"]
        result = self.launch("--host", "host1:3,host2", *made_up, "--map-by", "socket:PE=2", "true")
        self.assertCountEqual(re.findall(r"oshrun: PE (.*) runs on CPUs (.*)", result.stderr),
                              [("0", "0-1"), ("1", "4-5"), ("2", "2-3"), ("3", "0-1")])
        self.assert_clean(self.launch("--host", "host1,host2", "--bind-to", "hwthread", "nproc"),
                          ["1", "1"])

    def test_tags_and_files_are_as_on_one_host(self):
        long = "0" * 5000
        talk = sh('printf " a$PMIX_RANK"; echo e >&2; sleep 0.1; printf "b\\n\\n%05000d\\n" 0')
        result = self.launch("--host", "host1,host2", "--tag-output", *talk)
        self.assertCountEqual(result.stdout.splitlines(), [
            f"[{pe}] {line}" for pe in (0, 1) for line in (f" a{pe}b", "", long)])
        self.assertCountEqual(re.findall(r"(?m)^\[\d\] .*", result.stderr), ["[0] e", "[1] e"])

        folder = self.scratch() / "output"
        self.assert_clean(self.launch("-H", "host1,host2", "--output-filename", folder, *talk), [])
        self.assertEqual({file.name: file.read_text() for file in folder.iterdir()},
                         {"pe0.out": f" a0b\n\n{long}\n", "pe0.err": "e\n",
                          "pe1.out": f" a1b\n\n{long}\n", "pe1.err": "e\n"})

    def test_no_text_changes_the_status(self):
        text = "ends the job with shmem_global_exit(0) (SHMEM_LINK_TIMEOUT sets this limit)"
        self.assert_one_message(self.launch("-H", "host2", *sh(f"echo '{text}' >&2")), 0, text)

    def test_time_limit(self):
        result = self.launch("--host", "host1,host2", "--timeout", 1, "sleep", 1000)
        self.assertEqual(result.returncode, 124)
        self.assertIn("time limit of 1 s", result.stderr)

    def test_ending_oshrun_ends_the_remote_pes(self):
        for end in "terminate", "kill":
            job = self.start("--launcher", CHOICE, "--host", "host2,host3",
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
        result = run(launcher_path(), *options, "-n", 3, ENDINGS)
        self.assert_clean(without_ssh_warning(result), [f"PE {pe} of 3" for pe in range(3)])

    @unittest.skipUnless(LAUNCHER == "srun", "it is about Slurm")
    def test_pmi2(self):
        for nodes in 1, 2:
            self.assert_clean(run("srun", "--mpi=pmi2", "-N", nodes, "-n", 2, ENDINGS),
                              ["PE 0 of 2", "PE 1 of 2"])

    def test_no_pe_leaves_finalize_while_another_may_need_it(self):
        self.assert_clean(self.launch("--host", "host1,host2,host3", program("late_finalize"),
                                      self.scratch() / "done"), [])

    def test_a_pe_killed_on_another_host_ends_the_job_and_is_named(self):
        result = self.launch("--host", "host1,host2", ENDINGS, "kill")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, r"\b(rank|task|PE) 1\b")

    def test_a_library_error_on_another_host_is_shown(self):
        result = self.launch("--host", "host1,host2", ENDINGS, "bad-pe")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("isomer: PE 1: shmem_long_p", result.stderr)


def launcher_path():
    result = run(OSHRUN, "--dry-run", "--launcher", CHOICE, "true")
    return result.stdout.split()[0] if result.returncode == 0 else None


def start_again_on_the_test_hosts():
    if not launcher_path() or (LAUNCHER == "srun" and not shutil.which("slurmctld")):
        print(f"{LAUNCHER} is not installed", file=sys.stderr)
        # CI installs them all, except that it has PRRTE only from micromamba.
        expected = LAUNCHER != "prterun" or shutil.which("micromamba")
        sys.exit(1 if expected and os.environ.get("CI") == "true" else 77)
    beds = [HERE / "testbed", *(["4", HERE / "slurmbed", "--nodes=3"] if LAUNCHER == "srun"
                                else ["3"])]
    os.execve(beds[0], [*beds, sys.executable, *sys.argv], os.environ | {"TEST_LAUNCHER": LAUNCHER})


if __name__ == "__main__":
    if "TEST_LAUNCHER" not in os.environ:
        start_again_on_the_test_hosts()
    unittest.main()
