"""The commands that oshcc and oshc++ run, seen through a compiler that prints its arguments."""
import os
import shlex
import shutil
import unittest
from pathlib import Path

from support import TestCase, program, run

OSHCC = program("oshcc")
OSHCXX = program("oshcxx")


class Wrapper(TestCase):
    def setUp(self):
        self.folder = self.scratch()
        self.echo = self.script(self.folder / "echo", r'''printf '%s\n' "$@"''')

    def shown(self, *arguments, wrapper=OSHCC, env=None):
        result = run(wrapper, *arguments, env=env)
        self.assert_clean(result)
        return shlex.split(result.stdout)

    def passed(self, *arguments):
        result = run(OSHCC, *arguments, env={"ISOMER_CC": str(self.echo)})
        self.assert_clean(result)
        return result.stdout.splitlines()

    def test_arguments_arrive_intact_between_our_flags(self):
        words = ["-DNAME=\"a b\"", "it's.c", "", "-o", "$out"]
        self.assertEqual(self.passed(*words),
                         self.shown("--showme:compile") + words + self.shown("--showme:link"))

    def test_links_our_library_and_libm_with_an_rpath(self):
        (folder,) = self.shown("--showme:libdirs")
        self.assertEqual(self.shown("-showme:link"),
                         [f"-L{folder}", f"-Wl,-rpath,{folder}", "-lisomer", "-lm"])

    def test_nvcc_gets_no_wl(self):
        flags = self.shown("--showme:link", wrapper=OSHCXX, env={"ISOMER_CXX": "ccache /a/nvcc"})
        self.assertEqual(flags[1:5], ["-Xlinker", "-rpath", "-Xlinker", flags[0][2:]])

    def test_a_static_link_is_explained(self):
        self.assert_one_message(run(OSHCC, "-static", "a.c"), 1, "-static", "shared library")
        self.assertIn("-static", self.passed("-static", "-c", "a.c"))

    def test_link_flags_only_when_linking(self):
        linking = ["a.c", "a.o -o a", "-shared a.o", "-x c -", "-v a.c", "-MD -MF a.d a.c",
                   "@objects", "-lmain", "a.h a.c"]
        others = ["", "-v", "--version", "-dumpmachine", "-print-search-dirs", "-c a.c", "a.c -S",
                  "-E -", "-M a.c", "-MM a.c", "-fsyntax-only a.c", "-r a.o b.o", "-v -I include",
                  "a.h -o a.gch", "-x c-header a", "a.c -o"]
        for line in linking + others:
            with self.subTest(line):
                self.assertEqual("-lisomer" in self.passed(*line.split()), line in linking)

    def test_show_prints_the_command_and_runs_nothing(self):
        whole = ["cc"] + self.shown("--showme:compile") + self.shown("--showme:link")
        for option in "-show", "--showme", "-showme":
            self.assertEqual(self.shown(option), whole)
        self.assertEqual(self.shown("-c", "no such'.c", "-show")[-2:], ["-c", "no such'.c"])

    def test_choice_of_compiler(self):
        for wrapper, suffix, default in (OSHCC, "CC", "cc"), (OSHCXX, "CXX", "c++"):
            env = {}
            self.assertEqual(self.shown("--showme:command", wrapper=wrapper), [default])
            for prefix in "SHMEM", "OSHMEM", "ISOMER":
                env[f"{prefix}_{suffix}"] = f" ccache  {prefix}"
                self.assertEqual(self.shown("--showme:command", wrapper=wrapper, env=env),
                                 ["ccache", prefix])

    def test_never_runs_itself_for_ever(self):
        self.script(self.folder / "cc", "echo real")
        (self.folder / "first").mkdir()
        (self.folder / "first/cc").symlink_to(OSHCC)
        path = f"{self.folder}/first:{self.folder}:{os.environ['PATH']}"
        for compiler in "", OSHCC, f"env {OSHCC}":
            self.assert_clean(run(OSHCC, "a.c", env={"PATH": path, "ISOMER_CC": compiler}),
                              ["real"])

    def test_status_is_the_compilers(self):
        failing = self.script(self.folder / "failing", "exit 7")
        self.assertEqual(run(OSHCC, "a.c", env={"ISOMER_CC": str(failing)}).returncode, 7)

    def test_bad_input(self):
        self.assert_one_message(run(OSHCXX, "a.cpp", env={"ISOMER_CXX": "no-such-compiler"}), 1,
                                "oshc++: ", "no-such-compiler", "ISOMER_CXX")
        self.assert_one_message(run(OSHCC, "--showme:all"), 1, '"all"', "compile, link")

    def test_a_moved_install_finds_itself_through_a_link(self):
        prefix = self.folder.resolve() / "moved, install"
        (prefix / "bin").mkdir(parents=True)
        (self.folder / "link").symlink_to(shutil.copy(OSHCC, prefix / "bin"))
        for topic in "incdirs", "libdirs":
            (folder,) = self.shown(f"--showme:{topic}", wrapper=self.folder / "link")
            self.assertIn(prefix, Path(folder).parents)
        self.assertIn("-Xlinker", self.shown("--showme:link", wrapper=self.folder / "link"))


if __name__ == "__main__":
    unittest.main()
