"""`mcsel select` and `mcsel predict`."""

import io
import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from mcsel.base.errors import InputError
from mcsel.base.settings import Probability
from mcsel.base.validation import validated
from mcsel.cli.selected import described, result_of
from mcsel.criteria import AnyCriterion
from mcsel.export import to_csv
from mcsel.selection.blending import blend
from mcsel.selection.choice import Choice, Options, Search
from mcsel.selection.choosing import choose, criterion_for
from mcsel.selection.examples import MOST_CLASSES
from mcsel.selection.model import Model, load_model
from mcsel.storage.written import write_atomically
from mcsel.tables.cells import read_cells
from mcsel.tables.design import Design, build_design, encode_like
from mcsel.tables.dialect import Dialect

# Those that need no training beyond the one run.
OTHER_CRITERIA = ["o_loo", "o", "o_limit", "c", "aic", "bic"]
FIGURE_FORMATS = (".png", ".svg", ".pdf")
MOST_REMARKS = 10
# It shows only once a fit has taken a few seconds.
PROGRESS = partial(tqdm, delay=3, bar_format="Fitting: {n} of {total} machines, {elapsed} so far", leave=False)


def select(
    file: Path, target: str, criterion: str | None, task: str | None, seed: int, as_json: bool, **settings: Any
) -> None:
    features, group, interval = map(settings.pop, ("features", "group", "interval"))
    figure, model, predict, output = map(settings.pop, ("figure", "model", "predict", "output"))
    if bool(predict) != bool(output):
        raise InputError("--predict and --output go together: the table to predict, and the CSV file to write")
    if figure and figure.suffix.lower() not in FIGURE_FORMATS:
        raise InputError(f"--figure: should end in {', '.join(FIGURE_FORMATS)}")
    _check_outputs([figure, model, output], [file, predict])
    dialect, level = _dialect(**{name: settings.pop(name) for name in Dialect.model_fields}), _level(interval)
    settings["sizes"] = _listed(settings["sizes"])
    options = validated(Options, {name: value for name, value in settings.items() if value is not None}, "options")
    criteria = []
    if chosen := criterion_for(criterion, options, "--criterion"):
        criteria = [chosen, *(validated(AnyCriterion, name, "") for name in OTHER_CRITERIA if name != chosen.kind)]
    # A polynomial has only one input, so a row without it has nothing to teach.
    keep_gaps = options.machine != "polynomial"
    design = build_design(
        str(file), read_cells(file, dialect), target, _listed(features), group=group, keep_gaps=keep_gaps
    )
    if predict:
        encode_like(str(predict), read_cells(predict, dialect), design.encoding, design.decimal_comma)
    y, classes = _targets(file, design, task)
    if level and (classes or chosen):
        raise InputError("--interval: needs a target that is a number, and the default criterion")

    found = choose(design.x, y, classes, options, criteria, seed, PROGRESS, groups=design.groups)
    table = {"target": str(design.target.name), "encoding": design.encoding, "decimal_comma": design.decimal_comma}
    fitted = found.choices[0].model.model_copy(update=table)
    choices = dict(zip([rule.kind for rule in criteria] or ["blend"], found.choices, strict=True))
    compared = blend(design.x, y, classes, "linear", seed) if chosen else found
    result = result_of(design, fitted, choices, compared.trace, found.copies, level)
    if figure:
        _draw(found, choices, figure)
    if model:
        write_atomically(model, fitted.model_dump_json(indent=1 if chosen else None))
    if predict:
        _predict(fitted, predict, dialect, output, level)
    print(json.dumps(result, indent=1) if as_json else described(result))


def predict(model: Path, file: Path, output: Path | None, interval: str | None, **dialect: str | None) -> None:
    _check_outputs([output], [model, file])
    _predict(load_model(model), file, _dialect(**dialect), output, _level(interval))


def _level(text: str | None) -> float | None:
    return None if text is None else validated(Probability, text, "--interval")


def _dialect(missing: str | None, **given: str | None) -> Dialect:
    marks = None if missing is None else _listed(missing) or [""]
    return validated(Dialect, {**given, "missing": marks}, "options")


def _listed(text: str | None) -> list[str] | None:
    return None if text is None else [item.strip() for item in text.split(",") if item.strip()]


def _check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    taken = [path.resolve() for path in inputs if path]
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path}: is named twice, and would be overwritten")
        if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise InputError(f"{path}: cannot be written; it should be a file in a folder that exists")
        taken.append(path.resolve())


def _targets(file: Path, design: Design, task: str | None) -> tuple[Any, tuple[str, ...] | None]:
    target = design.target
    values, numeric = sorted(target.unique()), target.dtype == float
    if numeric and (task == "regression" or (task is None and len(values) > 2)):
        return target.to_numpy(float), None
    names = [f"{value:.15g}" if numeric else design.spellings[value] for value in values]
    listing = ", ".join(names[:6]) + (", …" if len(names) > 6 else "")
    if task == "regression":
        raise InputError(f"{file}: the target '{target.name}' holds text ({listing}), not numbers")
    if len(values) > min(MOST_CLASSES, len(target) / 2):
        raise InputError(
            f"{file}: the target '{target.name}' has {len(values):,} classes ({listing}) in {len(target):,} rows. "
            f"There can be up to {MOST_CLASSES}, with two rows for each on average"
        )
    return np.unique(target, return_inverse=True)[1].astype(float), tuple(names)


def _draw(found: Search, choices: dict[str, Choice], path: Path) -> None:
    from mcsel.figures import criterion_surface  # matplotlib is slow to load.

    image = io.BytesIO()
    marks = {name: (choice.d, choice.t) for name, choice in choices.items()}
    criterion_surface(found.trace, marks).savefig(image, format=path.suffix[1:].lower(), dpi=130)
    write_atomically(path, image.getvalue())


def _predict(model: Model, file: Path, dialect: Dialect, output: Path | None, level: float | None) -> None:
    table = model.predict_table(file, level, **dialect.model_dump())
    remarks = table.attrs.pop("remarks")
    for remark in remarks[:MOST_REMARKS]:
        print(f"{file}: {remark}", file=sys.stderr)
    if len(remarks) > MOST_REMARKS:
        print(f"{file}: and {len(remarks) - MOST_REMARKS} more unseen categories", file=sys.stderr)
    if output:
        write_atomically(output, to_csv(table))
    else:
        sys.stdout.buffer.write(to_csv(table).encode())  # As the file would be, whatever the terminal can show.
