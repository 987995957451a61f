"""Measures speed and memory, and writes the tables of docs/performance.md.

Run as `python -m benchmarks.performance [TABLE ...]`; the default is every table.
"""

import re
import sys
from pathlib import Path

from benchmarks.speed import after_fit, answers, efforts, growth, many_rows, mile, steps

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
TABLES = {
    "efforts": efforts.loss_against_time,
    "steps": steps.step_costs,
    "answers": answers.effective_draws,
    "cold": answers.cold_starts,
    "threads": steps.thread_gains,
    "growth": growth.growth,
    "many_rows": many_rows.many_rows,
    "mile": mile.beside_published,
    "results": growth.results,
    "prediction": growth.prediction,
    "updates": after_fit.updates,
    "one_row": after_fit.one_row,
    "cold_prediction": after_fit.cold_prediction,
}


def main(names):
    for name in names or TABLES:
        lines = []
        for row in TABLES[name]():
            lines.append("| " + " | ".join(row) + " |")
            print(lines[-1], flush=True)
        lines.insert(1, "| --- " * len(row) + "|")
        table = "\n".join([f"<!-- {name} -->", *lines, "<!-- end -->"])
        pattern = f"<!-- {name} -->.*?<!-- end -->"
        PAGE.write_text(re.sub(pattern, table, PAGE.read_text(), count=1, flags=re.DOTALL))


if __name__ == "__main__":
    main(sys.argv[1:])
