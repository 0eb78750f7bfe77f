"""A study's figures, as files."""

import io
import logging
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from mcsel.analysis.selections import factors_of, thinned_conditions
from mcsel.storage.reading import evidence_dataset

# A helper has no log, and matplotlib's notes on its caches would reach the terminal.
logging.getLogger("matplotlib").addHandler(logging.NullHandler())

Map = Callable[..., Iterator[Any]]

# In each figure of a study with factors. Its other conditions are in the tables and the explorer.
MOST_PANELS = 6
# In inches. At a phone's width, the words are then still about 10 pixels high.
WIDTH = 3.9


class Drawing(NamedTuple):
    function: str  # of mcsel.figures
    arguments: tuple[Any, ...]
    stem: Path


def _drawings(summary: xr.Dataset, verdicts: list[dict[str, Any]], place: Path) -> Iterator[Drawing]:
    has_training = summary.sizes["t"] > 2
    names = ["errors_against_d", "league", *["errors_against_t", "stopping_frequency"] * has_training]
    if sum(str(name).endswith("_bias") for name in summary.data_vars) > 1:
        names.append("bias_against_t" if has_training else "bias_against_d")
    names += ["errors_against_decay"] * ("decay" in summary.dims)
    few = thinned_conditions(summary, MOST_PANELS)
    if "stopping_frequency" not in few or few.stopping_frequency.isnull().all():
        names = [name for name in names if name != "stopping_frequency"]
    yield from (Drawing(name, (few,), place / name) for name in names)
    fewer = thinned_conditions(summary, MOST_PANELS // summary.sizes["criterion"])
    yield Drawing("size_frequency", (fewer,), place / "size_frequency")
    for factor in factors_of(summary):
        yield Drawing("by_factor", (thinned_conditions(summary, MOST_PANELS, factor), factor), place / f"by_{factor}")
    if factors_of(summary) and any(verdict["observed"] for verdict in verdicts):
        yield Drawing("verdict_grid", (verdicts,), place / "verdict_grid")
    for verdict in verdicts:
        if verdict["figure"]:
            yield Drawing("claim", (evidence_dataset(verdict),), place / verdict["figure"])


def draw_figures(
    summary: xr.Dataset, verdicts: list[dict[str, Any]], place: Path, map_each: Map
) -> Iterator[tuple[Path, bytes]]:
    """With a parallel `map_each`, they are drawn while the caller goes on."""
    drawings = _drawings(summary.drop_encoding(), verdicts, place)  # A helper would import zarr for an encoding.
    return chain.from_iterable(map_each(_images, drawings))


def _images(drawing: Drawing) -> list[tuple[Path, bytes]]:
    from matplotlib import rc_context  # Half a second, which a step with helpers is spared.

    from mcsel import figures

    figure, stem = getattr(figures, drawing.function)(*drawing.arguments, width=WIDTH), drawing.stem
    figure.get_layout_engine().execute(figure)
    figure.set_layout_engine(None)  # Laid out once for both formats.
    png, svg = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=170, pil_kwargs={"compress_level": 3})
    with rc_context({"svg.hashsalt": stem.name}):
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Type": None, "Format": None})
    return [(Path(f"{stem}.png"), png.getvalue()), (Path(f"{stem}.svg"), svg.getvalue())]
