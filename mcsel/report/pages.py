"""report.html for a study, and index.html for a results folder. Each is one file that needs no network."""

import base64
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from mcsel.base.errors import InputError
from mcsel.storage.folder import Folder
from mcsel.storage.plan import Plan
from mcsel.storage.products import Products, index_of
from mcsel.storage.reading import failures_in, heading, outcome, verdicts_in

if TYPE_CHECKING:
    import xarray as xr

_templates = Environment(
    loader=PackageLoader("mcsel.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"heading": heading, "outcome": outcome}
_templates.filters["grouped"] = "{:,}".format


def write_report(folder: Folder, plan: Plan, summary: "xr.Dataset", cores: int) -> None:
    """With its figures and tables, whose libraries the index does without."""
    from plotly.offline import get_plotlyjs

    from mcsel import export
    from mcsel.report.explorer import explorer_data
    from mcsel.report.images import draw_figures

    verdicts = verdicts_in(folder)
    figures = draw_figures(summary, verdicts, folder.figures, cores)
    tables = {
        folder.tables / "summary.csv": export.to_csv(export.tidy(summary)),
        folder.tables / "league.md": export.league_markdown(summary),
        folder.tables / "league.tex": export.league_latex(summary),
    }

    def picture(name: str) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(figures[folder.figures / f"{name}.svg"]).decode()

    page = _templates.get_template("report.html").render(
        plan=plan,
        judged=[verdict for verdict in verdicts if verdict["observed"]],
        not_applicable=[verdict for verdict in verdicts if not verdict["observed"]],
        picture=picture,
        league=export.league_table(summary),
        failures=failures_in(folder),
        quadrature=summary.quadrature_error.max(["n", "delta", "t"]).values,
        first_n=summary.first_asymptotic_n.values,
        command=f"mcsel run {shlex.quote(('./' if plan.name.startswith('-') else '') + plan.name + '.yaml')}",
        data=explorer_data(summary),
        plotly=get_plotlyjs(),
    )
    texts = tables | {folder.report: page}
    Products(folder).report.write(figures | {path: text.encode() for path, text in texts.items()})


def write_index(results: Path) -> None:
    studies = []
    for folder in (Folder(trace.parent) for trace in sorted(results.glob("*/trace.zarr"))):
        try:
            plan, verdicts = folder.read_plan(), verdicts_in(folder)
        except InputError:
            plan, verdicts = None, []
        is_finished = verdicts and folder.report.exists()
        judged = [verdict for verdict in verdicts if verdict["observed"]]
        studies.append({"name": folder.path.name, "plan": plan if is_finished else None, "judged": judged})
    page = _templates.get_template("index.html").render(studies=studies)
    index_of(results).write({results / "index.html": page.encode()})
