"""report.html for a study, and index.html for a results folder. Each is one file that needs no network."""

import base64
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mcsel.base.errors import InputError
from mcsel.base.levels import identity_of, level_text, name_levels
from mcsel.report.text import failure_lines
from mcsel.storage.folder import Folder
from mcsel.storage.plan import ConditionPlan, Plan
from mcsel.storage.products import Products, index_of
from mcsel.storage.reading import heading, outcome, verdicts_in

if TYPE_CHECKING:
    import xarray as xr

# A quantity with more values than this is left out of summary.csv.
MOST_ROWS_EACH = 100_000

_templates = Environment(
    loader=PackageLoader("mcsel.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"heading": heading, "outcome": outcome}
_templates.filters |= {"grouped": "{:,}".format, "level": level_text, "levels": name_levels}


def write_report(folder: Folder, plan: Plan, summary: "xr.Dataset", cores: int) -> None:
    """With its figures and tables, whose libraries the index does without."""
    from plotly.offline import get_plotlyjs

    from mcsel import export
    from mcsel.analysis.league import League
    from mcsel.drawing.leagues import LeagueTables
    from mcsel.report.explorer import explorer_data
    from mcsel.report.images import draw_figures

    verdicts = verdicts_in(folder)
    figures = draw_figures(summary, verdicts, folder.figures, cores)
    tables = {
        folder.tables / "summary.csv": export.to_csv(export.tidy(summary, _listed_quantities(summary))),
        folder.tables / "league.md": export.league_markdown(summary),
        folder.tables / "league.tex": export.league_latex(summary),
    }

    def picture(name: str) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(figures[folder.figures / f"{name}.svg"]).decode()

    league, judged = LeagueTables(League(summary)), [verdict for verdict in verdicts if verdict["observed"]]
    numbers = {identity_of(condition.levels): k for k, condition in enumerate(plan.conditions)}
    count, groups = summary.sizes["criterion"], []
    for k, standings in enumerate(league.settings):
        number = numbers[identity_of({factor: standings.keys[factor] for factor in plan.factors})]
        groups.append((number, standings.keys["n"], standings.keys["delta"], range(k * count, (k + 1) * count)))
    grid: dict[str, dict[str, int]] = {}
    for k, verdict in enumerate(judged):
        grid.setdefault(name_levels(verdict["factors"]), {})[heading(verdict)] = k
    unmeasured: dict[tuple[str, str], dict[str, Any]] = {
        (heading(each), each["reason"]): each | {"factors": {}} for each in verdicts if not each["observed"]
    }
    page = _templates.get_template("report.html").render(
        plan=plan,
        judged=judged,
        grid={"rows": grid, "claims": list(dict.fromkeys(map(heading, judged)))},
        not_applicable=list(unmeasured.values()),
        picture=picture,
        league=league.long(),
        league_groups=groups,
        wide_tables=[league.wide(name) for name in league.usual],
        failures=failure_lines(folder, plan),
        assumptions=list(_assumptions(plan, summary)),
        command=f"mcsel run {shlex.quote(('./' if plan.name.startswith('-') else '') + plan.name + '.yaml')}",
        data=explorer_data(summary),
        plotly=get_plotlyjs(),
    )
    texts = tables | {folder.report: page}
    Products(folder).report.write(figures | {path: text.encode() for path, text in texts.items()})


def _assumptions(plan: Plan, summary: "xr.Dataset") -> Iterator[tuple[ConditionPlan, Any, Any]]:
    """For each condition that has θ*: where each size's asymptotic range begins, and its quadrature error."""
    from mcsel.analysis.selections import conditions_of

    if "optimal_error" in summary:
        rule = summary.quadrature_error.max(["n", "delta", "t"])
        checks = conditions_of(summary[["optimal_error", "first_asymptotic_n"]].assign(rule=rule))
        for condition, (_, one) in zip(plan.conditions, checks, strict=True):
            yield condition, one.first_asymptotic_n.values, one.rule.values


def _listed_quantities(summary: "xr.Dataset") -> list[str]:
    from mcsel.export import BULKY

    names = [str(name) for name in summary.data_vars if f"{name}_se" in summary and name not in BULKY]
    return [name for name in names if summary[name].size <= MOST_ROWS_EACH]


def write_index(results: Path) -> None:
    studies = []
    for folder in (Folder(trace.parent) for trace in sorted(results.glob("*/trace.zarr"))):
        try:
            plan, verdicts = folder.read_plan(), verdicts_in(folder)
        except InputError:
            plan, verdicts = None, []
        is_finished = verdicts and folder.report.exists()
        judged = list({(heading(each), outcome(each)): each for each in verdicts if each["observed"]}.values())
        studies.append({"name": folder.path.name, "plan": plan if is_finished else None, "judged": judged})
    page = _templates.get_template("index.html").render(studies=studies)
    index_of(results).write({results / "index.html": page.encode()})
