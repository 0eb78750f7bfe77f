"""A study's figures, as files."""

import gc
import io
import logging
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from mcsel.base.processes import start_fork_server, stop_with
from mcsel.storage.reading import evidence_dataset

# A helper has no log, and matplotlib's notes on its caches would reach the terminal.
logging.getLogger("matplotlib").addHandler(logging.NullHandler())


class Drawing(NamedTuple):
    function: str  # of mcsel.figures
    dataset: xr.Dataset
    stem: Path


def draw_figures(summary: xr.Dataset, verdicts: list[dict[str, Any]], place: Path, cores: int) -> dict[Path, bytes]:
    names = ["size_frequency", "errors_against_d", "league"]
    if summary.sizes["t"] > 2:
        names = ["errors_against_t", *names, "stopping_frequency"]
    summary = summary.drop_encoding()  # A helper would import zarr to receive it.
    drawings = [Drawing(name, summary, place / name) for name in names]
    charted = [verdict for verdict in verdicts if verdict["figure"]]
    drawings += [Drawing("claim", evidence_dataset(verdict), place / verdict["figure"]) for verdict in charted]
    if cores == 1:
        return dict(chain.from_iterable(map(_images, drawings)))
    context = multiprocessing.get_context(start_fork_server())
    with ProcessPoolExecutor(min(cores, 4), context, _start_helper, (os.getpid(),)) as helpers:
        return dict(chain.from_iterable(helpers.map(_images, drawings)))


def _start_helper(step: int) -> None:
    stop_with(step)  # If the step were killed, its helpers would wait for work for ever.
    logging.captureWarnings(True)
    gc.freeze()  # No collection then goes through the libraries' objects.


def _images(drawing: Drawing) -> list[tuple[Path, bytes]]:
    from matplotlib import rc_context  # Half a second, which a step with helpers is spared.

    from mcsel import figures

    figure, stem = getattr(figures, drawing.function)(drawing.dataset), drawing.stem
    figure.get_layout_engine().execute(figure)
    figure.set_layout_engine(None)  # Laid out once for both formats.
    png, svg = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=130, pil_kwargs={"compress_level": 3})
    with rc_context({"svg.hashsalt": stem.name}):
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Type": None, "Format": None})
    return [(Path(f"{stem}.png"), png.getvalue()), (Path(f"{stem}.svg"), svg.getvalue())]
