"""What the headers put into programs: when it is used, how it orders memory, and older forms."""

import os
import re
import unittest

from jobs import NETWORK, PROGRAMS, SCRATCH, TOOLS, JobTest, build, run

CHECKED = {"SHMEM_CHECK": "on"}
DEVICE_ATOMICS = {"SHMEM_ATOMICS": "device", "UCX_NET_DEVICES": "lo"}


class Openings(JobTest):
    def test_which_routines_call_the_library(self):
        spied = re.findall(r"^SPY\(\w+, (\w+)", (PROGRAMS / "inlined.c").read_text(), re.MULTILINE)
        program = build("inlined.c", *(f"-Wl,--wrap=isomer_call_{name}" for name in spied))
        crowded = len(os.sched_getaffinity(0)) < 2
        for settings, calling in (({}, ["long_test"] if crowded else []),
                                  (DEVICE_ATOMICS, ["long_atomic_swap", "long_test"]),
                                  (NETWORK, ["long_g", "long_atomic_swap", "long_test"]),
                                  (CHECKED, spied), ({"SHMEM_INLINE": "off"}, spied)):
            with self.subTest(settings):
                self.assertEqual(self.output_of(program, settings=settings).split(), calling)

    def test_each_gives_what_the_library_does(self):
        self.succeeds(build("inline_twins.c"), ways=[{}, DEVICE_ATOMICS])


class Aarch64(unittest.TestCase):
    WITHOUT_LANES = """#include <isomer/inline.h>
        #define isomer_send_small(...) 0
        #define isomer_send_atomic(...) 0\n"""

    def instructions(self, body, start=WITHOUT_LANES):
        source = SCRATCH / "ordered.c"
        source.write_text(f"{start}#include <shmem.h>\n"
                          f"void use(void* at, void* own) {{ {body} }}\n")
        result = run([TOOLS / "oshcc", "--target=aarch64-linux-gnu", "-march=armv8.1-a",
                      "-ffreestanding", "-O2", "-S", "-o", "-", source], {"ISOMER_CC": "clang"})
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def ordered_instructions(self, body):
        pattern = r"^\t(ldar[bh]?|stlr[bh]?|dmb\tish\w*|(?:ld[a-z]{3}|swp|cas)al)\b"
        return set(re.findall(pattern, self.instructions(body), re.MULTILINE))

    def test_an_owner_and_an_index_take_one_division(self):
        body = "long i = *(long*)own; shmem_long_p((long*)at + i / shmem_n_pes(), 1, " \
               "i % shmem_n_pes());"
        self.assertEqual(self.instructions(body).count("sdiv"), 1)

    def test_a_lane_is_inlined_too_and_publishes_its_entry(self):
        for call in ("shmem_ctx_long_get_nbi(own, own, at, 1, 1);",
                     "shmem_ctx_long_atomic_add(own, at, 1, 1);"):
            self.assertIn("\tstlr\t", self.instructions(call, start=""))

    def test_a_get_acquires_and_a_put_releases(self):
        for body, instructions in {
            "shmem_long_p(at, shmem_long_g(own, 1), 1);": {"ldar", "stlr"},
            "shmem_double_p(at, shmem_float_g(own, 1), 1);": {"ldar", "stlr"},
            "shmem_char_p(at, shmem_short_g(own, 1), 1);": {"ldarh", "stlrb"},
            "shmem_putmem(at, own, 8, 1);": {"stlr"},
            "shmem_getmem(own, at, 4, 1);": {"ldar"},
            "shmem_getmem(own, at, 32, 1);": {"dmb\tishld"},
            "*(long double*)own = shmem_longdouble_g(at, 1);": {"dmb\tishld"},
        }.items():
            with self.subTest(body):
                self.assertEqual(self.ordered_instructions(body), instructions)

    def test_atomics_waits_and_fences(self):
        for body, instructions in {
            "shmem_long_atomic_add(at, 1, 1);": {"ldaddal"},
            "shmem_long_atomic_compare_swap(at, 0, 1, 1);": {"casal"},
            "shmem_long_atomic_set(at, shmem_long_atomic_fetch(own, 1), 1);": {"ldar", "stlr"},
            "shmem_long_wait_until(at, SHMEM_CMP_EQ, 1);": {"ldar"},
            "shmem_fence();": {"dmb\tish"},
            "shmem_quiet();": {"dmb\tish"},
        }.items():
            with self.subTest(body):
                self.assertEqual(self.ordered_instructions(body), instructions)


if __name__ == "__main__":
    unittest.main()
