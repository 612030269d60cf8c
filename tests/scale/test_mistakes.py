"""Each wrong use of the collective extensions ends the job with a message that names the cause."""

import subprocess
import sys
import unittest

COMPLAINTS = {
    "null_request": "shmemx_sync_all_nb: request is null",
    "stale_request": "shmemx_req_test: request 0x1 has already been completed",
    "small_dest": "shmemx_long_alltoallv: dest_nelems 3 is too few: this PE is sent 4 elements",
    "different_roots --check": r"(?s)disagree.*shmemx_long_broadcast_nb\(.*PE_root = 1",
    "never_started --check": "(?s)deadlock.*the rest of its team to start shmemx_sync_all_nb",
}


class Mistakes(unittest.TestCase):
    def test_each(self):
        oshrun, program = sys.argv[1:]
        for case, complaint in COMPLAINTS.items():
            scenario, *options = case.split()
            with self.subTest(scenario):
                result = subprocess.run([oshrun, *options, "-n", "2", program, scenario],
                                        capture_output=True, text=True, timeout=60)
                self.assertEqual(result.returncode, 1, result.stderr)
                self.assertRegex(result.stderr, complaint)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
