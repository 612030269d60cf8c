"""A second job on the test hosts cannot write to the first: test_secret.py STRANGER PLUG-IN..."""
import re
import shutil
import socket
import subprocess
import sys
import unittest

from support import TIME_LIMIT, TestCase, environment, run

FILES = sys.argv[1:]


class Secret(TestCase):
    """Runs on the first test host, and the job on the next two."""

    def knock_on_every_port(self, pid):
        """Leaves connections open that say nothing, too little and nonsense."""
        listeners = run("ssh", "host3", "ss -Hltnp").stdout
        ports = re.findall(rf"(?m)^LISTEN +\d+ +\d+ +10\.77\.0\.3:(\d+) .*pid={pid},", listeners)
        self.assertTrue(ports, listeners)
        for port in ports:
            for words in b"", b"x", bytes(range(256)), bytes(256):
                visitor = socket.create_connection(("host3", int(port)), TIME_LIMIT)
                self.addCleanup(visitor.close)
                visitor.sendall(words)

    def check(self, link):
        if not any(file.endswith(f"-{link}.so") for file in FILES):
            self.skipTest(f"this build has no {link} plug-in")
        folder = self.scratch()
        for file in FILES:
            shutil.copy(file, folder)
        chosen = {"SHMEM_SPML": link}
        job = self.start("--host", "host2,host3", folder / "stranger", "victim", folder, env=chosen)
        self.wait_until((folder / "target").exists, "the job has started")
        self.knock_on_every_port((folder / "pid").read_text())
        # libfabric lets anybody connect, and has no put of its own.
        outsider = run(folder / "stranger", "outsider", folder) if link == "ucx" else None
        stranger = subprocess.Popen([folder / "stranger", "stranger", folder],
                                    env=environment(chosen))
        self.addCleanup(stranger.wait)
        self.addCleanup(stranger.kill)
        output, errors = job.communicate(timeout=TIME_LIMIT)
        self.assertEqual(job.returncode, 0, errors)
        self.assertEqual(output, "0 0 0 0 7 and 0 System V segments\n")
        if outsider:
            self.assertIn("lost the connection", outsider.stderr)

    def test_ucx(self):
        self.check("ucx")

    def test_libfabric(self):
        self.check("ofi")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
