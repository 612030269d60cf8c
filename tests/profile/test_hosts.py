"""--profile on three test hosts."""

import unittest

from profiles import ProfileTest


class Hosts(ProfileTest):
    def test_every_host_reaches_pe_0(self):
        profile = self.profile("ring", "--host", "host1,host2,host3")
        self.check_ring(profile)
        self.assertEqual([pe["host"] for pe in profile.page["pes"]], ["host1", "host2", "host3"])
        self.assertEqual(len({profile.slices(track)[0]["pid"] for track in profile.tracks}), 3)


if __name__ == "__main__":
    unittest.main()
