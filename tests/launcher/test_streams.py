"""Standard input, output and error."""
import collections
import fcntl
import os
import random
import subprocess
import termios
import unittest

from support import OSHRUN, TIME_LIMIT, TestCase, oshrun, read_lines, read_until, run, sh


class Input(TestCase):
    def test_goes_to_pe_0_alone(self):
        result = oshrun("-n", 3, *sh("echo $PMIX_RANK $(wc -c)"), input="x" * 300000)
        self.assert_clean(result, ["0 300000", "1 0", "2 0"])

    def test_another_pe_or_none(self):
        for reader, lines in ("2", ["0", "1", "2 in"]), ("None", ["0", "1", "2"]):
            result = oshrun("-n", 3, "--stdin", reader, *sh("echo $PMIX_RANK $(cat)"), input="in")
            self.assert_clean(result, lines)

    def test_a_prompt_and_its_answer_on_a_terminal(self):
        master, slave = os.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, slave)
        job = self.start("-n", 2, *sh('[ $PMIX_RANK = 1 ] || { printf "n? "; read n; exit $n; }'),
                         stdin=slave, stdout=slave, start_new_session=True,
                         preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        read_until(master, lambda text: text == "n? ")
        os.write(master, b"42\n")
        self.assertEqual(job.wait(TIME_LIMIT), 42)

    def test_closed_streams(self):
        closing = [*sh('exec "$@" <&- >&-'), "sh"]
        result = run(*closing, OSHRUN, "-n", 2, *sh("cat; echo a; echo b >&2"))
        self.assertEqual((result.returncode, result.stderr), (0, "b\nb\n"))


class Output(TestCase):
    def test_files_for_each_pe(self):
        folder = self.scratch() / "a/b"
        result = oshrun("-n", 1, "--output-filename", folder, "missing")
        self.assertEqual((result.returncode, folder.parent.exists()), (127, False))
        for word in "earlier", "pe":
            result = oshrun("-n", 2, "--output-filename", folder,
                            *sh(f"printf {word}$PMIX_RANK; [ $PMIX_RANK = 0 ] || echo e >&2"))
            self.assert_clean(result, [])
        self.assertEqual({file.name: file.read_text() for file in folder.iterdir()},
                         {"pe0.out": "pe0", "pe0.err": "", "pe1.out": "pe1", "pe1.err": "e\n"})

    def test_lines_written_in_pieces_stay_whole(self):
        script = ('i=0; while [ $i -lt 500 ]; do i=$((i + 1)); for fd in 1 2; do '
                  'printf "$PMIX_RANK " >&$fd; printf "$fd " >&$fd; echo $i >&$fd; done; done')
        result = oshrun("-n", 4, *sh(script), stderr=subprocess.STDOUT)
        seen = collections.defaultdict(list)
        for line in result.stdout.splitlines():
            pe, descriptor, number = line.split()
            seen[pe, descriptor].append(int(number))
        self.assertEqual(seen, {(pe, fd): list(range(1, 501)) for pe in "0123" for fd in "12"})

    def test_a_pause_does_not_split_a_line(self):
        result = oshrun("-n", 2, *sh("printf $PMIX_RANK; sleep 0.4; echo $PMIX_RANK"))
        self.assert_clean(result, ["00", "11"])

    def test_long_lines_stay_whole(self):
        result = oshrun("-n", 3, *sh(r"head -c 1000000 /dev/zero | tr '\0' $PMIX_RANK; echo"))
        summary = sorted((len(line), *set(line)) for line in result.stdout.splitlines())
        self.assertEqual(summary, [(1000000, pe) for pe in "012"])

    def test_bytes_are_unchanged(self):
        data = random.Random(1).randbytes(500000) + b"\r\n\x04 no newline"
        for pes in 1, 2:
            self.assertTrue(oshrun("-n", pes, "cat", input=data, text=False).stdout == data)

    def test_unfinished_last_lines_are_kept_apart(self):
        self.assert_clean(oshrun("-n", 3, *sh("printf $PMIX_RANK")), "012")

    def test_tags(self):
        result = oshrun("-n", 2, "--tag-output", *sh(r"printf 'a\n\nb'; echo c >&2"))
        self.assertCountEqual(result.stdout.splitlines(),
                              [f"[{pe}] {text}" for pe in (0, 1) for text in ("a", "", "b")])
        self.assertCountEqual(result.stderr.splitlines(), ["[0] c", "[1] c"])

    def test_a_pe_writes_to_a_terminal_and_has_no_other_descriptor(self):
        result = oshrun("-n", 2, *sh("test -t 1 && ls -1 /proc/$$/fd; true"))
        self.assert_clean(result, "012012")

    def test_pipes_take_over_when_terminals_run_out(self):
        two_terminals = ["unshare", "--mount",
                         *sh('mount -t devpts -o max=2 devpts /dev/pts && exec "$@"'), "sh"]
        if run(*two_terminals, "true").returncode != 0:
            self.skipTest("mount namespaces are not allowed")
        result = run(*two_terminals, OSHRUN, "-n", 3, *sh("test -t 1; echo $PMIX_RANK $?"))
        self.assert_clean(result, ["0 0", "1 0", "2 1"])

    def test_a_reader_that_leaves_ends_the_job_quietly(self):
        job = self.start("-n", 2, "yes")
        self.assertEqual(read_lines(job, 1), ["y"])
        job.stdout.close()
        self.assertEqual((job.wait(TIME_LIMIT), job.stderr.read()), (141, ""))

    def test_a_reader_that_stalls_does_not_delay_the_time_limit(self):
        job = self.start("-n", 1, "--timeout", 1, *sh("echo $$; exec yes"))
        self.wait_until_gone(read_lines(job, 1))
        job.communicate(timeout=TIME_LIMIT)
        self.assertEqual(job.returncode, 124)

    def test_a_full_disk_is_an_error(self):
        with open("/dev/full", "w") as full:
            self.assert_one_message(oshrun("-n", 2, "echo", stdout=full), 1, "No space left")

    def test_a_child_that_keeps_the_stream_open_does_not_keep_the_job(self):
        result = oshrun("-n", 1, *sh("sleep 1000 & echo $!"))
        self.assert_clean(result)
        self.wait_until_gone(result.stdout.split())


if __name__ == "__main__":
    unittest.main()
