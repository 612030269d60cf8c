"""<isomer.hpp> works, names the program's lines, and compiles to what the C calls do."""

import os
import re
import unittest
from pathlib import Path

from jobs import SCRATCH, TOOLS, WARNINGS, JobTest, launch_command, run

OWNERS = os.environ["OWNERS"]
SOURCE = Path(__file__).with_name("owners.cpp")
CHECKED = {"SHMEM_CHECK": "on"}

TWINS = """
#include <isomer.hpp>
#define CTX SHMEM_CTX_DEFAULT
struct Pair { long a, b; };
extern "C" {
void cxx_put(long* to, long n) { for (long i = 0; i < n; ++i) isomer::put(to + i, i, 1); }
void c_put(long* to, long n) { for (long i = 0; i < n; ++i) shmem_ctx_long_p(CTX, to + i, i, 1); }
Pair cxx_get(Pair* from, int pe) { return isomer::get(from, pe); }
Pair c_get(Pair* from, int pe) { Pair got; shmem_ctx_getmem(CTX, &got, from, 16, pe); return got; }
}
"""


class Header(JobTest):
    def test_everything(self):
        self.succeeds(OWNERS, pes=3)

    def test_an_exception_on_one_pe_does_not_hang_the_job(self):
        result = run(launch_command(2, OWNERS, "alone"))
        self.assertEqual((result.returncode, result.stdout), (7, "only PE 1 throws\n"))

    def test_check_gives_the_programs_line(self):
        for mistake in "sizes", "overrun":
            (line,) = (i for i, text in enumerate(SOURCE.read_text().splitlines(), 1)
                       if text.endswith(f"// {mistake}"))
            result = run(launch_command(2, OWNERS, mistake), CHECKED)
            self.assertIn(f"owners.cpp:{line} in make", result.stderr)
            self.assertNotIn("isomer.hpp", result.stderr)

    def test_a_transfer_is_no_longer_than_in_c(self):
        source = SCRATCH / "twins.cpp"
        source.write_text(TWINS)
        result = run([TOOLS / "oshc++", *WARNINGS, "-std=c++20", "-O2", "-S", "-o-", source])
        self.assertEqual(result.stderr, "")
        lengths = {name: len(re.findall(r"^\t\w", body, re.MULTILINE)) for name, body in re.findall(
            r"^(c\w+):(.*?)\.cfi_endproc", result.stdout, re.MULTILINE | re.DOTALL)}
        for verb in "put", "get":
            self.assertLessEqual(lengths[f"cxx_{verb}"], lengths[f"c_{verb}"])


if __name__ == "__main__":
    unittest.main()
