"""A study's figures, as files."""

import io
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from pathlib import Path

import xarray as xr
from matplotlib import rc_context
from matplotlib.figure import Figure

from mcsel import figures
from mcsel.storage.folder import Folder
from mcsel.storage.reading import evidence_dataset, open_summary, read_verdicts

Drawing = tuple[Callable[[xr.Dataset], Figure], xr.Dataset, Path]


def draw_figures(folder: Folder, cores: int) -> dict[Path, bytes]:
    summary = open_summary(folder.path)
    kinds: list[Callable[[xr.Dataset], Figure]] = [figures.size_frequency, figures.errors_against_d, figures.league]
    if summary.sizes["t"] > 2:
        kinds = [figures.errors_against_t, *kinds, figures.stopping_frequency]
    drawings: list[Drawing] = [(kind, summary, folder.figures / kind.__name__) for kind in kinds]
    drawings += [
        (figures.claim, evidence_dataset(verdict), folder.figures / verdict["figure"])
        for verdict in read_verdicts(folder.path)
        if verdict["figure"]
    ]
    if cores == 1:
        return dict(chain.from_iterable(map(_images, drawings)))
    # Forking saves each process a second of imports, and is safe only on Linux.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    with ProcessPoolExecutor(min(cores, 4), context, _end_with_parent) as pool:
        return dict(chain.from_iterable(pool.map(_images, drawings)))


def _end_with_parent() -> None:
    """If the step is killed, its helpers would otherwise wait for work for ever."""

    def watch() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _images(drawing: Drawing) -> list[tuple[Path, bytes]]:
    kind, dataset, stem = drawing
    figure = kind(dataset)
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine(None)  # Laid out once for both formats.
    png, svg = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=130, pil_kwargs={"compress_level": 3})
    with rc_context({"svg.hashsalt": stem.name}):
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Type": None, "Format": None})
    return [(Path(f"{stem}.png"), png.getvalue()), (Path(f"{stem}.svg"), svg.getvalue())]
