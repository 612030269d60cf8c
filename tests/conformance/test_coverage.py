"""The conformance programs must refer to every routine in the specification."""

import pathlib
import subprocess
import sys
import unittest

ROUTINES = pathlib.Path(__file__).with_name("openshmem-1.6-routines.txt")


class Coverage(unittest.TestCase):
    def test_no_routine_is_left_out(self):
        listing = subprocess.check_output(
            ["nm", "--dynamic", "--undefined-only", "--format=just-symbols", *sys.argv[1:]],
            text=True)
        used = {symbol.partition("@")[0] for symbol in listing.split()}
        # An inlined routine may be named only by the relay that calls it.
        used |= {symbol.replace("isomer_call_", prefix) for symbol in used
                 for prefix in ("shmem_", "")}
        routines = set(ROUTINES.read_text().split())
        self.assertEqual(len(routines), 1788)
        self.assertEqual(sorted(routines - used), [])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
