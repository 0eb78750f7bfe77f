"""A study's verdicts for the terminal."""

import shutil
import textwrap
from collections import Counter
from typing import Any

from mcsel.base.levels import name_levels, position_of
from mcsel.storage.folder import Folder
from mcsel.storage.plan import Plan
from mcsel.storage.reading import failures_in, heading, outcome, verdicts_in


def describe_study(folder: Folder) -> str:
    plan, verdicts = folder.read_plan(), verdicts_in(folder)
    width = min(110, max(60, shutil.get_terminal_size((110, 0)).columns))

    def indented(text: str) -> str:
        return textwrap.fill(text, width, initial_indent=" " * 6, subsequent_indent=" " * 6, break_on_hyphens=False)

    lines = ["", f"{plan.name}: {plan.replicates:,} replicates at n = {', '.join(map(str, sorted(plan.n_order)))}"]
    outcomes: dict[str, Counter[str]] = {}
    for verdict in verdicts:
        if verdict["observed"] and plan.factors:
            outcomes.setdefault(heading(verdict), Counter())[outcome(verdict)] += 1
        elif verdict["observed"]:
            lines += [f"  {heading(verdict)}: {outcome(verdict)}", indented(verdict["reason"])]
    for claim, counts in outcomes.items():
        lines.append(f"  {claim}: {'; '.join(f'{found} in {count}' for found, count in counts.items())} condition(s)")
    measured = {verdict["claim"] for verdict in verdicts if verdict["observed"]}
    if others := dict.fromkeys(verdict["claim"] for verdict in verdicts if verdict["claim"] not in measured):
        lines += ["  not_applicable (verdicts.json names the assumptions):", indented(", ".join(others))]
    lines += [f"  {line}" for line in closing_lines(folder, plan)]
    lines.append(f"  Files: {folder.path}/ (report.html, verdicts.json, figures/, tables/, summary.zarr, trace.zarr)")
    return "\n".join(lines)


def failure_lines(folder: Folder, plan: Plan) -> list[str]:
    """One for each kind of failure, about the condition where it was commonest."""
    by_status: dict[str, list[dict[str, Any]]] = {}
    for failure in failures_in(folder):
        by_status.setdefault(failure["status"], []).append(failure)
    lines = []
    for status, failures in by_status.items():
        worst = max(failures, key=lambda failure: failure["replicates"])
        condition = plan.conditions[position_of(worst["factors"], [each.levels for each in plan.conditions])]
        where = condition.name_sizes(worst["d"]) + (
            f" in the condition {name_levels(condition.levels)}" if plan.factors else ""
        )
        others = f", and in {len(failures) - 1} other condition(s)" if failures[1:] else ""
        lines.append(f"{status} in up to {worst['replicates']:,} replicate(s), at {where}{others}. {worst['meaning']}")
    return lines


def closing_lines(folder: Folder, plan: Plan) -> list[str]:
    """Its failed replicates, and why `until` stopped."""
    return [*failure_lines(folder, plan), *filter(None, [plan.stopped])]
