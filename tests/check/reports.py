"""Runs a faulty program under --check, and compares its report with a pattern."""

import os
import pathlib
import re

import jobs

PROGRAMS = pathlib.Path(__file__).resolve().with_name("programs")
HOSTS = PROGRAMS.parent.with_name("hosts")
ON_HOSTS = "ON_HOSTS" in os.environ
WAYS = ({},) if ON_HOSTS else jobs.BOTH_WAYS
# Without tail calls, every line can be named.
DEBUG = ("-g", "-fno-optimize-sibling-calls", "-fopenmp")


class ReportTest(jobs.JobTest):
    source = None
    pes = None

    def launch(self, scenario, way, options=(), flags=DEBUG):
        program = jobs.build(str(self.source), *flags)
        job = ("--check", *options, program, scenario)
        if not ON_HOSTS:
            return jobs.run(jobs.launch_command(self.pes, *job), way)
        hosts = "host1:1,host2:1" if self.pes == 2 else "host1:2,host2:2"
        command = jobs.launch_command(self.pes, "--host", hosts, *job)
        return jobs.run([HOSTS / "testbed", "2", *command], way)

    def pattern(self, expected):
        """In `expected`, * is any text on a line, and [name] the place of the line so marked."""
        lines = self.source.read_text().splitlines()

        def translate(piece):
            if piece == "*":
                return ".*"
            marked = [n for n, line in enumerate(lines, 1) if line.endswith("// " + piece)]
            if not marked:
                return re.escape(piece)
            return rf"\S*{re.escape(self.source.name)}:{marked[0]}\b"

        return "".join(map(translate, re.split(r"(\*|\[\w+\])", expected)))

    def reports(self, scenario, *lines, status=1, ways=WAYS, callers=False, **how):
        expected = self.pattern("isomer: " + "\n  ".join(lines) + "\n")
        for way in ways:
            with self.subTest(scenario=scenario, way=way):
                result = self.launch(scenario, way, **how)
                if not callers:
                    result.stderr = re.sub(r"(,|\n   ) from \S+ in \w+", "", result.stderr)
                # Another launcher adds words of its own.
                self.assertRegex(result.stderr, expected if ON_HOSTS else rf"\A{expected}\Z")
                self.assertEqual(result.returncode, status)

    def passes(self, scenario, settings=None):
        for way in WAYS:
            with self.subTest(scenario=scenario, way=way):
                result = self.launch(scenario, way | (settings or {}))
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertNotRegex(result.stderr, "isomer|oshrun" if ON_HOSTS else ".")
