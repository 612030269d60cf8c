"""What a program, or whatever starts it, may do to the process around the library."""

import os
import pathlib
import shutil
import unittest

from jobs import (BOTH_WAYS, NETWORK, SCRATCH, SHORTCUT, JobTest, build, launch_command,
                  run)

PROGRAM = build("surroundings.c")
LOOPBACK = {"UCX_NET_DEVICES": "lo"}


def sh(script):
    return ["sh", "-c", script, "sh"]


def needs(*command):
    return unittest.skipUnless(run([*command, "true"]).returncode == 0,
                               f"{' '.join(command)} is not allowed here")


class Descriptors(JobTest):
    def test_closed_standard_streams(self):
        settings = {"SHMEM_INFO": "on", "SHMEM_DEBUG": "on"}
        self.succeeds(*sh('exec "$@" <&- >&- 2>&-'), PROGRAM, "print_to_closed_streams",
                      settings=settings)
        self.succeeds(PROGRAM, "close_streams_then_print")

    def test_closing_all_before_init(self):
        self.succeeds(PROGRAM, "close_descriptors_before_init")
        self.succeeds(PROGRAM, "close_descriptors_under_threads", settings=LOOPBACK)
        result = run([PROGRAM, "close_descriptors_between_inits"])
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_closing_all_after_init_is_explained(self):
        result = run(launch_command(2, PROGRAM, "close_descriptors_after_init"))
        self.assertEqual(result.returncode, 1)
        self.assertIn("PE 1: shmem_finalize: the program has closed the descriptors", result.stderr)


class Process(JobTest):
    def test_a_thread_that_reads_a_stream_holds_up_no_ending(self):
        for scenario, status in ("return", 0), ("exit", 3), ("global_exit", 3):
            for way in BOTH_WAYS:
                result = run(launch_command(2, PROGRAM, f"reader_then_{scenario}"), way)
                self.assertEqual((result.returncode, result.stdout.split()),
                                 (status, ["flushed"] * 2), result)

    def test_a_thread_that_keeps_sending_holds_up_no_ending(self):
        self.succeeds(PROGRAM, "return_under_a_stream_of_puts",
                      ways=[*BOTH_WAYS, NETWORK | {"SHMEM_RMA": "native"}])

    def test_the_librarys_threads_do_not_outlast_the_programs(self):
        for way in BOTH_WAYS:
            for ending in {}, {"FINALIZE": "1"}:
                output = self.output_of(PROGRAM, "end_main_with_pthread_exit",
                                        settings=way | ending)
                self.assertEqual(output.split(), ["finished"] * 2)

    def test_an_init_that_another_pe_will_never_join(self):
        result = run(launch_command(2, PROGRAM, "init_again_alone"))
        self.assertEqual(result.returncode, 1)
        self.assertIn("PE 1: shmem_init: another PE has exited", result.stderr)

    def test_a_variable_of_a_shared_library_is_explained(self):
        result = run(launch_command(2, PROGRAM, "put_to_a_library_variable"))
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, "lies in the shared library .*libc.so.* in the executable")

    def test_a_program_that_a_pe_starts_is_a_job_of_one(self):
        self.succeeds(PROGRAM, "run_another_program", settings={"OMPI_COMM_WORLD_SIZE": "2"})
        self.succeeds(PROGRAM, "fork_a_child_that_inits")

    def test_a_forked_child_cannot_use_the_network(self):
        result = run(launch_command(2, PROGRAM, "fork_a_child_that_puts"), NETWORK)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(result.stderr.count("shmem_long_p: called in a child of fork"), 5)

    def test_a_forked_child_takes_no_part_in_collectives(self):
        self.succeeds(PROGRAM, "fork_a_child_that_cleans_up")
        result = run(launch_command(2, PROGRAM, "fork_a_child_that_syncs"))
        self.assertEqual(result.returncode, 0)
        self.assertIn("shmem_barrier_all: called in a child of fork", result.stderr)

    def test_signals_that_interrupt_system_calls(self):
        self.succeeds(PROGRAM, "interrupt_every_call", pes=3)

    def test_a_cleared_environment_and_a_library_found_by_a_relative_path(self):
        scenario = "change_folder_and_clear_environment"
        result = run([PROGRAM, scenario])
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        library = pathlib.Path(os.environ["LIBRARY"]).resolve().parent
        self.succeeds(*sh(f'cd "{library}" && LD_LIBRARY_PATH=. exec "$@"'), PROGRAM, scenario)

    @unittest.skipUnless(os.geteuid() == 0, "only root may lock this much")
    def test_locking_all_memory_does_not_fill_the_heaps_reserve(self):
        self.succeeds(PROGRAM, "lock_all_memory", settings={"SHMEM_SYMMETRIC_SIZE": "1G"},
                      ways=[SHORTCUT])

    def test_cycles_of_init_and_finalize_leave_nothing(self):
        self.succeeds(PROGRAM, "init_many_times", ways=[SHORTCUT])

    def test_a_nested_init_raises_the_thread_level(self):
        for pes in 2, 3:
            self.succeeds(PROGRAM, "raise_the_thread_level", pes=pes)

    def test_thread_sanitizer(self):
        program = build("surroundings.c", "-fsanitize=thread")
        settings = {"TSAN_OPTIONS": "report_bugs=0:intercept_tls_get_addr=0"}
        self.succeeds("setarch", "-R", program, "plain", settings=settings)


class TwoPrograms(JobTest):
    def command(self, scenario, *flags):
        self.even = build("two_programs.c", *flags)
        self.odd = build("two_programs.c", "-DSWAPPED", *flags)
        return [*sh('shift $((PMIX_RANK % 2)); exec "$1" ' + scenario), self.even, self.odd]

    def test_the_heap_is_symmetric_and_static_data_is_within_each(self):
        for build_id in "sha1", "none":
            self.succeeds(*self.command("heap_is_symmetric_and_statics_within_a_program",
                                        f"-Wl,--build-id={build_id}"), pes=4)

    def test_an_access_to_static_data_names_both(self):
        for scenario in "put", "get_constant", "atomic", "lock", "put_signal":
            for way in BOTH_WAYS:
                result = run(launch_command(2, *self.command(scenario, "-Wl,--build-id=sha1")), way)
                self.assertEqual(result.returncode, 1, scenario)
                self.assertIn(f'static data is not symmetric with PE 0, which runs "{self.even}" '
                              f'while this PE runs "{self.odd}"', result.stderr)

    def test_a_stripped_copy_is_the_same_program(self):
        original = build("two_programs.c", "-Wl,--build-id=none")
        copy = shutil.copy(original, SCRATCH)
        self.assertEqual(run(["strip", copy]).returncode, 0)
        self.succeeds(*sh('shift $PMIX_RANK; exec "$1" put'), original, copy, ways=[SHORTCUT])


class Limits(JobTest):
    def test_a_job_runs_or_names_the_limit(self):
        small = build("heap.c"), "filled", 4096
        for limit in "s 32", "s 128", "d 8000", "d 20000", "v 60000", "n 6", "n 12", "n 20":
            limited = sh(f'ulimit -{limit}; exec "$@"')
            for command in ([*limited, *launch_command(2, *small)],
                            launch_command(2, *limited, *small)):
                result = run(command, NETWORK)
                with self.subTest(command):
                    self.assertIn(result.returncode, (0, 1, 2), result.stderr)
                    if result.returncode != 0:
                        self.assertIn(f"ulimit -{limit[0]}", result.stderr)

    def test_a_connection_that_finds_no_descriptor_names_the_limit(self):
        result = run(launch_command(2, *sh('ulimit -n 500; exec "$@"'), PROGRAM,
                                    "connect_without_descriptors"), NETWORK | {"UCX_TLS": "tcp"})
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"\Aisomer: PE 0: [^\n]*raise ulimit -n, which is 500\n\Z")

    def test_little_address_space_is_enough(self):
        self.succeeds(*sh('ulimit -v 500000; exec "$@"'), build("heap.c"), "filled", 4096)

    @needs("setpriv", "--ruid", "54321")
    def test_too_few_threads(self):
        # Only the real user counts, and nothing else runs as this one.
        user = ["setpriv", "--ruid", str(50000 + os.getpid() % 10000),
                "--bounding-set", "-all"]
        for threads in 1, 3:
            result = run(launch_command(1, *user, "prlimit", f"--nproc={threads}", PROGRAM,
                                        "plain"), LOOPBACK | {"SHMEM_ATOMICS": "device"})
            self.assertEqual(result.returncode, 1, result.stderr)
            self.assertIn(f"ulimit -u is {threads}", result.stderr)


class Containers(JobTest):
    @needs("unshare", "-Ur")
    def test_a_user_namespace_for_each_pe(self):
        self.succeeds("unshare", "-Ur", PROGRAM, "shares_memory", pes=3,
                      ways=[*BOTH_WAYS, NETWORK | {"SHMEM_RMA": "native"}])

    @needs("unshare", "--map-user=4321")
    def test_a_user_mapped_to_another_is_explained(self):
        result = run(launch_command(1, "unshare", "--map-user=4321", PROGRAM, "plain"))
        self.assertEqual(result.returncode, 1)
        self.assertIn(f"user 4321 in its container and user {os.geteuid()} outside", result.stderr)

    @needs("unshare", "-Urpfi", "--mount-proc")
    def test_processes_that_cannot_see_each_other(self):
        self.succeeds("unshare", "-Urpfi", "--mount-proc", PROGRAM, "shares_memory", pes=3)

    @needs("setpriv", "--bounding-set", "-all")
    def test_a_program_that_cannot_be_dumped(self):
        self.succeeds("setpriv", "--bounding-set", "-all", PROGRAM, "shares_memory_undumpable")

    @needs("unshare", "-Ur")
    def test_where_nothing_can_be_shared_the_job_still_runs(self):
        refuse = build("refuse.c", "-shared", "-fPIC")
        for call in "connect", "sendmsg":
            self.succeeds("unshare", "-Ur", "env", f"LD_PRELOAD={refuse}", f"REFUSE={call}",
                          PROGRAM, "shares_nothing", pes=3, settings=LOOPBACK, ways=[SHORTCUT])


if __name__ == "__main__":
    unittest.main()
