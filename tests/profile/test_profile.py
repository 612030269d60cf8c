"""What oshrun --profile counts and writes."""

import os
import unittest

from jobs import BOTH_WAYS, launch_command, run
from profiles import (FILES, HOSTILE_FILE, HOSTILE_PROGRAM, HOSTILE_SYMBOL, SOURCE, Profile,
                      ProfileTest, hostile_program, new_folder, workloads)

LONG_WAIT = 100e6  # In nanoseconds: well below the workloads' naps.


def line_marked(mark):
    lines = SOURCE.read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if text.endswith("// " + mark))


class Counts(ProfileTest):
    def increments(self, profile):
        return profile.routines["shmem_long_atomic_inc"]["calls"]

    def test_calls_bytes_and_traffic(self):
        others = ({"SHMEM_SHAKE": "1"}, {"SHMEM_CHECK": "on"}, {"SHMEM_SYMMETRIC_SIZE": "0"})
        for settings in BOTH_WAYS + others:
            with self.subTest(settings=settings):
                self.check_ring(self.profile("ring", settings=settings))

    def test_the_table_is_printed_and_saved(self):
        profile = self.profile("ring")
        self.assertRegex(profile.summary, r"shmem_putmem +30 +5\.859 KiB")
        self.assertEqual(profile.stderr.count("isomer: " + profile.summary), 1)
        self.assertNotIn("dropped", profile.summary)

    def test_a_site_is_its_line_on_all_pes(self):
        line = line_marked("PUT")
        [site] = [site for site in self.profile("ring").page["sites"]
                  if site["routine"] == "shmem_putmem"]
        self.assertTrue(site["place"].endswith(f"workloads.c:{line}"), site["place"])
        self.assertEqual((site["function"], site["pes"], site["calls"]), ("ring", 3, 30))

    def test_many_pes_show_those_that_wait_most_and_least(self):
        profile = self.profile("last_pe_is_late", pes=10)
        waits = [pe["waited"] for pe in profile.page["pes"]]
        self.assertGreater(min(waits[:-1]), waits[-1] + LONG_WAIT)
        self.assertRegex(profile.summary, r"\.\.\. 2 more in between\n(.*\n){3} +9 .*\n\Z")

    def test_pcontrol(self):
        self.assertEqual(self.increments(self.profile("paused", pes=1)), 10101)

    def test_a_second_init_adds_to_the_profile(self):
        self.assertEqual(self.increments(self.profile("init_again_elsewhere")), 33)

    def test_exit_without_finalize(self):
        for way in BOTH_WAYS:
            profile = self.profile("no_finalize", settings=way)
            self.assertEqual(self.increments(profile), 9)
            self.assertGreater(profile.routines["exit"]["waited"], LONG_WAIT)

    def test_ended_threads_hand_on_their_tracks(self):
        profile = self.profile("threads_come_and_go", pes=2)
        self.assertEqual(self.increments(profile), 30000)
        self.assertIn("PE 1, thread 1", profile.tracks)
        self.assertLessEqual(len(profile.tracks), 8)

    def test_a_long_run_keeps_its_totals_and_its_longest_call(self):
        profile = self.profile("long_run", pes=2)
        self.assertEqual(profile.routines["shmem_long_p"]["calls"], 100000)
        self.assertEqual(len(profile.slices("PE 1")), 50000)
        self.assertIn("shmem_barrier_all", [event["name"] for event in profile.slices("PE 0")])
        self.assertIn(f"{profile.page['droppedCalls']} of {profile.page['calls']} calls were "
                      "dropped", profile.summary)

    def test_rapid_calls_are_counted_exactly_and_timed_by_sample(self):
        profile = self.profile("rapid_calls", pes=2)
        self.assertEqual(self.increments(profile), 600002)
        self.assertEqual(profile.routines["shmem_long_p"]["bytes"], 2 * 8 * 200003)
        self.assertEqual(profile.routines["shmem_fence"]["calls"], 2 * 200003)
        self.assertEqual(profile.page["traffic"]["operations"], [200003, 300001, 300001, 200003])

    def test_phases_messages_and_callers(self):
        profile = self.profile("phases_of_messages")
        self.assertEqual(profile.page["traffic"]["message"], [0, 200, 20, 20, 0, 200, 200, 20, 0])
        self.assertEqual(profile.routines["shmemx_am_quiet"]["calls"], 6)
        self.assertEqual(profile.routines["shmemx_am_reply"]["calls"], 6)
        self.assertEqual([(phase["name"], phase["calls"], phase["bytes"])
                          for phase in profile.page["phases"]],
                         [("ask <b>", 6, 600), ("wrapped", 12, 0)])
        self.assertEqual([event["name"] for event in profile.slices("PE 2, phases")],
                         ["ask <b>", "ask <b>", "wrapped"])
        self.assertRegex(profile.summary, r"\n  wrapped +\S+ .s +12 ")
        [site] = [site for site in profile.page["sites"] if site["function"] == "wrapper"]
        self.assertRegex(site["callers"][0], rf"workloads.c:{line_marked('MOSTLY')} in phases_of_")
        self.assertRegex(profile.summary,
                         r"shmemx_am_quiet at \S*workloads.c:\d+ in phases_of_messages\n +from ")

    def test_threads_do_not_add_up_to_more_than_the_run(self):
        profile = self.profile("threads_wait", pes=1)
        [pe] = profile.page["pes"]
        self.assertLessEqual(pe["time"], pe["run"])
        self.assertLess(pe["time"], profile.routines["shmem_long_wait_until"]["time"])

    def test_the_time_limit_leaves_a_profile(self):
        folder = new_folder()
        result = run(launch_command(3, "--profile", folder, "--timeout", "3", workloads(), "hang"))
        self.assertEqual(result.returncode, 124, result.stderr)
        profile = Profile(folder, result)
        self.assertEqual(self.increments(profile), 21)
        self.assertGreater(profile.routines["shmem_long_wait_until"]["waited"], LONG_WAIT)


class Names(ProfileTest):
    def test_hostile_program_and_file_names(self):
        profile = self.profile("hostile_function", program=hostile_program())
        self.assertEqual(profile.page["program"], HOSTILE_PROGRAM[:-1] + "\ufffd")
        self.assertIn(HOSTILE_FILE + ":8",
                      [event["args"]["site"] for event in profile.slices("PE 0")])
        self.assertNotIn("<img", profile.html)
        self.assertNotIn("<!--", profile.html)
        self.assertNotIn("\x1b", profile.stderr)

    def test_hostile_symbol(self):
        profile = self.profile("hostile_function", program=hostile_program("--strip-debug"))
        self.assertIn(HOSTILE_SYMBOL, [site["function"] for site in profile.page["sites"]])
        self.assertEqual(profile.html.count("</script"), 2)


class Folders(unittest.TestCase):
    def test_an_unusable_folder_is_refused_at_the_start(self):
        folder = new_folder()
        (folder / "file").write_text("mine")
        (folder / "trace.json").mkdir()
        for path, reason in ((folder / "file", "Not a directory"),
                             (folder / "file" / "below", "Not a directory"),
                             (folder, "its trace.json is a folder"),
                             ("/proc/self", "No such file")):
            with self.subTest(path=path):
                result = run(launch_command(3, "--profile", path, workloads(), "ring"))
                self.assertEqual(result.returncode, 1)
                [message] = [line for line in result.stderr.splitlines() if "profile" in line]
                self.assertIn(f'PE 0: cannot write a profile into "{path}": {reason}', message)
        self.assertEqual(sorted(os.listdir(folder)), ["file", "trace.json"])
        self.assertEqual((folder / "file").read_text(), "mine")

    def test_without_a_launcher_an_old_profile_is_replaced_and_other_files_stay(self):
        folder = new_folder()
        for name in ("notes", "summary.txt"):
            (folder / name).write_text("old")
        result = run([workloads(), "ring"], {"SHMEM_PROFILE": str(folder)})
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(sorted(os.listdir(folder)), ["notes", *FILES])
        self.assertIn('"workloads" on 1 PE\n', (folder / "summary.txt").read_text())


if __name__ == "__main__":
    unittest.main()
