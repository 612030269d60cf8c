# mypy: ignore-errors
"""A recipe for Spack 1.0 and later. The minimum versions repeat those in the meson.build files."""
from spack.package import conflicts, depends_on, variant, version
from spack_repo.builtin.build_systems.meson import MesonPackage


class Isomer(MesonPackage):
    """An OpenSHMEM 1.6 library for C, C++ and Fortran, with its wrappers and a launcher."""

    # There is nowhere to fetch it from: "spack dev-build" builds the folder that it is run in.
    has_code = False
    version("0.1.0")

    variant("ucx", default=True, description="Build the UCX transport")
    variant("ofi", default=True, description="Build the libfabric transport")
    variant("fortran", default=True, description="Build the Fortran interfaces, with gfortran")
    variant("cuda", default=False, description="Build the plug-in for GPU memory")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("meson@1.0:", type="build")
    depends_on("python@3.9:", type="build")
    depends_on("cli11@2.1:", type="build")
    depends_on("nlohmann-json@3.9:", type="build")
    depends_on("cuda", when="+cuda")
    depends_on("elfutils")
    depends_on("fmt@8.1: +pic")
    depends_on("hwloc@2.1:")
    depends_on("pmix@3.2:")
    depends_on("ucx@1.12: +thread_multiple", when="+ucx")
    depends_on("libfabric@1.15:", when="+ofi")

    conflicts("%gcc@:10", msg="Isomer needs more of C++20")
    conflicts("%clang@:13", msg="Isomer needs more of C++20")

    def meson_args(self) -> list[str]:
        return [f"-D{name}={'enabled' if self.spec.satisfies('+' + name) else 'disabled'}"
                for name in ("ucx", "ofi", "fortran", "cuda")]
