"""The reports that docs/debugging.md shows are those that its faulty examples give."""

import re
import unittest

import jobs
from reports import PROGRAMS

ROOT = PROGRAMS.parents[2]


def without_particulars(report):
    """Addresses vary, and so does which PE is first to make a mistake."""
    return re.sub(r"0x[0-9a-f]+|(?<=isomer: PE )\d+|\S*faulty/", "", report)


class ExampleTest(jobs.JobTest):
    def test_reports(self):
        manual = without_particulars((ROOT / "docs" / "debugging.md").read_text())
        for name in ["overrun", "mismatch", "deadlock"]:
            with self.subTest(name):
                program = jobs.build(str(ROOT / "examples" / "faulty" / f"{name}.c"), "-g")
                result = jobs.run(jobs.launch_command(4, "--check", program))
                self.assertEqual(result.returncode, 1)
                self.assertIn("isomer: ", result.stderr)
                self.assertIn(without_particulars(result.stderr), manual)


if __name__ == "__main__":
    unittest.main()
