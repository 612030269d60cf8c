"""Runs inside tests/hosts/rdmabed: the verbs paths, and what only a whole kernel has."""
import os
import subprocess
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD_FOLDER"])
OSHRUN = BUILD / "src/tools/oshrun"
SCENARIOS = BUILD / "tests/rdma/scenarios"
TWO_HOSTS = ["--host", "host1,host2"]
# Quicker to start, and the only way for an ordinary user, who cannot enter the other hosts.
ONE_HOST = ["-n", "2", "-x", "SHMEM_SHORTCUT=off", "-x", "UCX_TLS=rc,self"]
LINKS = {"ucx": {"UCX_NET_DEVICES": "rxe0:1"}, "ofi": {"SHMEM_SPML": "ofi", "FI_PROVIDER": "verbs"}}
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def setUpModule():
    # The guest forgets these changes.
    for folder in BUILD, *BUILD.parents:
        folder.chmod(folder.stat().st_mode | 0o005)


class Guest(unittest.TestCase):
    def launch(self, *arguments, under=(), **settings):
        result = subprocess.run([*under, OSHRUN, *arguments], env=os.environ | settings, cwd="/tmp",
                                capture_output=True, text=True, timeout=400)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result

    def on_each_link(self, check):
        for link, settings in LINKS.items():
            with self.subTest(link=link):
                check(settings)


class Verbs(Guest):
    def test_conformance(self):
        routines = BUILD / "tests/conformance/conformance_routines"
        self.on_each_link(lambda settings: self.launch(*ONE_HOST, routines, **settings))

    def test_the_model(self):
        self.on_each_link(lambda settings: self.launch(
            *ONE_HOST, BUILD / "tests/model/model", "1", "3", **settings))

    def test_device_atomics(self):
        routines = BUILD / "tests/conformance/conformance_routines"
        threads = BUILD / "tests/conformance/conformance_threads"
        for command in [routines, "atomic", "collective.sizes", "lock", "order"], [threads]:
            self.on_each_link(lambda settings: self.launch(
                *ONE_HOST, *command, SHMEM_ATOMICS="device", **settings))

    def test_stopped_targets_floods_read_only_sources_and_reused_blocks(self):
        self.on_each_link(lambda settings: self.launch(
            *ONE_HOST, SCENARIOS, "on_the_link", **settings))

    def test_the_card_is_used_unasked_and_little_is_wasted_on_it(self):
        # The packets have some room, because a stalled emulator sends more acknowledgements.
        most = {"put_8": 2.1, "get_8_nbi": 2.1, "add_8": 0.5, "iput_64": 5, "put_1k_signal": 4.5,
                "barrier": 5.5, "sum_8": 5.5, "locked_put": 10, "pinned_at_start": 64}
        for settings in {}, {"SHMEM_SPML": "ofi"}:
            with self.subTest(settings=settings):
                result = self.launch(*TWO_HOSTS, BUILD / "tests/bench/wire", **settings)
                self.assertNotIn("isomer", result.stderr)
                cost = {line.split()[0]: float(line.split()[1])
                        for line in result.stdout.splitlines()}
                self.assertEqual({name: cost[name] for name in most if cost[name] > most[name]}, {})
                self.assertGreaterEqual(cost["put_8"], 1)
                self.assertLessEqual(cost["pinned_for_256"] - cost["pinned_at_start"], 400)

    def test_a_fall_back_to_tcp_is_announced(self):
        hide_the_card = ["unshare", "-m", "sh", "-c",
                         'mount -t tmpfs none /dev/infiniband; exec "$@"', "sh"]
        result = self.launch(*TWO_HOSTS, SCENARIOS, "read_only_sources", under=hide_the_card)
        self.assertIn("this host has the fast card rxe0", result.stderr)

    def test_the_limit_on_pinning_gives_null_and_is_named(self):
        def check(settings):
            result = self.launch(*ONE_HOST, SCENARIOS, "exhaust", SHMEM_DEBUG="on", **settings,
                                 under=["prlimit", f"--memlock={160 << 20}", *AS_NOBODY])
            self.assertIn(int(result.stdout), range(48, 160))
            self.assertIn("ulimit -l allows 160 MiB", result.stderr)
        self.on_each_link(check)


class Kernel(Guest):
    def test_a_cgroups_limit_gives_null_and_no_kill(self):
        Path("/sys/fs/cgroup/cgroup.subtree_control").write_text("+memory")
        group = Path("/sys/fs/cgroup/job")
        group.mkdir()
        (group / "memory.max").write_text("300M")
        result = self.launch("-n", "2", SCENARIOS, "exhaust",
                             under=["sh", "-c", f'echo $$ >{group}/cgroup.procs; exec "$@"', "sh"])
        self.assertIn(int(result.stdout), range(96, 150))

    def test_a_page_lies_on_its_owners_node_whoever_touches_it_first(self):
        result = self.launch("-n", "2", "--bind-to", "core", SCENARIOS, "nodes")
        self.assertEqual(sorted(result.stdout.split()), ["0:0", "1:1"])

    def test_huge_pages_back_middling_blocks_unasked_and_all_where_the_host_allows(self):
        for setting, mebibytes in ("advise", ["16", "32"]), ("never", ["16", "16"]):
            Path("/sys/kernel/mm/transparent_hugepage/shmem_enabled").write_text(setting)
            result = self.launch("-n", "2", SCENARIOS, "huge_pages")
            self.assertEqual(result.stdout.split(), mebibytes)

    def test_memory_is_shared_under_yama_and_hidepid(self):
        Path("/proc/sys/kernel/yama/ptrace_scope").write_text("2")
        subprocess.run(["mount", "-o", "remount,hidepid=2", "/proc"], check=True)
        self.launch("-n", "2", SCENARIOS, "neighbours_are_mapped", under=AS_NOBODY)


if __name__ == "__main__":
    unittest.main()
