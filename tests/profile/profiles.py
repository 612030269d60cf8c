"""Runs the workloads under --profile, and reads what that writes."""

import json
import os
import pathlib
import re
import subprocess
import tempfile
import unittest

from jobs import SCRATCH, build, launch_command, run

SOURCE = pathlib.Path(__file__).resolve().with_name("workloads.c")
FILES = ["report.html", "summary.txt", "trace.json"]

HOSTILE_PROGRAM = os.fsdecode(b"<img src=x onerror=alert(1)>\"'\\&amp;\x1b[2J\r\xff")
HOSTILE_SYMBOL = "</script><script>document.body.remove()</script>"
HOSTILE_FILE = '<!--<script>"{{profile}}\\\ufffd.c'


def new_folder():
    return pathlib.Path(tempfile.mkdtemp(dir=SCRATCH))


def workloads():
    return build(str(SOURCE), "-g", "-fno-optimize-sibling-calls")


def hostile_program(*objcopy_options):
    program = new_folder() / HOSTILE_PROGRAM
    subprocess.run(["objcopy", f"--redefine-sym=hostile_function={HOSTILE_SYMBOL}",
                    *objcopy_options, workloads(), program], check=True)
    return program


class Profile:
    def __init__(self, folder, result):
        self.folder = folder
        self.stderr = result.stderr
        self.summary = (folder / "summary.txt").read_text("utf-8")
        self.html = (folder / "report.html").read_text("utf-8")
        self.page = json.loads(re.search(r'"application/json">(.*?)</script', self.html)[1])
        self.routines = {row["routine"]: row for row in self.page["routines"]}
        self.events = json.loads((folder / "trace.json").read_text("utf-8"))["traceEvents"]
        self.tracks = {event["args"]["name"]: event["tid"] for event in self.events
                       if event["name"] == "thread_name"}

    def slices(self, track):
        return [event for event in self.events
                if event["ph"] == "X" and event["tid"] == self.tracks[track]]


class ProfileTest(unittest.TestCase):
    def profile(self, scenario, *options, pes=3, settings=None, program=None):
        folder = new_folder() / "made" / "on demand"
        result = run(launch_command(pes, "--profile", os.path.relpath(folder), *options,
                                    program or workloads(), scenario), settings)
        self.assertEqual((result.returncode, result.stdout), (0, ""), result.stderr)
        self.assertEqual(sorted(os.listdir(folder)), FILES)
        profile = Profile(folder, result)
        self.check_trace(profile)
        return profile

    def check_trace(self, profile):
        """Viewers discard slices that overlap on a track, and each call is traced or dropped."""
        self.assertEqual(len(set(profile.tracks.values())), len(profile.tracks))
        traced = 0
        for track in profile.tracks:
            end = 0
            for event in profile.slices(track):
                self.assertGreaterEqual(round(event["ts"] * 1000), end)
                end = round(event["ts"] * 1000) + round(event["dur"] * 1000)
                traced += event["args"].get("calls", 1) if event["cat"] == "shmem" else 0
        self.assertEqual(traced + profile.page["droppedCalls"], profile.page["calls"])

    def check_ring(self, profile):
        totals = {name: (row["calls"], row["bytes"]) for name, row in profile.routines.items()}
        self.assertEqual(totals, {
            "shmem_putmem": (30, 6000), "shmem_getmem": (3, 21), "shmem_long_atomic_inc": (15, 120),
            "shmem_long_sum_reduce": (3, 72), "shmem_my_pe": (3, 0), "shmem_n_pes": (3, 0),
            "shmem_finalize": (3, 0)})
        self.assertEqual(profile.page["traffic"], {
            "side": 3, "pesPerRow": 1,
            "put": [0, 1000, 0, 0, 0, 2000, 3000, 0, 0],
            "get": [7, 0, 0, 7, 0, 0, 7, 0, 0],
            "atomic": [0, 40, 0, 0, 0, 40, 40, 0, 0],
            "message": [0] * 9,
            "operations": [1, 15, 0, 1, 0, 15, 16, 0, 0]})
