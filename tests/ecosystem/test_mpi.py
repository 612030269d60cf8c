"""Open MPI in the same process, started and ended in any order, under either launcher."""

import itertools
import shutil
import unittest

from install import BOTH_WAYS, OSHCC, OSHRUN, PROGRAMS, SCRATCH, InstallTest, output, run

PES = 3
ON_THIS_HOST = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader",
                "OMPI_MCA_oob_tcp_if_include": "lo", "TMPDIR": str(SCRATCH)}


@unittest.skipUnless(shutil.which("mpicc.openmpi"), "Debian's Open MPI is not installed")
class WithMpi(InstallTest):
    @classmethod
    def setUpClass(cls):
        output(OSHCC, "-O2", PROGRAMS / "with_mpi.c", "-o", "with_mpi",
               env={"ISOMER_CC": "mpicc.openmpi"})

    def check(self, *launcher):
        expected = [f"PE {pe} is rank {pe}, got back {pe}, and counted {PES} and {PES}"
                    for pe in range(PES)]
        for order in itertools.product(["mpi", "shmem"], repeat=2):
            for way in BOTH_WAYS:
                with self.subTest(order=order, way=way):
                    result = run(*launcher, "-n", PES, SCRATCH / "with_mpi", *order,
                                 env=ON_THIS_HOST | way)
                    self.assertEqual((result.returncode, result.stderr), (0, ""))
                    self.assertEqual(sorted(result.stdout.splitlines()), expected)

    def test_under_oshrun(self):
        self.check(OSHRUN)

    def test_under_mpirun(self):
        self.check("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe")


if __name__ == "__main__":
    unittest.main()
