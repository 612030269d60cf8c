"""How OpenSHMEM jobs end, and what is said about it."""
import os
import resource
import unittest

from support import TestCase, oshrun, program, read_lines, run, sh

ENDINGS = program("endings")
STARTED = [f"PE {pe} of 3" for pe in range(3)]
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def end(*arguments):
    return oshrun("-n", 3, ENDINGS, *arguments)


class Success(TestCase):
    def test_a_clean_job_prints_nothing_of_ours(self):
        self.assert_clean(end("clean"), STARTED)

    def test_every_pe_may_skip_finalize(self):
        for way in "all-return", "all-_exit":
            self.assert_clean(end(way, 0), STARTED)

    def test_a_finalized_pe_may_leave_abruptly(self):
        self.assert_clean(end("after-finalize", 0), STARTED + ["ran on"] * 2)

    def test_without_oshrun_there_is_one_pe(self):
        self.assert_clean(run(ENDINGS), ["PE 0 of 1"])

    def test_256_pes_within_1024_open_files(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

        self.assert_clean(oshrun("-n", 256, ENDINGS, preexec_fn=limit),
                          [f"PE {pe} of 256" for pe in range(256)])


class Failure(TestCase):
    def test_one_message_names_the_pe_and_no_line_is_lost(self):
        for arguments, status, cause in [
            (["crash"], 139, "SIGSEGV"),
            (["kill"], 137, "SIGKILL"),
            (["exit", 3], 3, "status 3"),
            (["_exit", 3], 3, "status 3"),
            (["_exit", 0], 1, "shmem_finalize"),
            (["exit", 0], 1, "shmem_finalize"),
            (["bad-pe"], 1, "shmem_long_p"),
        ]:
            with self.subTest(arguments):
                result = end(*arguments)
                self.assert_one_message(result, status, "PE 2", cause)
                self.assertCountEqual(result.stdout.splitlines(), STARTED)

    def test_a_mistake_of_every_pe_is_reported_once(self):
        self.assert_one_message(end("all-bad-pe"), 1, "isomer: PE ", "shmem_long_p", "-1")
        self.assert_one_message(end("all-before-init"), 1, "shmem_barrier_all", "shmem_init")

    def test_a_pe_that_never_reaches_init(self):
        for delay in 0, 0.7:  # The others may only get there after it has gone.
            result = oshrun("-n", 3, *sh(f'[ $PMIX_RANK = 1 ] || {{ sleep {delay}; exec "$0"; }}'),
                            ENDINGS)
            self.assert_one_message(result, 1, "PE 1", "shmem_init")

    def test_a_wrapper_that_hides_the_status(self):
        result = oshrun("-n", 3, *sh('"$0" _exit 9; true'), ENDINGS)
        self.assert_one_message(result, 1, "PE 2", "shmem_finalize")

    def test_failing_after_finalize_lets_the_others_finish(self):
        result = end("after-finalize", 6)
        self.assert_one_message(result, 6, "PE 2 exited with status 6")
        self.assertEqual(result.stdout.count("ran on"), 2)

    def test_another_kind_of_launcher_is_explained(self):
        result = run(ENDINGS, env={"PMI_RANK": "1", "PMI_SIZE": "2"})
        self.assert_one_message(result, 1, "PMIx")
        self.assertEqual(result.stdout, "")

    def test_sigkill_of_oshrun_leaves_nothing(self):
        folder = self.scratch()
        job = self.start("-n", 3, *sh('"$0" hang & echo $!; wait'), ENDINGS,
                         env={"TMPDIR": str(folder)}, cwd=folder)
        pids = [line for line in read_lines(job, 6) if line.isdigit()]
        self.assertEqual(len(pids), 3)
        job.kill()
        self.wait_until_gone(pids)
        self.assertEqual(os.listdir(folder), [])


class GlobalExit(TestCase):
    def test_flushes_every_pe_and_gives_its_status(self):
        for way in "global-exit", "all-global-exit":
            for status in 0, 7:
                result = end(way, status)
                self.assertEqual((result.returncode, result.stderr), (status, ""))
                self.assertCountEqual(result.stdout.splitlines(), STARTED)


if __name__ == "__main__":
    unittest.main()
