"""A study's verdicts for the terminal."""

import shutil
import textwrap

from mcsel.storage.folder import Folder
from mcsel.storage.plan import Plan
from mcsel.storage.reading import failures_in, heading, outcome, verdicts_in


def describe_study(folder: Folder) -> str:
    plan, verdicts = folder.read_plan(), verdicts_in(folder)
    width = min(110, max(60, shutil.get_terminal_size((110, 0)).columns))

    def indented(text: str) -> str:
        return textwrap.fill(text, width, initial_indent=" " * 6, subsequent_indent=" " * 6, break_on_hyphens=False)

    lines = ["", f"{plan.name}: {plan.replicates:,} replicates at n = {', '.join(map(str, sorted(plan.n_order)))}"]
    for verdict in verdicts:
        if verdict["observed"]:
            lines += [f"  {heading(verdict)}: {outcome(verdict)}", indented(verdict["reason"])]
    if others := dict.fromkeys(verdict["claim"] for verdict in verdicts if not verdict["observed"]):
        lines += ["  not_applicable (verdicts.json names the assumptions):", indented(", ".join(others))]
    lines += [f"  {line}" for line in closing_lines(folder, plan)]
    lines.append(f"  Files: {folder.path}/ (report.html, verdicts.json, figures/, tables/, summary.zarr, trace.zarr)")
    return "\n".join(lines)


def closing_lines(folder: Folder, plan: Plan) -> list[str]:
    """Its failed replicates, and why `until` stopped."""
    lines = [
        f"{failure['status']} in up to {failure['replicates']:,} replicate(s), "
        f"at {plan.name_sizes(failure['d'])}. {failure['meaning']}"
        for failure in failures_in(folder)
    ]
    return [*lines, plan.stopped] if plan.stopped else lines
