"""The report page, as Chromium builds it. Skipped where there is no Chromium."""

import html
import os
import re
import shutil
import sys
import unittest

from jobs import run
from profiles import HOSTILE_SYMBOL, ProfileTest, hostile_program, new_folder

CHROMIUM = shutil.which("chromium")
SKIPPED = 77


class Page(ProfileTest):
    def rendered(self, profile):
        """The page's elements, without its scripts."""
        result = run([CHROMIUM, "--headless", "--disable-gpu", "--no-first-run",
                      "--disable-background-networking", "--disable-component-update",
                      "--host-resolver-rules=MAP * ~NOTFOUND",
                      *(["--no-sandbox"] if os.geteuid() == 0 else []),
                      f"--user-data-dir={new_folder()}", "--dump-dom",
                      (profile.folder / "report.html").as_uri()])
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout.partition("<script")[0]

    def test_hostile_names_stay_text(self):
        page = self.rendered(self.profile("hostile_function",
                                          program=hostile_program("--strip-debug")))
        self.assertIn(f"<small>{html.escape(HOSTILE_SYMBOL)}</small>", page)
        self.assertIn('<h1 id="program">&lt;img src=x', page)
        self.assertNotIn("<img", page)
        self.assertNotIn("dropped from", page)

    def test_heat_map_and_dropped_events(self):
        profile = self.profile("long_run", pes=2)
        page = self.rendered(profile)
        cells = re.search(r'id="cell-labels".*?>(.*?)</div>', page)[1]
        self.assertEqual(re.findall(r">([^<]*)</span>", cells), ["391 KiB", "", "", "391 KiB"])
        self.assertIn(f'class="notice">{profile.page["droppedCalls"]:,} of ', page)


if __name__ == "__main__":
    if CHROMIUM is None:
        sys.exit(SKIPPED)
    unittest.main()
