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
            "--map-by ppr:2:node": ["slot or node"],
            "--timeout soon": ['--timeout "soon"', "500ms"],
            "-x =1": ['-x "=1"', "NAME=VALUE"],
            "-x NOT_SET_ANYWHERE": ["NOT_SET_ANYWHERE", "not set"],
            "-x SHMEM_SYMMETRIC_SIZE=big": ['SHMEM_SYMMETRIC_SIZE="big"', "512M"],
            "--shake=hard": ['SHMEM_SHAKE="hard"'],
            "--check=no": ["--check takes no value"],
            "--tag-ouptut": ['"--tag-ouptut"', "did you mean --tag-output?"],
            "--mca btl self": ['"--mca"', "SHMEM_*"],
            "-genv A 1": ['"-genv"', "-x NAME=VALUE"],
            "-ppn 2": ['"-ppn"', "--host a:4"],
            "--frobnicate": ["--help"],
            "-": ['"-"'],
            "-n 1 true : -n 1": ["second program"],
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
            self.assert_one_message(oshrun("-n", 4, name, cwd=folder), status, name, cause)

    def test_more_pes_than_open_files_allow(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

        self.assert_one_message(oshrun("-n", 1000000, "true", preexec_fn=limit), 2, "ulimit -n")


if __name__ == "__main__":
    unittest.main()
