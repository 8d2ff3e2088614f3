"""The filters give the same calls when recording, live, and in every view of a trace."""

from __future__ import annotations

import re
from collections import Counter

import support
from support import Word

MIXES: list[list[Word]] = [
    ["-F", "check"],
    ["-N", "check"],
    ["-H", "check"],
    ["-C", "reject"],
    ["-D", 2],
    ["--tail", 4],
    ["-F", "order", "-H", "check", "-D", 2],
    ["-C", "price", "-H", "order", "--tail", 2],
    ["-F", "order", "-N", "price", "-C", "reject"],
]


def without_noise(tree: str) -> str:
    """A tree less its durations, thread ids and addresses."""
    return re.sub(r"(?m)^.*?\] |0x[0-9a-f]+|(?<=pid = )\d+|(?<=when = )\d+", "", tree)


class FilterTest(support.TestCase):
    def setUp(self) -> None:
        super().setUp()
        self.shop = support.build(support.ROOT / "examples/shop.c", "gcc -O0 -g -pthread")

    def tree(self, *filters: Word) -> str:
        return support.call_tree(self.events(*filters))

    def test_each_filter_shows_what_it_promises(self) -> None:
        self.calltap("record", "--no-libcalls", self.shop, 3, 15)
        self.assertEqual(self.tree("-F", "check"), "check\n  price\ncheck\n  price\n  reject\n")
        self.assertEqual(self.tree("-N", "order"), "main\n  stamp\n")
        self.assertEqual(self.tree("-H", "main", "-D", 1), "order\nstamp\n")
        self.assertEqual(self.tree("-C", "reject"), "main\n  order\n    check\n      reject\n")
        self.assertEqual(self.tree("-t", "1000s"), "")

    def test_the_tail_stands_under_the_open_frames_with_their_arguments(self) -> None:
        self.calltap("record", "--no-libcalls", "-U", "stamp", self.shop, 3, 15)
        enters = [event for event in self.events("--tail", 1) if event["event"] == "enter"]
        self.assertEqual(
            [(enter["function"], enter.get("inherited", False)) for enter in enters],
            [("main", True), ("order", True), ("check", True), ("reject", False)],
        )
        self.assertEqual(support.describe_arguments(enters[2]), "item = 2, limit = 15")

    def test_recording_the_live_tree_and_every_view_agree(self) -> None:
        program: list[Word] = ["--no-libcalls", self.shop, 3, 25]
        self.calltap("record", *program)
        for mix in MIXES:
            with self.subTest(filters=mix):
                replay = without_noise(self.calltap("replay", *mix).stdout)
                self.assertEqual(without_noise(self.calltap(*mix, *program).stderr), replay)
                self.calltap("record", "-o", "filtered.data", *mix, *program)
                self.assertEqual(self.tree("filtered.data"), self.tree(*mix))

                calls = Counter(
                    event["function"]
                    for event in self.events(*mix)
                    if event["event"] == "enter" and not event.get("inherited")
                )
                self.assertTrue(calls)
                rows = self.json("report", *mix)
                self.assertEqual(+Counter({row["function"]: row["calls"] for row in rows}), calls)
                graph: Counter[str] = Counter()
                for line in self.calltap("graph", *mix).stdout.splitlines()[1:]:
                    graph[line.split()[5]] += int(line.split()[4])
                self.assertEqual(+graph, calls)

    def test_a_time_filter_keeps_the_slow_path_live_too(self) -> None:
        server = support.build(support.ROOT / "examples/server.c", "gcc -O0 -g")
        self.calltap("-o", "tree.txt", "-t", "900ms", server)
        names = re.findall(r"\] +(\w+)\(", (self.folder / "tree.txt").read_text())
        self.assertEqual(names, ["main", "serve", "handle", "rebuild_index", "nanosleep"])

    def test_the_tail_of_a_long_trace_is_found_by_seeking_as_by_reading(self) -> None:
        self.calltap("record", "--no-libcalls", self.shop, 1_500_000, 2**31 - 1)
        mixes: list[list[Word]] = [[], ["-N", "check"], ["-F", "price"], ["-C", "check", "-D", 3]]
        for mix in mixes:
            with self.subTest(filters=mix):
                sought = self.calltap("replay", "--tail", 5, *mix).stdout
                piped = support.run(
                    "sh", "-c", 'cat calltap.data | "$0" "$@"', support.CALLTAP,
                    "replay", "--tail", 5, *mix, "-", cwd=self.folder,
                )  # fmt: skip
                self.assertEqual(sought, piped.stdout)
        last = self.calltap("replay", "--tail", 2).stdout
        self.assertIn("price(item = 1500000) = 15000000;", last)

    def test_one_thread_is_shown_alone(self) -> None:
        events = self.record("--no-libcalls", self.shop, 1, 100, 1, 1)
        tid = next(event["tid"] for event in events if event.get("function") == "clerk")
        self.assertEqual({event["tid"] for event in self.events("--tid", tid)}, {tid})
        self.assertEqual(self.tree("--tid", tid), "clerk\n  order\n    check\n      price\n")

    def test_the_insides_of_the_standard_library_can_be_hidden(self) -> None:
        self.calltap("record", support.build("views_names.cpp", "g++ -O0 -g"))
        tree = without_noise(self.calltap("replay", "--hide-std", "-F", "std::sort").stdout)
        self.assertEqual(re.findall(r"(?m)^( *[\w:]+)\(", tree), ["std::sort", "  is_before"])

    def test_a_filter_that_hides_everything_says_so(self) -> None:
        self.calltap("record", self.shop, 1, 100)
        stderr = self.calltap("replay", "-F", "chekc").stderr
        self.assertIn("-F 'chekc' matches no traced function; did you mean 'check'?", stderr)
        self.assertIn("the filters hide all", stderr)
        self.assertIn("did you mean 'check'?", self.calltap("-F", "chekc", self.shop, 1, 9).stderr)
        self.assertIn("--tid 1 is not a traced thread", self.calltap("report", "--tid", 1).stderr)
