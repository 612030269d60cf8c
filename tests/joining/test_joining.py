"""Jobs that start without PMIx, on two test hosts: from an id, from MPI, under PMI and torchrun."""
import os
import shlex
import shutil
import socket
import socketserver
import struct
import subprocess
import sys
import threading
import unittest
from pathlib import Path

from support import TIME_LIMIT, TestCase, environment, program, run

HERE = Path(__file__).resolve().parent
ENDINGS = program("endings")
MPICH = os.environ.get("TEST_MPICH")  # Its bin folder.
TORCHRUN = os.environ.get("TEST_TORCHRUN") or shutil.which("torchrun")


def everyone(count):
    return [f"PE {pe} of {count}" for pe in range(count)]


class OnHosts(TestCase):
    def begin(self, host, *command, **variables):
        words = ["env", *(f"{name}={value}" for name, value in variables.items()), *command]
        process = subprocess.Popen(
            ["ssh", f"host{host}", "exec " + shlex.join(map(str, words))], env=environment(),
            text=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def ends(self, processes):
        """The status, output and errors of each."""
        texts = [each.communicate(timeout=TIME_LIMIT) for each in processes]
        return [(each.returncode, *text) for each, text in zip(processes, texts)]


class UniqueId(OnHosts):
    def setUp(self):
        self.file = self.scratch() / "id"

    def member(self, pe, pes, way="", host=1, **variables):
        return self.begin(host, program("member"), self.file, pe, pes, way, **variables)

    def job(self, way="", hosts="112"):
        return self.ends([self.member(pe, len(hosts), way, host) for pe, host in enumerate(hosts)])

    def assert_all_return(self, members, text):
        for status, out, errors in self.ends(members):
            self.assertEqual((status, errors), (7, ""))
            self.assertIn(text, out)

    def test_on_one_host_variables_are_mapped(self):
        self.assertEqual(self.job("return", "111"),
                         [(0, f"PE {pe} of 3 got {(pe - 1) % 3}, mapped\n", "") for pe in range(3)])

    def test_on_two_hosts_and_again(self):
        self.assertEqual(self.job("again"), [(0, 2 * "PE 0 of 3 got 2, mapped\n", ""),
                                             (0, 2 * "PE 1 of 3 got 0, remote\n", ""),
                                             (0, 2 * "PE 2 of 3 got 1, remote\n", "")])

    def test_a_pe_that_dies_ends_the_rest(self):
        for status, _, errors in self.job("kill", "111")[:2]:
            self.assertEqual(status, 1)
            self.assertIn("the job ends: PE 2 has died", errors)

    def test_so_does_the_maker_of_the_id(self):
        for status, _, errors in self.job("kill-first")[1:]:
            self.assertEqual(status, 1)
            self.assertIn("usually PE 0, has died", errors)

    def test_so_does_a_mistake(self):
        first, _, last = self.job("bad-pe")
        self.assertEqual((first[0], first[2]), (1, "isomer: PE 0: the job ends: PE 2 has failed\n"))
        self.assertIn("pe 3 is out of range", last[2])

    def test_global_exit_runs_every_exit_handler(self):
        for status, out, errors in self.job("global-exit"):
            self.assertEqual((status, out.splitlines()[-1], errors), (5, "goodbye", ""))

    def test_an_init_that_the_others_do_not_join(self):
        status, _, errors = self.job("alone-again", "11")[0]
        self.assertEqual(status, 1)
        self.assertIn("every PE must initialize as many times", errors)

    def test_those_that_never_arrive_are_named(self):
        self.assert_all_return([self.member(0, 3, SHMEM_START_TIMEOUT=1)],
                               "PEs 1-2 of 3 did not arrive within 1 s")

    def test_closing_the_librarys_descriptors(self):
        first, last = self.job("close", "11")
        self.assertEqual((first[0], last[0]), (1, 1))
        self.assertIn("has closed the descriptors", last[2])

    def test_closing_them_after_finalize(self):
        self.assertEqual([end[0] for end in self.job("close-later", "11")], [0, 0])

    def test_a_pe_that_cannot_join_tells_the_rest(self):
        self.assert_all_return([self.member(0, 2), self.member(1, 2, "busy")], "already in a job")

    def test_more_pes_than_descriptors(self):
        self.assert_all_return([self.member(0, 2**31 - 1)], "ulimit -Hn")

    def test_sizes_that_differ(self):
        self.assert_all_return([self.member(0, 3), self.member(1, 2)], "says that the job has")

    def test_one_number_twice(self):
        first = self.member(0, 2)
        self.wait_until(self.file.exists, "there is an id")
        self.assert_all_return([first, self.member(0, 2)], "two processes say they are PE 0")

    def test_a_failed_init_returns_on_every_pe_and_may_be_tried_again(self):
        members = [self.member(0, 2, "retry"), self.member(1, 2, "retry", SHMEM_SHAKE="maybe")]
        for pe, (status, out, errors) in enumerate(self.ends(members)):
            self.assertEqual((status, errors), (0, ""))
            self.assertRegex(out, f'^error 1: .*SHMEM_SHAKE="maybe" is not valid.*\nPE {pe} of 2')

    def test_visitors_without_the_secret_change_nothing(self):
        first = self.member(0, 2)
        self.wait_until(lambda: self.file.exists() and self.file.stat().st_size, "there is an id")
        door = ("127.0.0.1", struct.unpack_from("!H", self.file.read_bytes(), 56)[0])
        with socket.create_connection(door, TIME_LIMIT), \
                socket.create_connection(door, TIME_LIMIT) as guesser:
            guesser.sendall(bytes(16) + struct.pack("iiQq", 1, 2, 0, 0))
            self.assertEqual(len(guesser.makefile("rb").read()), 8)  # Its name, and no more.
            self.assertEqual([end[0] for end in self.ends([first, self.member(1, 2)])], [0, 0])

    def test_bad_arguments(self):
        result = run(program("member"))
        self.assert_clean(result)
        pieces = ["id is", "not one that", "not one that", "pe 2 is out of range", "npes is 0",
                  "already in a job", "serves one attempt", "has been PE 0 of 1"]
        self.assertEqual(len(result.stdout.splitlines()), len(pieces), result.stdout)
        for line, piece in zip(result.stdout.splitlines(), pieces):
            self.assertIn(piece, line)


class Mpi(TestCase):
    def check_halves(self, compiler, *launches):
        halves = self.scratch() / "halves"
        self.assert_clean(run(program("oshcc"), "-Wall", "-Wextra", HERE / "halves.c", "-o", halves,
                              f"-Wl,-rpath,{Path(compiler).parent.parent}/lib",
                              env={"ISOMER_CC": compiler, "MPICH_CC": "cc"}))
        for launch in launches:
            result = run(*launch, "-n", 4, halves)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertCountEqual(result.stdout.splitlines(), [
                f"rank {rank} is PE {1 - rank // 2} of 2 with rank {rank ^ 2}"
                for rank in range(4)])

    @unittest.skipUnless(shutil.which("mpicc.openmpi"), "Debian's Open MPI is not installed")
    def test_open_mpi(self):
        mpirun = "mpirun.openmpi --allow-run-as-root --oversubscribe --mca pml ob1 --host".split()
        self.check_halves(shutil.which("mpicc.openmpi"), [*mpirun, "host1:4"],
                          [*mpirun, "host1:2,host2:2"])

    @unittest.skipUnless(MPICH, "MPICH is not installed")
    def test_mpich(self):
        self.check_halves(f"{MPICH}/mpicc", [f"{MPICH}/mpiexec"],
                          [f"{MPICH}/mpiexec", "-hosts", "host1:2,host2:2"])


class Pmi(TestCase):
    @unittest.skipUnless(MPICH, "MPICH is not installed")
    def test_mpiexec(self):
        for hosts in "host1:3", "host1:2,host2":
            mpiexec = [f"{MPICH}/mpiexec", "-hosts", hosts, "-n", 3, ENDINGS]
            self.assert_clean(run(*mpiexec), everyone(3))
        for status in 0, 6:
            result = run(*mpiexec, "global-exit", status)
            self.assertEqual((result.returncode, result.stderr), (status, ""))
            self.assertCountEqual(result.stdout.replace("3", "3\n").splitlines(), everyone(3))
        result = run(*mpiexec, "bad-pe")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("isomer: PE 2: shmem_long_p", result.stderr)

    def test_variables_that_lead_nowhere(self):
        for variables, piece in [({"PMI_RANK": "0", "PMI_SIZE": "2"}, "does not lead to a"),
                                 ({"PMI_RANK": "2", "PMI_SIZE": "2"}, "are not valid")]:
            self.assert_one_message(run(ENDINGS, env={"PMI_FD": "99"} | variables), 1, piece)


class StoreConnection(socketserver.StreamRequestHandler):
    """Stands in for PyTorch's store, with the four queries that the library makes."""
    values: dict[bytes, bytes] = {}

    def field(self):
        return self.rfile.read(*struct.unpack("Q", self.rfile.read(8)))

    def handle(self):
        assert self.rfile.read(5) == struct.pack("=BI", 0, 0x3C85F7CE)
        while query := self.rfile.read(1):
            if query == b"\1":
                key = self.field()
                self.values[key] = self.field()
            elif query == b"\3":
                value = self.values[self.field()]
                self.wfile.write(struct.pack("Q", len(value)) + value)
            else:
                assert query + self.rfile.read(8) == struct.pack("=BQ", 5, 1)
                self.wfile.write(b"\0" if self.field() in self.values else b"\1")


class Torchrun(OnHosts):
    def test_a_stand_in_for_its_store_serves_one_job_after_another(self):
        store = socketserver.ThreadingTCPServer(("host1", 0), StoreConnection)
        self.addCleanup(store.server_close)
        store.daemon_threads = True
        threading.Thread(target=store.serve_forever, args=[0.01]).start()
        self.addCleanup(store.shutdown)
        for hosts in "11", "12":
            ends = self.ends([self.begin(hosts[pe], ENDINGS, RANK=pe, WORLD_SIZE=2,
                                         LOCAL_WORLD_SIZE=hosts.count("1"), MASTER_ADDR="host1",
                                         MASTER_PORT=store.server_address[1]) for pe in (1, 0)])
            self.assertEqual(ends, [(0, "PE 1 of 2\n", ""), (0, "PE 0 of 2\n", "")])

    @unittest.skipUnless(TORCHRUN, "torchrun is not installed")
    def test_one_host_with_a_restart(self):
        script = f'{ENDINGS} && [ "$TORCHELASTIC_RESTART_COUNT" = 1 ] || {{ sleep 1; exit 1; }}'
        result = run(TORCHRUN, "--nproc-per-node=2", "--max-restarts=1", "--no-python",
                     "sh", "-c", script)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertCountEqual(result.stdout.splitlines(), 2 * everyone(2))

    @unittest.skipUnless(TORCHRUN, "torchrun is not installed")
    def test_two_hosts(self):
        ends = self.ends([self.begin(node + 1, TORCHRUN, "--nnodes=2", f"--node-rank={node}",
                                     "--nproc-per-node=2", "--master-addr=host1", "--no-python",
                                     ENDINGS) for node in (0, 1)])
        self.assertEqual([end[0] for end in ends], [0, 0], ends)
        self.assertCountEqual((ends[0][1] + ends[1][1]).splitlines(), everyone(4))

    def test_variables_that_lead_nowhere(self):
        seat = {"RANK": "1", "WORLD_SIZE": "2"}
        store = {"MASTER_ADDR": "localhost", "MASTER_PORT": "1"}
        for variables, piece in [(seat, "MASTER_PORT is not set"), (seat | store, "no store of"),
                                 (seat | store | {"MASTER_PORT": "x"}, "are not valid"),
                                 (seat | {"RANK": "two"}, 'RANK="two"')]:
            self.assert_one_message(run(ENDINGS, env=variables), 1, piece)
        self.assert_clean(run(ENDINGS, env={"RANK": "0", "WORLD_SIZE": "1"}), everyone(1))


if __name__ == "__main__":
    if socket.gethostname() != "host1":
        testbed = HERE.parent / "hosts/testbed"
        os.execv(testbed, [testbed, "2", sys.executable, *sys.argv])
    unittest.main()
