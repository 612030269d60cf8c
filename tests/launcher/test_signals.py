"""Signals to oshrun, time limits, and endings of programs that know nothing of PMIx."""
import os
import signal
import unittest

from support import TIME_LIMIT, TestCase, oshrun, process_state, read_lines, sh

IDLE = "while :; do sleep 1000 & wait; done"


def usual_signals():
    """A test run in the background, or under nohup, inherits some as ignored."""
    for number in signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP:
        signal.signal(number, signal.SIG_DFL)


class Signals(TestCase):
    def start_pes(self, script, **options):
        options.setdefault("preexec_fn", usual_signals)
        job = self.start("-n", 2, *sh(script), **options)
        return job, " ".join(read_lines(job, 2)).split()

    def test_ending_signals_reach_the_pes(self):
        for name in "INT", "TERM", "HUP", "QUIT":
            number = signal.Signals[f"SIG{name}"]
            job, _ = self.start_pes(f"trap 'echo caught; exit' {name}; echo $$; {IDLE}")
            job.send_signal(number)
            output, message = job.communicate(timeout=TIME_LIMIT)
            self.assertEqual((job.returncode, output), (128 + number, "caught\ncaught\n"))
            self.assertRegex(message, rf"oshrun: the job was ended by SIG{name} .*\n$")

    def test_pes_that_ignore_the_signal_are_killed(self):
        job, pids = self.start_pes("trap '' TERM; echo $$; exec sleep 1000")
        job.terminate()
        self.assertEqual(job.wait(TIME_LIMIT), 143)
        self.assertFalse(any(map(process_state, pids)))

    def test_user_signals_do_not_end_the_job(self):
        job, _ = self.start_pes(f"trap 'echo one' USR1; trap 'exit 0' USR2; echo $$; {IDLE}")
        job.send_signal(signal.SIGUSR1)
        self.assertEqual(read_lines(job, 2), ["one", "one"])
        job.send_signal(signal.SIGUSR2)
        self.assertEqual(job.wait(TIME_LIMIT), 0)

    def test_suspend_and_resume(self):
        job, pids = self.start_pes("echo $$; exec sleep 1000")
        everyone = [job.pid, *pids]
        job.send_signal(signal.SIGTSTP)
        self.wait_until(lambda: set(map(process_state, everyone)) == {"T"}, "all have stopped")
        job.send_signal(signal.SIGCONT)
        self.wait_until(lambda: set(map(process_state, everyone)) == {"S"}, "all have resumed")

    def test_nohup_is_respected(self):
        job, _ = self.start_pes("echo $$; exec sleep 1000",
                                preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
        job.send_signal(signal.SIGHUP)
        job.terminate()
        self.assertEqual(job.wait(TIME_LIMIT), 143)

    def test_sigkill_leaves_no_process_and_no_file(self):
        folder = self.scratch()
        for script in "sleep 1000 & echo $$ $!; wait", "echo $$; exec setsid sleep 1000":
            job, pids = self.start_pes(script, env={"TMPDIR": str(folder)}, cwd=folder)
            job.kill()
            self.wait_until_gone(pids)
            self.assertEqual(os.listdir(folder), [])


class Endings(TestCase):
    def test_a_failing_pe_ends_the_others(self):
        result = oshrun("-n", 3, *sh("[ $PMIX_RANK = 1 ] && exit 5; exec sleep 1000"))
        self.assert_one_message(result, 5, "oshrun: PE 1 exited with status 5")

    def test_many_failures_give_one_message(self):
        self.assert_one_message(oshrun("-n", 8, "false"), 1, "exited with status 1")

    def test_a_killed_pe_ends_even_those_that_resist(self):
        result = oshrun("-n", 3, *sh("trap '' TERM; [ $PMIX_RANK = 2 ] && kill -9 $$; sleep 1000"))
        self.assert_one_message(result, 137, "PE 2 was killed by SIGKILL")

    def test_plain_programs_may_finish_at_any_time(self):
        self.assert_clean(oshrun("-n", 2, *sh("sleep $PMIX_RANK; echo $PMIX_RANK")), "01")

    def test_the_message_follows_the_output_on_its_own_line(self):
        result = oshrun("-n", 1, *sh("printf why >&2; exit 3"))
        self.assertEqual(result.stderr, "why\noshrun: PE 0 exited with status 3\n")

    def test_time_limit(self):
        result = oshrun("-n", 2, "--timeout", "250ms", "sleep", 1000)
        self.assert_one_message(result, 124, "time limit of 0.25 s")

    def test_check_gives_the_library_time_to_report(self):
        self.assert_clean(oshrun("-n", 1, "--check", "--timeout", "1ms", "sleep", 0.2))

    def test_works_where_sigchld_is_ignored(self):
        result = oshrun("-n", 1, *sh("exit 4"),
                        preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
        self.assert_one_message(result, 4, "PE 0")


if __name__ == "__main__":
    unittest.main()
