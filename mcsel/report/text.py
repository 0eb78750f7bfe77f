"""A study's findings on one screen."""

import json
import shutil
import sys
from collections import Counter
from typing import Any

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from mcsel.base.levels import name_levels
from mcsel.report.words import closing_lines
from mcsel.storage.folder import Folder
from mcsel.storage.reading import heading, outcome, verdicts_in

# With the few lines of progress before them, that makes a screen.
MOST_LINES = 40
_COLOURS = {"holds": "green", "fails": "bold red", "inconclusive": "yellow", "not_applicable": "dim"}


def print_study(folder: Folder, *, verbose: bool = False) -> None:
    """Colours are left out when the output is piped."""
    width = min(140, max(60, shutil.get_terminal_size((120, 0)).columns))
    console = Console(file=sys.stdout, width=width, markup=False, highlight=False, emoji=False)
    plan, verdicts = folder.read_plan(), verdicts_in(folder)
    measured = [verdict for verdict in verdicts if verdict["observed"]]
    untested = {verdict["claim"] for verdict in verdicts} - {verdict["claim"] for verdict in measured}
    conditions = f" in each of {len(plan.conditions):,} conditions" * (len(plan.conditions) > 1)
    title = (
        f"{plan.name}: {plan.replicates:,} replicates{conditions} at n = {', '.join(map(str, sorted(plan.n_order)))}"
    )
    league = json.loads(folder.short_league.read_bytes()) if folder.short_league.exists() else None
    closing = closing_lines(folder, plan)
    if measured and all(verdict["reason"].startswith("The study is too small") for verdict in measured):
        closing.insert(0, measured[0]["reason"])

    def screen(*, wrap: bool, by_claim: bool, rows: int | None) -> list[RenderableType]:
        parts: list[RenderableType] = (
            [Text(league["title"]), _league(league, rows), Text(league["note"], "dim")] if league else []
        )
        parts += [_with_reasons(verdicts)] if verbose else [_verdicts(measured, by_claim, wrap)] * bool(measured)
        if untested and not verbose:
            parts.append(
                Text(f"{len(untested)} claim(s) do not apply to this study; the report and --verbose say why.", "dim")
            )
        parts += [Text(line if verbose else line.partition(". ")[0].removesuffix(".") + ".") for line in closing]
        return [Text(title, "bold"), *(Padding(part, (0, 0, 0, 2), expand=False) for part in parts)]

    # Each form is shorter than the one before.
    forms = [(True, bool(plan.factors), None), (False, bool(plan.factors), None)]
    for wrap, by_claim, rows in (*forms, (False, True, None), (False, True, 8), (False, True, 3)):
        with console.capture() as captured:
            console.print(*screen(wrap=wrap, by_claim=by_claim, rows=rows), sep="\n")
        if verbose or captured.get().count("\n") + 2 <= MOST_LINES:
            break
    lines = [line.rstrip() for line in captured.get().splitlines()]
    print("\n".join(["", *lines, f"  Report: {folder.report}"]), flush=True)


def _table(*headings: str, show_header: bool = True) -> Table:
    table = Table(box=None, show_header=show_header, pad_edge=False, header_style="underline")
    for name in headings:
        table.add_column(name, overflow="fold")
    return table


def _league(league: dict[str, Any], rows: int | None) -> Table:
    table = _table(*league["headings"])
    for row in league["rows"][:rows]:
        table.add_row(*map(Text, row))
    if league["rows"][rows or len(league["rows"]) :]:
        table.add_row("...")
    return table


def _short_outcome(verdict: dict[str, Any]) -> str:
    return outcome(verdict).replace("outside the theorem's assumptions; measured: ", "outside assumptions: ")


def _verdicts(measured: list[dict[str, Any]], by_claim: bool, wrap: bool) -> Table:
    """A line for each verdict; or for each claim, with the count of each outcome."""
    table, groups = _table("verdict", "claim", "what it says"), dict[str, list[dict[str, Any]]]()
    table.expand, table.columns[-1].ratio = True, 1  # In a narrow terminal, only the last column is cut.
    for verdict in measured:
        groups.setdefault(verdict["claim"] if by_claim else heading(verdict), []).append(verdict)
    for name, alike in groups.items():
        counts = Counter((_short_outcome(verdict), _COLOURS[verdict["verdict"]]) for verdict in alike)
        found = [Text(words + f" in {count}" * (len(alike) > 1), colour) for (words, colour), count in counts.items()]
        table.add_row(
            Text(", ").join(found), Text(name), Text(alike[0]["title"], no_wrap=not wrap, overflow="ellipsis")
        )
    return table


def _with_reasons(verdicts: list[dict[str, Any]]) -> Table:
    table = _table("", show_header=False)
    for verdict in verdicts:
        name = ", ".join(filter(None, [heading(verdict), name_levels(verdict["factors"])]))
        table.add_row(Text.assemble(f"{name}: ", (outcome(verdict), _COLOURS[verdict["verdict"]])))
        table.add_row(Padding(Text(f"{verdict['statement']} {verdict['reason']}"), (0, 0, 0, 4)))
    return table
