"""Real programs built with oshcc and oshc++, and run with no LD_LIBRARY_PATH."""
import shutil
import unittest

from support import TestCase, oshrun, program, run

OSHCC = program("oshcc")
HELLO = r"""
#include <shmem.h>
#include <stdio.h>
int main(void) { shmem_init(); printf("%d\n", shmem_my_pe()); shmem_finalize(); return 0; }
"""


class Building(TestCase):
    def setUp(self):
        self.folder = self.scratch()
        (self.folder / "hello.c").write_text(HELLO)

    def build(self, *command):
        result = run(*command, cwd=self.folder)
        self.assert_clean(result)
        return result.stdout

    def assert_runs(self, name):
        self.assert_clean(oshrun("-n", 2, self.folder / name, env={"LD_LIBRARY_PATH": ""}), "01")

    def test_compile_then_link(self):
        self.build(OSHCC, "-Wall", "-Werror", "-c", "hello.c")
        self.build(OSHCC, "hello.o", "-o", "hello")
        self.assert_runs("hello")

    def test_preprocess(self):
        self.assertIn("shmem_barrier_all", self.build(OSHCC, "-E", "hello.c"))

    def test_shared_library(self):
        self.build(OSHCC, "-shared", "-fPIC", "-Wl,--no-undefined", "hello.c", "-o", "libhello.so")
        self.build(OSHCC, "-L.", "-lhello", "-Wl,-rpath,$ORIGIN", "-o", "hello")
        self.assert_runs("hello")

    def test_cxx(self):
        (self.folder / "hello.cpp").write_text("#include <iostream>" + HELLO)
        self.build(program("oshcxx"), "hello.cpp", "-o", "hello")
        self.assert_runs("hello")

    @unittest.skipUnless(shutil.which("cmake"), "CMake is not installed")
    def test_as_cmakes_compiler(self):
        (self.folder / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_executable(hello hello.c)\n")
        self.build("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_C_COMPILER={OSHCC}", ".")
        self.build("cmake", "--build", "build")
        self.assert_runs("build/hello")


if __name__ == "__main__":
    unittest.main()
