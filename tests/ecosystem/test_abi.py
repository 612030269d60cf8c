"""Everything in the baseline still holds. Additions pass."""

import unittest

import abi
from install import OSHCC, InstallTest, installed

BASELINE = set(abi.BASELINE.read_text().splitlines())


def broken_promises():
    return sorted(BASELINE - abi.facts(OSHCC))


class Abi(InstallTest):
    def test_nothing_in_the_baseline_has_changed(self):
        self.assertEqual(broken_promises(), [], "see docs/compatibility.md")

    def test_every_symbol_has_a_version(self):
        symbols = [fact for fact in abi.facts(OSHCC)
                   if fact.startswith(("routine", "function", "object"))]
        self.assertGreater(len(symbols), 1788)
        self.assertEqual([fact for fact in symbols if "@ISOMER_" not in fact], [])

    def test_a_changed_constant_or_layout_is_noticed(self):
        header = installed("isomer/types.h")
        original = header.read_text()
        self.addCleanup(header.write_text, original)
        header.write_text(original.replace("SHMEM_SIGNAL_ADD 1", "SHMEM_SIGNAL_ADD 2")
                          .replace("int num_contexts;", "long num_contexts;"))
        self.assertEqual(broken_promises(), [
            "constant SHMEM_SIGNAL_ADD = 1",
            "member shmem_team_config_t.num_contexts at 0 of 4 bytes",
            "type shmem_team_config_t of 4 bytes",
        ])


if __name__ == "__main__":
    unittest.main()
