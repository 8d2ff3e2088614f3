"""usage: count.py RESULTS.xml

Prints `N passed, N failed` for a run of ctest. ctest counts programs; this counts the tests inside
them, from the summaries that cmocka, unittest and cases/check.py print.
"""

import re
import sys
from collections import Counter
from xml.etree import ElementTree

SUMMARIES = {
    "ran": r"^\[=+\] .*?(\d+) test\(s\) run|^Ran (\d+) tests? in |^(\d+) passed, (\d+) failed",
    "failed": r"^ *(\d+) FAILED TEST|(?:\(|, )(?:failures|errors)=(\d+)|^\d+ passed, (\d+) failed",
    "skipped": r"^ *(\d+) SKIPPED TEST|(?:\(|, )skipped=(\d+)\)$",
    "not_run": r"^\d+ passed, \d+ failed, (\d+) skipped",
}


def total(pattern: str, output: str) -> int:
    matches = re.finditer(pattern, output, re.MULTILINE)
    return sum(int(number) for match in matches for number in match.groups() if number)


def count_program(program: ElementTree.Element) -> Counter[str]:
    output = program.findtext("system-out", "")
    ran, failed, skipped, not_run = (total(pattern, output) for pattern in SUMMARIES.values())
    # ctest's verdict decides: a program that crashed printed no summary.
    failed = 0 if program.get("status") == "run" else max(failed, 1)
    return Counter(passed=max(ran - failed - skipped, 0), failed=failed, skipped=skipped + not_run)


def main(path: str) -> None:
    counts: Counter[str] = Counter()
    for program in ElementTree.parse(path).iter("testcase"):
        counts.update(count_program(program))
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")


if __name__ == "__main__":
    main(sys.argv[1])
