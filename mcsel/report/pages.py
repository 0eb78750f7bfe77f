"""report.html for a study, with its figures and tables. The page is one file that needs no network."""

import base64
import json
import shlex
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import xarray as xr
from plotly.offline import get_plotlyjs

from mcsel import export
from mcsel.analysis.league import League
from mcsel.analysis.selections import conditions_of
from mcsel.base.levels import name_levels
from mcsel.drawing.leagues import LeagueTables
from mcsel.drawing.tables import Table, latex, markdown
from mcsel.report.explorer import explorer_data
from mcsel.report.headlines import league_sentences, short_league, verdict_sentences
from mcsel.report.images import Map, draw_figures
from mcsel.report.markup import render
from mcsel.report.words import anchored, failure_lines, setting
from mcsel.storage.folder import Folder
from mcsel.storage.plan import ConditionPlan, Plan
from mcsel.storage.products import Products, index_of
from mcsel.storage.reading import heading, verdicts_in

# A quantity with more values than this is left out of summary.csv.
MOST_ROWS_EACH = 100_000
# The page has tables of their own for only so many settings, and conditions.
MOST_TABLES = 40


def write_report(folder: Folder, plan: Plan, summary: xr.Dataset, map_each: Map = map) -> None:
    verdicts, tables = anchored(verdicts_in(folder)), LeagueTables(League(summary))
    being_drawn = draw_figures(summary, verdicts, folder.figures, map_each)
    texts = _table_files(folder, summary, tables) | {folder.short_league: json.dumps(short_league(tables))}
    data, figures = explorer_data(summary), dict(being_drawn)
    pictures = {
        path.stem: f"data:image/svg+xml;base64,{base64.b64encode(content).decode()}"
        for path, content in figures.items()
        if path.suffix == ".svg"
    }
    texts[folder.report] = render(
        "report.html",
        plan=plan,
        index=index_of(folder.path.parent).place_for(folder.path.parent / "index.html").name,
        findings=league_sentences(tables) + verdict_sentences(verdicts),
        setting=setting(plan),
        league=_league(tables),
        meanings=tables.league.meanings,
        pictures=pictures,
        failures=failure_lines(folder, plan),
        assumptions=list(islice(_assumptions(plan, summary), MOST_TABLES)),
        install=_install_command(plan),
        command=f"mcsel run {shlex.quote(('./' if plan.name.startswith('-') else '') + plan.name + '.yaml')}",
        data=data,
        plotly=get_plotlyjs(),
        **_verdicts(verdicts),
    )
    Products(folder).report.write(figures | {path: text.encode() for path, text in texts.items()})


def _table_files(folder: Folder, summary: xr.Dataset, tables: LeagueTables) -> dict[Path, str]:
    names = [str(name) for name in summary.data_vars if f"{name}_se" in summary and name not in export.BULKY]
    wide = [tables.wide(name) for name in tables.usual]
    return {
        folder.tables / "summary.csv": export.to_csv(
            export.tidy(summary, [name for name in names if summary[name].size <= MOST_ROWS_EACH])
        ),
        folder.tables / "league.md": "\n".join(map(markdown, wide)),
        folder.tables / "league.tex": "\n".join(map(latex, wide)),
    }


def _league(tables: LeagueTables) -> dict[str, list[Table]]:
    """At the largest n, and then each other setting, if they are few."""
    first, others = tables.only(tables.at_largest_n), tables.settings[::-1]
    if len(first.settings) > 1:
        headline = [first.wide(name) for name in first.usual if name != "sizes"]
    else:
        headline, others = [first.of_one_setting()], [each for each in others if each is not first.settings[0]]
    return {
        "headline": headline,
        "others": [tables.only([each]).of_one_setting() for each in others if len(others) <= MOST_TABLES],
    }


def _verdicts(verdicts: list[dict[str, Any]]) -> dict[str, Any]:
    judged, rows = [verdict for verdict in verdicts if verdict["observed"]], dict[str, dict[str, Any]]()
    for verdict in judged:
        rows.setdefault(name_levels(verdict["factors"]), {})[heading(verdict)] = verdict
    return {
        "judged": judged,
        "grid": {"rows": rows, "claims": list({heading(verdict): verdict["title"] for verdict in judged}.items())},
        "untested": list({(each["claim"], each["reason"]): each for each in verdicts if not each["observed"]}.values()),
        "claims": list({verdict["claim"]: verdict for verdict in verdicts}.values()),
    }


def _assumptions(plan: Plan, summary: xr.Dataset) -> Iterator[tuple[ConditionPlan, Any, Any]]:
    """For each condition that has θ*: where each size's asymptotic range begins, and its quadrature error."""
    if "optimal_error" in summary:
        rule = summary.quadrature_error.max(["n", "delta", "t"])
        checks = conditions_of(summary[["optimal_error", "first_asymptotic_n"]].assign(rule=rule))
        for condition, (_, one) in zip(plan.conditions, checks, strict=True):
            yield condition, one.first_asymptotic_n.values, one.rule.values


def _install_command(plan: Plan) -> str:
    extras = ["jax"] * ("jax" in plan.versions) + ["tables"] * bool(plan.versions.keys() & {"openpyxl", "pyarrow"})
    return f"pip install '.[{','.join(extras)}]'" if extras else "pip install ."
