"""Compiles this folder's programs with oshcc, and runs them with oshrun."""

import functools
import os
import pathlib
import subprocess
import tempfile
import unittest

PROGRAMS = pathlib.Path(__file__).with_name("programs")
CONFORMANCE = PROGRAMS.parent.with_name("conformance")
TOOLS = pathlib.Path(os.environ["TOOLS_FOLDER"])
WARNINGS = ("-Wall", "-Wextra", "-Wundef", "-Werror")
TIME_LIMIT = 60

# Same-host traffic by loads and stores, and through the network transport.
SHORTCUT = {"SHMEM_SHORTCUT": "on"}
NETWORK = {"SHMEM_SHORTCUT": "off", "UCX_NET_DEVICES": "lo"}
BOTH_WAYS = (SHORTCUT, NETWORK)

_folder = tempfile.TemporaryDirectory(prefix="isomer-api-")
SCRATCH = pathlib.Path(_folder.name)


def environment(settings=None):
    inherited = {name: value for name, value in os.environ.items()
                 if not name.startswith(("SHMEM_", "SMA_"))}
    return inherited | (settings or {})


def run(command, settings=None):
    return subprocess.run(command, env=environment(settings), stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, timeout=TIME_LIMIT)


def compile_with(wrapper, *arguments, settings=None):
    result = run([TOOLS / wrapper, *WARNINGS, *arguments], settings)
    if result.returncode != 0 or result.stderr:
        raise AssertionError(f"{result.args}\n{result.stderr}")


@functools.cache
def build(source, *flags):
    program = pathlib.Path(tempfile.mkdtemp(dir=SCRATCH)) / pathlib.Path(source).stem
    wrapper = "oshc++" if source.endswith(".cpp") else "oshcc"
    compile_with(wrapper, "-O2", "-pthread", "-o", program, PROGRAMS / source, *flags)
    return program


def launch_command(pes, *command):
    return [TOOLS / "oshrun", "-n", str(pes), *map(str, command)]


class JobTest(unittest.TestCase):
    maxDiff = None

    def output_of(self, *command, pes=2, settings=None):
        """Requires the job to succeed, with nothing on standard error."""
        result = run(launch_command(pes, *command), settings)
        self.assertEqual((result.returncode, result.stderr), (0, ""), result.stdout)
        return result.stdout

    def succeeds(self, *command, pes=2, settings=None, ways=BOTH_WAYS):
        for way in ways:
            with self.subTest(command=command[1:], way=way):
                output = self.output_of(*command, pes=pes, settings=way | (settings or {}))
                self.assertEqual(output, "")
