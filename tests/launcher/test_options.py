"""oshrun's command line, and what it does to the PEs' environment."""
import os
import resource
import shutil
import unittest

from support import OSHRUN, TestCase, oshrun, program, run, sh


class Options(TestCase):
    def test_help_and_version(self):
        result = oshrun("--help")
        self.assert_clean(result)
        self.assertIn("--bind-to", result.stdout)
        self.assertRegex(oshrun("--version").stdout, r"^oshrun \(Isomer\) \d+\.\d+\.\d+\n$")

    def test_spellings_of_the_pe_count(self):
        for spelling in "-n 3", "-np 3", "--np 3", "--np=3", "-n3", "-n 1 -np 3", "-np 3 --":
            with self.subTest(spelling):
                self.assert_clean(oshrun(*spelling.split(), *sh("echo $PMIX_RANK")), "012")

    def test_pes_for_each_host(self):
        for spelling in ("-N 3", "-N3", "-npernode 3", "-ppn 3", "--ntasks-per-node=3",
                         "--map-by PPR:3:node", "-n 3 -N 4", "-H localhost:9 -N 3"):
            with self.subTest(spelling):
                self.assert_clean(oshrun(*spelling.split(), *sh("echo $PMIX_RANK")), "012")

    def test_several_programs(self):
        result = oshrun("-n", 1, *sh("echo a $PMIX_RANK"), ":", "-np", 2,
                        *sh("echo b $PMIX_RANK $0"), ":", ":", "-n1", *sh("echo c $PMIX_RANK"))
        self.assert_clean(result, ["a 0", "b 1 :", "b 2 :", "c 3"])

    def test_several_programs_are_one_job(self):
        endings = program("endings")
        self.assert_clean(oshrun("-n", 1, endings, ":", "-n", 2, "env", endings),
                          [f"PE {pe} of 3" for pe in range(3)])

    def test_working_folder(self):
        folder = self.scratch().resolve()
        (folder / "in").mkdir()
        (folder / "hosts").write_text("localhost")
        self.script(folder / "in/where", "pwd -P; printenv PWD")
        result = oshrun("--hostfile", "hosts", "-wdir", "in", "./where", cwd=folder)
        self.assert_clean(result, [f"{folder}/in"] * 2)

    def test_options_with_no_effect_say_so(self):
        result = oshrun("-n", 1, "--mca", "btl", "tcp", "-mca", "spml", "ucx", "--mca", "btl",
                        "self", "printenv", "OMPI_MCA_btl")
        self.assert_one_message(result, 0, "--mca spml,btl has no effect", "SHMEM_*")
        self.assertEqual(result.stdout, "self\n")
        self.assert_one_message(oshrun("-n", 1, "--launcher-arg", "-v", "true"), 0,
                                '--launcher-arg "-v" has no effect')

    def test_options_that_are_never_needed(self):
        self.assert_clean(oshrun("--oversubscribe", "--allow-run-as-root", "-n", 1, "true"), [])

    def test_arguments_after_the_program_are_its_own(self):
        words = ["-n", "7", "--help", "", "a b", ":", "--", "'\"$x"]
        self.assertEqual(oshrun("-n", 1, "printf", r"%s\n", *words).stdout.splitlines(), words)

    def test_variables(self):
        result = oshrun("-n", 2, "-x", "A=1, 2=3", "-x", "B", "-x", "C=", "-x", "D=new",
                        *sh('echo "$A|$B|${C-unset}|$D|$E|${HWLOC_PLUGINS_PATH-unset}"'),
                        env={"B": "b", "D": "old", "E": "e"})
        self.assert_clean(result, ["1, 2=3|b||new|e|unset"] * 2)

    def test_debugging_options_become_settings(self):
        folder = self.scratch().resolve()
        show = sh('echo "$SHMEM_CHECK|$SHMEM_CHECK_TIMEOUT|$SHMEM_SHAKE|$SHMEM_PROFILE"')
        for options, expected in {
            "--check --shake": "on||on|",
            "--shake=1 --timeout 1m": "||1|",
            "--shake=0": "||0|",
            "--check --timeout 1m": "on|60000ms||",
            "-x SHMEM_CHECK=yes --timeout 50": "yes|50000ms||",
            "--profile out": f"|||{folder}/out",
        }.items():
            self.assert_clean(oshrun("-n", 1, *options.split(), *show, cwd=folder), [expected])

    def test_finds_a_program_in_the_current_folder(self):
        folder = self.scratch()
        self.script(folder / "nearby", "echo ran")
        self.assert_clean(oshrun("-n", 1, "nearby", cwd=folder), ["ran"])

    def test_dry_run_runs_nothing(self):
        self.assert_clean(oshrun("--dry-run", "-n", 2, "--check", "false", "a b"),
                          ["# 2 PEs on this host", "env SHMEM_CHECK=on false 'a b'"])

    @unittest.skipUnless(os.geteuid() == 0, "the other tests already run as an ordinary user")
    def test_runs_as_an_ordinary_user(self):
        folder = self.scratch()
        folder.chmod(0o755)
        copies = [shutil.copy(path, folder) for path in (OSHRUN, program("pmix_client"))]
        result = run(copies[0], "-n", 2, copies[1], "identify", user=65534, group=65534, cwd="/")
        self.assert_clean(result, ["0 of 2 with 0,1", "1 of 2 with 0,1"])


class BadInput(TestCase):
    def test_each_mistake_gets_one_line(self):
        for options, pieces in {
            "-n 0": ['-n "0"', "from 1"],
            "-n -1": ['-n "-1"'],
            "-np two": ['"two"'],
            "-n 99999999999999999999": ["from 1"],
            "--bind-to cache": ['--bind-to "cache"', "core, numa, package"],
            "--map-by l3cache": ['"l3cache"', "ppr:N:node"],
            "--map-by core:PE=0": ['"core:PE=0"'],
            "--map-by core:PE=99999": ["PE=99999", "has only"],
            "--map-by ppr:0:node": ['"ppr:0:node"'],
            "--map-by ppr:2:socket": ["-N PES_PER_HOST --bind-to socket"],
            "-N none": ['-N "none"'],
            "-n 3 -N 2": ["3 PEs do not fit on 1 host"],
            "--wdir /no/such": ['--wdir "/no/such"', "No such file"],
            "--stdin all": ['"all"', "one PE, or none"],
            "-n 2 --stdin 2": ["--stdin 2", "PEs 0 to 1"],
            "-n 2 --gdb 2": ["--gdb 2", "PEs 0 to 1"],
            "--gdb 0 --timeout 5": ["leave out --timeout"],
            "--gdb 0 --stdin 1": ["leave out --stdin"],
            "--output-filename /dev/null/a": ['"/dev/null/a"', "Not a directory"],
            "--mca a=b": ['--mca "a=b"', "NAME VALUE"],
            "-d 4": ['"-d"', "core:PE=N"],
            "--start-pe": ["only for the commands"],
            "--timeout soon": ['--timeout "soon"', "500ms"],
            "-x =1": ['-x "=1"', "NAME=VALUE"],
            "-x NOT_SET_ANYWHERE": ["NOT_SET_ANYWHERE", "not set"],
            "-x SHMEM_SYMMETRIC_SIZE=big": ['SHMEM_SYMMETRIC_SIZE="big"', "512M"],
            "--shake=hard": ['SHMEM_SHAKE="hard"'],
            "--check=no": ["--check takes no value"],
            "--tag-ouptut": ['"--tag-ouptut"', "did you mean --tag-output?"],
            "-genv A 1": ['"-genv"', "-x NAME=VALUE"],
            "--frobnicate": ["--help"],
            "-": ['"-"'],
            "true : -n 1": ["its own -n"],
            "-n 1 : -n 1": ["no program"],
            "-n 1 true : -host a -n 1": ["only -n N"],
        }.items():
            with self.subTest(options):
                result = oshrun(*options.split(), "echo", "ran")
                self.assert_one_message(result, 2, "oshrun: ", *pieces)
                self.assertEqual(result.stdout, "")

    def test_incomplete_command_lines(self):
        self.assert_one_message(oshrun(), 2, "no program")
        self.assert_one_message(oshrun("-n"), 2, "-n needs a value")

    def test_inherited_settings_are_checked_after_x(self):
        bad = {"SHMEM_SHORTCUT": "perhaps"}
        self.assert_one_message(oshrun("-n", 4, "true", env=bad), 2, "SHMEM_SHORTCUT", "on or off")
        self.assert_clean(oshrun("-n", 1, "-x", "SHMEM_SHORTCUT=on", "true", env=bad))

    def test_programs_that_cannot_run(self):
        folder = self.scratch()
        (folder / "text").write_text("true")
        (folder / "orphan").write_text("#!/no/such/interpreter\n")
        (folder / "orphan").chmod(0o755)
        for name, status, cause in [("missing", 127, "No such file"), ("./text", 126, "Permission"),
                                    (".", 126, "directory"), ("./orphan", 127, "No such file")]:
            for first in [], ["-n", 1, "true", ":"]:
                self.assert_one_message(oshrun(*first, "-n", 4, name, cwd=folder), status, name,
                                        cause)

    def test_more_pes_than_open_files_allow(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

        self.assert_one_message(oshrun("-n", 1000000, "true", preexec_fn=limit), 2, "ulimit -n")


if __name__ == "__main__":
    unittest.main()
