"""--gdb, with the real debugger."""
import fcntl
import os
import shutil
import termios
import unittest

from support import TIME_LIMIT, TestCase, oshrun, program, read_until

ENDINGS = program("endings")


@unittest.skipUnless(shutil.which("gdb"), "gdb is not installed")
class Debugger(TestCase):
    def start_at_a_terminal(self, *arguments):
        self.keyboard, terminal = os.openpty()
        self.addCleanup(os.close, self.keyboard)
        self.job = self.start(*arguments, stdin=terminal, stdout=terminal, stderr=terminal,
                              env={"TERM": "dumb", "DEBUGINFOD_URLS": ""}, start_new_session=True,
                              preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(terminal)
        self.press("", until="(gdb) ")
        self.press("set pagination off\n", until="(gdb) ")

    def press(self, keys, until):
        os.write(self.keyboard, keys.encode())
        return read_until(self.keyboard, lambda text: text.endswith(until))

    def test_a_job_runs_on_after_a_breakpoint(self):
        commands = "break main\nrun\nshell echo limit $SHMEM_LINK_TIMEOUT\ncontinue\n"
        result = oshrun("-n", 3, "--gdb", 1, ENDINGS, input=commands)
        self.assertEqual(result.returncode, 0, result.stderr)
        for text in "Breakpoint 1, ", "limit off", "PE 0 of 3", "PE 1 of 3", "exited normally":
            self.assertIn(text, result.stdout)

    def test_ctrl_c_is_the_debuggers_and_an_error_leaves_the_pe_to_look_at(self):
        self.start_at_a_terminal("-n", 2, "--gdb", 1, ENDINGS, "bad-pe")
        self.press("\x03", until="Quit")
        self.press("", until="(gdb) ")
        self.assertIn("isomer: PE 1: shmem_long_p", self.press("run\n", until="when gdb does"))
        self.press("\x03", until="(gdb) ")
        self.assertIn(" main (", self.press("thread apply 1 backtrace\n", until="(gdb) "))
        os.write(self.keyboard, b"with confirm off -- quit\n")
        self.assertEqual(self.job.wait(TIME_LIMIT), 1)


if __name__ == "__main__":
    unittest.main()
