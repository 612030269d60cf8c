"""A moved install is found by oshcc, pkg-config, CMake and Meson, and all give the same flags."""

import json
import os
import re
import shlex
import shutil
import unittest
from pathlib import Path

from install import (BIN, BOTH_WAYS, HELLO, HERE, LIBRARY, OSHCC, ROOT, SCRATCH, SOURCE, VERSION,
                     InstallTest, build, installed, output, run)

GREETINGS = ["PE 0 of 2 got a hello from PE 1", "PE 1 of 2 got a hello from PE 0"]
MODULES = Path("/usr/share/modules/init/bash")
PKG_CONFIG = {"PKG_CONFIG_PATH": str(installed("isomer.pc").parent)}


def flags(text):
    return [re.sub(r"/.*", lambda path: os.path.normpath(path[0]), word)
            for word in shlex.split(text)]


COMPILE_FLAGS = flags(output(OSHCC, "--showme:compile"))
LINK_FLAGS = flags(output(OSHCC, "--showme:link"))


def consumer(name):
    project = shutil.copytree(HERE / "consumer", SCRATCH / name)
    shutil.copy(HELLO, project)
    return project


def compile_flags_of_hello(folder):
    commands = json.loads((folder / "compile_commands.json").read_text())
    (command,) = (entry["command"] for entry in commands if entry["output"].endswith("hello.c.o"))
    return flags(command)


class Discovery(InstallTest):
    def assert_works(self, program):
        self.assertIn(f"=> {LIBRARY.parent}/libisomer.so.0",
                      re.sub(r"/pkgconfig/\.\.", "", output("ldd", program)))
        for way in BOTH_WAYS:
            self.assert_job([program], GREETINGS, env=way)

    def test_wrappers(self):
        self.assertEqual(COMPILE_FLAGS, [f"-I{installed('isomer/types.h').parent.parent}"])
        self.assert_works(build("by_oshcc", HELLO))
        for name in "oshc++", "oshcxx", "oshCC":
            self.assert_works(build("by_" + name, "-x", "c++", HELLO, wrapper=BIN / name))

    def test_open_mpis_other_names(self):
        for name, command in {"shmemcc": "oshcc", "shmemc++": "oshc++", "shmemcxx": "oshc++",
                              "shmemCC": "oshc++", "shmemrun": "oshrun"}.items():
            self.assertEqual((BIN / name).resolve(), BIN / command)

    @unittest.skipUnless(MODULES.exists(), "Environment Modules is not installed")
    def test_modulefile(self):
        script = 'source "$0"; module use "$1"; module load isomer; type -P oshrun; ' \
                 'pkg-config --modversion isomer'
        folder = installed("modulefiles")
        self.assertEqual(output("bash", "-ec", script, MODULES, folder).splitlines(),
                         [str(BIN / "oshrun"), VERSION])

    def test_nothing_installed_searches_the_build_tree(self):
        for path in ROOT.rglob("*"):
            if path.is_file() and path.read_bytes().startswith(b"\x7fELF"):
                paths = re.findall(r"R(?:UN)?PATH +(.*)", output("objdump", "-p", path))
                self.assertNotIn(os.environ["BUILD_FOLDER"], "".join(paths), path)

    def test_pkg_config(self):
        def ask(option):
            return output("pkg-config", option, "isomer", env=PKG_CONFIG)

        self.assertEqual(ask("--modversion").strip(), VERSION)
        self.assertEqual(flags(ask("--cflags")), COMPILE_FLAGS)
        self.assertEqual(flags(ask("--libs")), LINK_FLAGS)
        output("cc", HELLO, "-o", "by_pkg_config", *shlex.split(ask("--cflags") + ask("--libs")))
        self.assert_works(SCRATCH / "by_pkg_config")

    def test_cmake(self):
        project = consumer("cmake")
        folder = project / "build"
        configure = ["cmake", "-GNinja", "-S", project, "-B", folder,
                     f"-DCMAKE_PREFIX_PATH={BIN.parent}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
        self.assertIn("compatible", run(*configure, f"-DWANTED_VERSION={VERSION}.1").stderr)
        output(*configure, f"-DWANTED_VERSION={VERSION}")
        output("cmake", "--build", folder)
        commands = flags(output("ninja", "-C", folder, "-t", "commands", "hello"))
        for flag in *COMPILE_FLAGS, LINK_FLAGS[1], str(LIBRARY), "-lm":
            self.assertIn(flag, commands)
        output("ctest", "--test-dir", folder, "--no-tests=error")
        output("cmake", "--install", folder, "--prefix", project / "installed")
        self.assert_works(project / "installed/bin/hello")

    @unittest.skipUnless((BIN / "oshfort").exists(), "this build has no Fortran")
    def test_fortran(self):
        project = shutil.copytree(HERE / "fortran_consumer", SCRATCH / "fortran")
        source = shutil.copy(SOURCE / "examples/hello.f90", project)
        self.assert_works(build("by_oshfort", source, wrapper=BIN / "oshfort"))
        found = output("pkg-config", "--cflags", "--libs", "isomer-fortran", env=PKG_CONFIG)
        self.assertCountEqual(flags(found),
                              flags(output(BIN / "oshfort", "--showme:compile")) + LINK_FLAGS)
        output("cmake", "-S", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={BIN.parent}")
        output("cmake", "--build", project / "build")
        self.assert_job([project / "build/hello"], GREETINGS)

    def test_meson(self):
        project = consumer("meson")
        env = PKG_CONFIG | {"PATH": f"{BIN}:{os.environ['PATH']}"}
        output("meson", "setup", project / "build", project, "--prefix", project / "installed",
               env=env)
        self.assertIn(COMPILE_FLAGS[0], compile_flags_of_hello(project / "build"))
        output("meson", "test", "-C", project / "build")
        output("meson", "install", "-C", project / "build")
        self.assert_works(project / "installed/bin/hello")

    def test_meson_subproject(self):
        """Stops short of building the library a second time."""
        project = consumer("superproject")
        folder = project / "build"
        (project / "subprojects").mkdir()
        (project / "subprojects/isomer").symlink_to(SOURCE)
        output("meson", "setup", folder, project, "--force-fallback-for=isomer")
        output("ninja", "-C", folder, "hello.p/hello.c.o")
        link = output("ninja", "-C", folder, "-t", "commands", "-s", "hello")
        self.assertIn(f"subprojects/isomer/src/libisomer.so.{VERSION}", link)
        self.assertIn("-rpath,$ORIGIN/subprojects/isomer/src", link)
        (test,) = json.loads(output("meson", "introspect", "--tests", folder))
        self.assertEqual(test["cmd"][0], str(folder / "subprojects/isomer/src/tools/oshrun"))


if __name__ == "__main__":
    unittest.main()
