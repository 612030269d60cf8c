"""What a PE's steps cost does not grow with the job, and is the same simulated as real.

    test_census.py CENSUS OSHRUN PLUGIN_FOLDER [HOSTS PES_ON_EACH]
"""

import subprocess
import sys
import unittest
from pathlib import Path

CENSUS, OSHRUN, PLUGINS, *REAL_SIZE = sys.argv[1:]
TESTBED = Path(__file__).parent.parent / "hosts/testbed"
PARTNERS = 48
FLOOD = 2_000_000


def table(*command):
    output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True,
                            timeout=240).stdout
    (_, *columns), *rows = map(str.split, output.splitlines())
    return {step: dict(zip(columns, map(int, figures))) for step, *figures in rows}


class Census(unittest.TestCase):
    def test_a_leader_among_100000(self):
        hosts, doublings = 1000, 10
        for host in 0, hosts // 2:
            with self.subTest(host=host):
                steps = table(CENSUS, hosts, 100, host)
                self.assertLess(steps["am_flood"]["memory_kib"], 14 * 1024)
                for step in "am_to_all", "adds_to_all":
                    self.assertLess(steps[step]["peers"], 1.2 * hosts, step)
                    self.assertLess(steps[step]["messages"], FLOOD / 10, step)
                    self.assertLess(steps[step]["memory_kib"], 80 * 1024, step)
                self.assertLessEqual(steps["start-up"]["keys"],
                                     steps["start-up"]["peers"] + (hosts if host == 0 else 2))
                self.assertLess(
                    steps["team_split"]["memory_kib"] - steps["start-up"]["memory_kib"], 64)
                self.assertEqual(steps["heap_growth"]["exchanges"], 0)
                self.assertGreater(steps["1000_locks"]["peers"], 900)
                self.assertLessEqual(steps["alltoall_8"]["messages"], hosts + doublings)
                self.assertLessEqual(steps["am_quiet"]["peers"], PARTNERS + doublings)
                self.assertLessEqual(steps["global_exit"]["peers"], 32)
                for step in "barrier", "sum_8", "scan_8", "scan_2000", "collect_8", "fcollect_8":
                    self.assertIn(steps[step]["messages"], range(1, 6 * doublings), step)

    # Records share packets by chance, so their bytes are compared. Active messages also share
    # records, and real ones come from other PEs than they go to.
    def test_a_real_job_counts_the_same(self):
        hosts, each = map(int, REAL_SIZE or (3, 5))
        places = ",".join(f"host{host + 1}:{each}" for host in range(hosts))
        real = table(TESTBED, hosts, OSHRUN, "--host", places, CENSUS, PLUGINS)
        simulated = table(CENSUS, hosts, each)
        for step in real.keys() - {"am_quiet", "am_flood"}:
            for column in "bytes", "peers", "rounds", "exchanges":
                self.assertEqual(simulated[step][column], real[step][column], f"{step} {column}")
        self.assertGreater(real["alltoall_8"]["bytes"], 0)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
