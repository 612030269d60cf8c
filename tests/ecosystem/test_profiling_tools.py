"""A tool built on pshmem.h sees each of a program's calls once, those that were inlined too."""

import shutil
import unittest

from install import BIN, PROGRAMS, SCRATCH, InstallTest, build, output

TOOL = PROGRAMS / "counting_tool.c"
COUNTS = ["100 puts, 30 gets, 7 atomics, 1 quiets, 1 barriers"] * 2


class Tools(InstallTest):
    @classmethod
    def setUpClass(cls):
        cls.object = build("tool.o", "-c", TOOL)
        cls.shared = build("libtool.so", "-shared", "-fPIC", TOOL)
        output("ar", "rcs", "tool.a", cls.object)
        cls.program = build("counted.o", "-c", PROGRAMS / "counted.c")

    def assert_counted_when_preloaded(self, program):
        self.assert_job([program], [])
        self.assert_job(["-x", f"LD_PRELOAD={self.shared}", program], COUNTS)

    def test_the_program_has_inlined_calls(self):
        self.assertIn("isomer_call_long_p", output("nm", self.program))

    def test_linked_in(self):
        for tool in self.object, SCRATCH / "tool.a", self.shared:
            with self.subTest(tool.name):
                self.assert_job([build("linked", self.program, "-Wl,--as-needed", tool)], COUNTS)

    def test_preloaded(self):
        for flags in [], ["-fno-pie", "-no-pie"], ["-flto"]:
            with self.subTest(flags):
                self.assert_counted_when_preloaded(build("plain", PROGRAMS / "counted.c", *flags))

    def test_preloaded_under_each_cxx_compiler(self):
        for compiler in filter(shutil.which, ["g++", "clang++"]):
            with self.subTest(compiler):
                output(BIN / "oshc++", "-O2", "-x", "c++", PROGRAMS / "counted.c", "-o", "cxx",
                       env={"ISOMER_CXX": compiler})
                self.assert_counted_when_preloaded(SCRATCH / "cxx")


if __name__ == "__main__":
    unittest.main()
