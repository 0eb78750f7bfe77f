"""report.html for a study, and index.html for a results folder. Each is one file that needs no network."""

import base64
import shlex
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from mcsel.base.errors import InputError
from mcsel.report.text import heading
from mcsel.storage.folder import Folder
from mcsel.storage.products import Products, index_of
from mcsel.storage.reading import open_summary, read_failures, read_verdicts

_templates = Environment(
    loader=PackageLoader("mcsel.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["heading"] = heading
_templates.filters["grouped"] = "{:,}".format


def write_report(folder: Folder, figures: dict[Path, bytes]) -> None:
    """With its figures and tables."""
    from mcsel import export
    from mcsel.report.explorer import explorer_data

    plan, summary, verdicts = folder.read_plan(), open_summary(folder.path), read_verdicts(folder.path)
    tables = {
        folder.tables / "summary.csv": export.to_csv(export.tidy(summary)),
        folder.tables / "league.md": export.league_markdown(summary),
        folder.tables / "league.tex": export.league_latex(summary),
    }

    def picture(name: str) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(figures[folder.figures / f"{name}.svg"]).decode()

    page = _templates.get_template("report.html").render(
        plan=plan,
        judged=[own for own in verdicts if own["verdict"] != "not_applicable"],
        not_applicable=[own for own in verdicts if own["verdict"] == "not_applicable"],
        picture=picture,
        league=export.league_table(summary),
        failures=read_failures(folder.path),
        quadrature=summary.quadrature_error.max(["n", "delta", "t"]).values,
        command=f"mcsel run {shlex.quote(('./' if plan.name.startswith('-') else '') + plan.name + '.yaml')}",
        data=explorer_data(summary),
        plotly=_plotly_script(),
    )
    texts = tables | {folder.report: page}
    Products(folder).report.write(figures | {path: text.encode() for path, text in texts.items()})


def _plotly_script() -> str:
    from plotly.offline import get_plotlyjs

    return get_plotlyjs()


def write_index(results: Path) -> None:
    studies = []
    for folder in (Folder(trace.parent) for trace in sorted(results.glob("*/trace.zarr"))):
        try:
            verdicts = read_verdicts(folder.path) if folder.report.exists() else None
            plan = folder.read_plan()
        except InputError:
            verdicts = plan = None
        judged = [own for own in verdicts or [] if own["verdict"] != "not_applicable"]
        studies.append({"name": folder.path.name, "plan": plan if verdicts else None, "judged": judged})
    page = _templates.get_template("index.html").render(studies=studies)
    index_of(results).write({results / "index.html": page.encode()})
