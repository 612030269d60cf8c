"""Adds up Meson's test logs. Fails if a test failed, or a run left no results."""
import json
import sys
from collections import Counter
from pathlib import Path

OUTCOMES = {"OK": "passed", "SKIP": "skipped"}


def main() -> int:
    counts: Counter[str] = Counter()
    for log in map(Path, sys.argv[1:]):
        results = log.read_text().splitlines() if log.exists() else []
        if not results:
            print(f"FAILED: {log.parts[0]} ran no tests")
            counts["failed"] += 1
        for test in map(json.loads, results):
            outcome = OUTCOMES.get(test["result"], "failed")
            counts[outcome] += 1
            if outcome != "passed":
                print(f"{outcome.upper()}: {log.parts[0]}: {test['name']}")
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
