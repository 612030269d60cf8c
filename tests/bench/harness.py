"""What the benchmark scripts share: building and running a program with each implementation."""
import argparse
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
TESTBED = HERE.parent / "hosts/testbed"
TIME_LIMIT_SECONDS = 600
NAME_WIDTH = 34
ENVIRONMENT = os.environ | {
    "OSHMEM_CC": "gcc",  # The same compiler for all: conda-forge's wrapper would ask for its own.
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}
COMMON_HELP = """\
Each PREFIX is an install that holds bin/oshcc and bin/oshrun: ours first, then for instance /usr
for Debian's openmpi-bin, or a conda-forge environment with openmpi and ucx. LABEL=PREFIX names it
in the output. Needs root: every job runs on test hosts made by ../hosts/testbed, so that nothing
reaches a real network."""


def output_of(command: Sequence[str | Path], what: str) -> str:
    done = subprocess.run(command, env=ENVIRONMENT, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True)
    if done.returncode:
        reason = "ran out of time" if done.returncode == 124 else f"exit status {done.returncode}"
        sys.exit(f"{done.stdout}{done.stderr}{what}: {reason}")
    return done.stdout


def binding(hosts: int, pes: int) -> list[str]:
    """A command that gives each PE of the test hosts a CPU, as real hosts would."""
    cpus = sorted(os.sched_getaffinity(0))
    if hosts == 1 or pes > len(cpus):
        return []
    return [str(HERE / "on_own_cpu"), ",".join(map(str, cpus))]


@dataclass(eq=False)
class Implementation:
    label: str
    prefix: Path
    settings: list[str]
    flags: list[str]
    scratch: Path

    def is_open_mpi(self) -> bool:
        return (self.prefix / "bin/oshmem_info").exists()

    def program(self, source: Path) -> Path:
        program = self.scratch / source.stem
        if not program.exists():
            # Open MPI's oshcc links its MPI too, for a program that can use either.
            flags = self.flags + (["-DUSE_MPI"] if self.is_open_mpi() else [])
            output_of([self.prefix / "bin/oshcc", "-O2", "-w", *flags, source, "-o", program],
                      f"{self.label}: building {source.name}")
        return program

    def launcher(self, hosts: int, pes: int) -> list[str]:
        command = [str(self.prefix / "bin/oshrun"), "-np", str(pes)]
        if hosts > 1:  # Test hosts share the cores, so each must not bind its first PE to core 0.
            slots = -(-pes // hosts)
            command += ["--host", ",".join(f"host{i + 1}:{slots}" for i in range(hosts)),
                        "--bind-to", "none"]
        if self.is_open_mpi():
            # 4.1 crashes at exit with its memory hooks on.
            command += ["--oversubscribe", "--mca", "memory", "^patcher"]
        for setting in self.settings:
            command += ["-x", setting]
        return command

    def run(self, source: Path, hosts: int, pes: int, arguments: Sequence[str] = (),
            wrapper: Sequence[str] = ()) -> str:
        """The job's output. A wrapper runs the launcher once the test hosts are up."""
        # The limit is inside the testbed, whose end takes every process of the job with it.
        limit = ["timeout", "--kill-after=5", str(TIME_LIMIT_SECONDS)]
        return output_of([TESTBED, str(hosts), *limit, *wrapper, *self.launcher(hosts, pes),
                          *binding(hosts, pes), self.program(source), *arguments],
                         f"{self.label}: {source.stem} with {pes} PEs")


def count(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 up")
    return int(text)


def names(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def counts(text: str) -> list[int]:
    return [count(item) for item in names(text) or [text]]


def setting(text: str) -> str:
    if text.find("=") < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=VALUE")
    return text


def install(text: str) -> tuple[str, Path]:
    label, _, path = ("", "", text) if Path(text).is_dir() else text.rpartition("=")
    prefix = Path(path).expanduser().resolve()
    for tool in "bin/oshcc", "bin/oshrun":
        if not (prefix / tool).exists():
            raise argparse.ArgumentTypeError(f"{prefix} has no {tool}")
    return label or prefix.name, prefix


def argument_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, epilog=COMMON_HELP,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--env", type=setting, action="append", default=[], metavar="NAME=VALUE",
                        help="a setting for the first prefix's PEs only; may be repeated")
    parser.add_argument("--flag", action="append", default=[],
                        help="the same for its oshcc, as in --flag=--races")
    parser.add_argument("installs", type=install, nargs="+", metavar="[LABEL=]PREFIX")
    return parser


@contextmanager
def implementations(args: argparse.Namespace) -> Iterator[list[Implementation]]:
    with tempfile.TemporaryDirectory() as scratch:
        yield [Implementation(label, prefix, args.env if i == 0 else [],
                              args.flag if i == 0 else [],
                              Path(tempfile.mkdtemp(dir=scratch)))
               for i, (label, prefix) in enumerate(args.installs)]


def print_heading(title: str, everyone: Sequence[Implementation], ratio: str) -> None:
    labels = "".join(f" {each.label:>13}" for each in everyone)
    print(f"{title:{NAME_WIDTH}}{labels}" + (f"{ratio:>10}" if len(everyone) > 1 else ""))


def print_row(name: str, figures: Sequence[float], decimals: int = 1) -> None:
    """Ends with how many times smaller the first figure is than the least of the rest.

    An infinite figure stands for none.
    """
    best = min(figures[1:], default=math.inf)
    ratio = f"{best / figures[0]:10.2f}" if best < math.inf and figures[0] else ""
    columns = "".join(f"{figure:14.{decimals}f}".replace("inf", "  -") for figure in figures)
    print(f"{name:{NAME_WIDTH}}{columns}{ratio}", flush=True)
