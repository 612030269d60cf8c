"""What the launcher tests share. Meson names the programs under test in the environment."""
import os
import select
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

OSHRUN = os.environ["TEST_OSHRUN"]
TIME_LIMIT = 60
SCRUBBED = ("SLURM_", "PBS_", "LSB_", "FLUX_", "SHMEM_", "SMA_", "OSHMEM_", "ISOMER_", "UCX_",
            "FI_", "PMIX_", "OMP_", "CUDA_", "LD_LIBRARY_PATH")
if "TEST_LAUNCHER" in os.environ:  # On the test hosts, any allocation is the test's own.
    SCRUBBED = SCRUBBED[1:]


def program(name):
    return os.environ[f"TEST_{name.upper()}"]


def environment(changes=None):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(SCRUBBED)}
    return kept | (changes or {})


def run(*command, env=None, text=True, **options):
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    return subprocess.run([str(word) for word in command], env=environment(env), text=text,
                          timeout=TIME_LIMIT, **options)


def oshrun(*arguments, **options):
    return run(OSHRUN, *arguments, **options)


def sh(script):
    """A command for PEs that are shell scripts, in which $PMIX_RANK is the PE."""
    return ["sh", "-c", script]


def process_state(pid):
    """The kernel's letter for it, or None once it has exited."""
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if state in "ZX" else state


def read_until(descriptor, is_complete):
    text = ""
    while not is_complete(text):
        ready, _, _ = select.select([descriptor], [], [], TIME_LIMIT)
        more = os.read(descriptor, 1) if ready else b""
        if not more:
            raise AssertionError(f"the output stopped at {text!r}")
        text += more.decode()
    return text


def read_lines(job, count):
    return read_until(job.stdout.fileno(), lambda text: text.count("\n") == count).splitlines()


class TestCase(unittest.TestCase):
    def scratch(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return Path(folder.name)

    def script(self, path, body):
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def start(self, *arguments, env=None, **options):
        """Starts oshrun, which is killed at the end of the test if it is still there."""
        streams = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        job = subprocess.Popen([OSHRUN, *map(str, arguments)], env=environment(env), text=True,
                               **(streams | options))
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.kill)
        return job

    def wait_until(self, condition, what):
        deadline = time.monotonic() + 20
        while not condition():
            self.assertLess(time.monotonic(), deadline, f"still waiting until {what}")
            time.sleep(0.01)

    def wait_until_gone(self, pids):
        self.wait_until(lambda: not any(map(process_state, pids)), f"{pids} have gone")

    def assert_clean(self, result, lines=None):
        """It succeeded, said nothing on stderr, and printed these lines in any order."""
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        if lines is not None:
            self.assertCountEqual(result.stdout.splitlines(), lines)

    def assert_one_message(self, result, status, *pieces):
        self.assertEqual(len(result.stderr.splitlines()), 1, result.stderr)
        for piece in pieces:
            self.assertIn(piece, result.stderr)
        self.assertEqual(result.returncode, status, result.stderr)
