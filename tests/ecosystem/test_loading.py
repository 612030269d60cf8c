"""The library works when a running program loads it."""

import sys
import unittest

from install import BOTH_WAYS, LIBRARY, PROGRAMS, SCRATCH, InstallTest, build, output


class Loading(InstallTest):
    def test_a_plug_in_is_loaded_and_unloaded(self):
        module = build("module.so", "-shared", "-fPIC", PROGRAMS / "module.c")
        output("cc", PROGRAMS / "module_host.c", "-o", "module_host", "-ldl")
        for way in BOTH_WAYS:
            self.assert_job([SCRATCH / "module_host", module],
                            ["PE 0 got 11 and 21", "PE 1 got 10 and 20"] * 2, env=way)

    def test_python_loads_it_with_threads_running(self):
        for way in BOTH_WAYS:
            self.assert_job([sys.executable, PROGRAMS / "from_python.py", LIBRARY],
                            ["PE 0 counted 1200", "PE 1 counted 1200"], env=way)


if __name__ == "__main__":
    unittest.main()
