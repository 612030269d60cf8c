"""Host lists, the choice of launcher, and the command made for it. The launchers are stand-ins."""
import shlex
import socket
import unittest

from support import TestCase, oshrun

SLURM = {"SLURM_JOB_ID": "7", "SLURM_JOB_NUM_NODES": "3", "SLURM_JOB_CPUS_PER_NODE": "4(x2),2"}
VERSIONS = {
    "Open MPI 4": "mpirun (Open MPI) 4.1.4",
    "Open MPI 5": "mpirun (Open MPI) 5.0.8",
    "MPICH": "HYDRA build details:",
}


class DryRun(TestCase):
    def setUp(self):
        self.folder = self.scratch()

    def install(self, name, version=""):
        return self.script(self.folder / name, f"echo '{version}'")

    def dry_run(self, *arguments, env=None):
        return oshrun("--dry-run", *arguments, env={"PATH": str(self.folder)} | (env or {}))

    def command(self, line, env=None):
        result = self.dry_run(*shlex.split(line), env=env)
        self.assert_clean(result)
        words = shlex.split(result.stdout.removeprefix(f"{self.folder}/"))
        return [word for word in words if word != "--allow-run-as-root"]


class Choice(DryRun):
    def test_order_of_preference(self):
        self.assert_one_message(self.dry_run("-H", "a", "p"), 2, "prterun", "openmpi-bin")
        self.install("srun")
        self.install("mpirun", VERSIONS["MPICH"])
        self.assert_one_message(self.dry_run("-H", "a", "p"), 2, "Open MPI's mpirun")
        self.install("mpirun.openmpi", "mpirun.openmpi (OpenRTE) 4.1.4")
        self.assertEqual(self.command("-H a p")[0], "mpirun.openmpi")
        self.install("mpirun", VERSIONS["Open MPI 4"])
        self.assertEqual(self.command("-H a p")[0], "mpirun")
        self.install("prterun")
        self.assertEqual(self.command("-H a p")[0], "prterun")
        self.assertEqual(self.command("-H a p", SLURM)[0], "srun")
        self.assertEqual(self.command("-H a --launcher MPIRUN p", SLURM)[0], "mpirun")
        self.assertEqual(self.command(f"--launcher {self.folder}/prterun p")[0], "prterun")

    def test_jobs_that_stay_here(self):
        self.install("srun")
        here = "# 3 PEs on this host p".split()
        self.assertEqual(self.command(f"-H localhost:2,{socket.gethostname()} p"), here)
        self.assertEqual(self.command("-n 3 -H localhost:4,unused:4 p"), here)
        self.assertEqual(self.command("-n 3 p", SLURM | {"SLURM_JOB_NUM_NODES": "1"}), here)
        self.assertEqual(self.command("-n 3 --launcher local p", SLURM), here)

    def test_bad_choices(self):
        self.install("hydra", VERSIONS["MPICH"])
        for name, piece in ("hydra", "is not valid"), ("srun", "not on PATH"), ("local", "reach"):
            self.assert_one_message(self.dry_run("-H", "a", "--launcher", name, "p"), 2, piece)


class Commands(DryRun):
    OPTIONS = ("-H a:2,b --map-by node --bind-to package --report-bindings --tag-output "
               "-x MINE -x 'SET=1, 2' --check --launcher-arg -v ./p 'a b'")
    ENV = {"MINE": "1", "OTHER": "1", "SHMEM_DEBUG": "1", "UCX_TLS": "tcp", "FI_PROVIDER": "tcp",
           "LD_LIBRARY_PATH": "/mine"}
    TAIL = ("-x FI_PROVIDER -x LD_LIBRARY_PATH -x MINE -x SHMEM_DEBUG -x UCX_TLS -x 'SET=1, 2' "
            "-x SHMEM_CHECK=on -v ./p 'a b'")

    def test_open_mpi_4(self):
        self.install("mpirun", VERSIONS["Open MPI 4"])
        self.assertEqual(self.command(self.OPTIONS, self.ENV), shlex.split(
            "mpirun -n 3 --host a:2,b:1 --map-by node --bind-to socket:overload-allowed "
            f"--report-bindings --tag-output {self.TAIL}"))

    def test_prrte_by_either_name(self):
        for name in "mpirun", "prterun":
            self.install(name, VERSIONS["Open MPI 5"])
            self.assertEqual(self.command(self.OPTIONS, self.ENV), shlex.split(
                f"{name} -n 3 --host a:2,b:1 --map-by node --bind-to package:overload-allowed "
                f"--display bind --output tag {self.TAIL}"))

    def test_prrte_gets_an_empty_library_path_if_there_is_none(self):
        self.install("prterun")
        self.assertEqual(self.command("-H a p")[-3:], ["-x", "LD_LIBRARY_PATH=", "p"])
        self.assertNotIn("LD_LIBRARY_PATH=", self.command("-H a -x LD_LIBRARY_PATH=/mine p"))

    def test_slurm(self):
        self.install("srun")
        self.assertEqual(self.command(self.OPTIONS, self.ENV | SLURM), shlex.split(
            "srun -n 3 --mpi=pmix --kill-on-bad-exit=1 --export=ALL --input=0 --nodes=2 "
            "--distribution=arbitrary --nodelist=a,b,a --cpu-bind=verbose,sockets --label -v "
            "env 'SET=1, 2' SHMEM_CHECK=on ./p 'a b'"))

    def test_slurm_overcommits_only_when_it_must(self):
        self.install("srun")
        for options, expected in {"": False, "-n 10": False, "-n 11": True, "-H a:2": False,
                                  "-H a:5": True}.items():
            self.assertEqual("--overcommit" in self.command(f"{options} p", SLURM), expected)


class Hosts(DryRun):
    def setUp(self):
        super().setUp()
        self.install("prterun")
        self.file = self.folder / "hosts"

    def placement(self, options):
        words = self.command(f"{options} p")
        return words[words.index("--host") + 1]

    def test_placement(self):
        for options, expected in {
            "-H a,b,A": "a:2,b:1",
            "-host 'a: 2, b ,' --hosts c": "a:2,b:1,c:1",
            "-n 3 -H a:2,b:2,c:2": "a:2,b:1",
            "-n 3 -H a:2,b:2,c:2 --map-by node": "a:1,b:1,c:1",
            "-n 8 -H a,b": "a:4,b:4",
            "-n 6 -H a:2,b:1": "a:4,b:2",
            "-n 6 -H a:2,b:2": "a:3,b:3",
        }.items():
            self.assertEqual(self.placement(options), expected, options)

    def test_files_as_people_write_them(self):
        for text in [
            "a slots=2\nb slots=1\n",
            "\ufeff# cluster\r\n\r\n  a\tSlots = 2  # big\r\nb",
            "a slots=2\rb\r",
            "a\nb\na\n",
            "a:2\nb:1\n",
            "a max_slots=8 slots=2\nb max-slots=1\n",
        ]:
            self.file.write_bytes(text.encode())
            self.assertEqual(self.placement(f"--hostfile {self.file}"), "a:2,b:1", repr(text))

    def test_bad_files(self):
        for content, piece in {
            b"a\r\n\r\nb slots=0\r\n": 'line 3: "0"',
            b"a slots=2.5": '"2.5"',
            b"a slots": "name slots=N",
            b"a slots=1 slots=2": "name slots=N",
            b"a b c": "name slots=N",
            b"a;reboot": "not a host name",
            b"-oProxyCommand": "not a host name",
            b"# nothing\n": "names no host",
            b"a" * 2000: "longer than",
            "a".encode("utf-16"): "UTF-8",
        }.items():
            self.file.write_bytes(content)
            self.assert_one_message(self.dry_run("--hostfile", self.file, "p"), 2, piece)
        for path, piece in ("/no/such", "No such file"), ("/", "directory"), ("/dev/zero", "MiB"):
            self.assert_one_message(self.dry_run("--hostfile", path, "p"), 2, path, piece)

    def test_bad_lists(self):
        for hosts in "", ",", "a:", "a:x", ":2", "a b", "a:16777216,b":
            self.assert_one_message(self.dry_run("--host", hosts, "p"), 2, f'--host "{hosts}"')


if __name__ == "__main__":
    unittest.main()
