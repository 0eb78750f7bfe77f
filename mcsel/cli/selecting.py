"""`mcsel select` and `mcsel predict`."""

import io
import json
import math
import os
import sys
from pathlib import Path
from typing import Any

from mcsel.base.errors import InputError
from mcsel.base.validation import validated
from mcsel.criteria import AnyCriterion
from mcsel.export import to_csv
from mcsel.selection.model import Model, load_model
from mcsel.selection.search import Choice, Options, Search, search
from mcsel.storage.written import write_atomically
from mcsel.tables.cells import read_cells
from mcsel.tables.design import Design, build_design, encode_like
from mcsel.tables.dialect import Dialect

# Those that need no training beyond the one run.
OTHER_CRITERIA = ["o_loo", "o", "o_limit", "c", "aic", "bic"]
FIGURE_FORMATS = (".png", ".svg", ".pdf")
MOST_REMARKS = 10


def select(
    file: Path, target: str, criterion: str, task: str | None, seed: int, as_json: bool, **settings: Any
) -> None:
    features, figure, model, predict, output = map(settings.pop, ("features", "figure", "model", "predict", "output"))
    if bool(predict) != bool(output):
        raise InputError("--predict and --output go together: the table to predict, and the CSV file to write")
    if figure and figure.suffix.lower() not in FIGURE_FORMATS:
        raise InputError(f"--figure: should end in {', '.join(FIGURE_FORMATS)}")
    _check_outputs([figure, model, output], [file, predict])
    dialect = _dialect(**{name: settings.pop(name) for name in Dialect.model_fields})
    settings["sizes"] = _listed(settings["sizes"])
    options = validated(Options, {name: value for name, value in settings.items() if value is not None}, "options")
    chosen = validated(AnyCriterion, criterion, "--criterion")
    criteria = [chosen, *(validated(AnyCriterion, name, "") for name in OTHER_CRITERIA if name != chosen.kind)]
    design = build_design(str(file), read_cells(file, dialect), target, _listed(features))
    if predict:
        encode_like(str(predict), read_cells(predict, dialect), design.encoding, design.decimal_comma)

    y, classes = _targets(file, design, task)
    found = search(design.x, y, classes, options, criteria, seed)
    table = {"target": str(design.target.name), "encoding": design.encoding, "decimal_comma": design.decimal_comma}
    fitted = found.choices[0].model.model_copy(update=table)
    choices = {rule.kind: choice for rule, choice in zip(criteria, found.choices, strict=True)}
    if figure:
        _draw(found, choices, figure)
    if model:
        write_atomically(model, fitted.model_dump_json(indent=1))
    if predict:
        _predict(fitted, predict, dialect, output)
    result = _result(design, fitted, choices)
    print(json.dumps(result, indent=1) if as_json else _described(result))


def predict(model: Path, file: Path, output: Path | None, **dialect: str | None) -> None:
    _check_outputs([output], [model, file])
    _predict(load_model(model), file, _dialect(**dialect), output)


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


def _targets(file: Path, design: Design, task: str | None) -> tuple[Any, tuple[str, str] | None]:
    target = design.target
    values, numeric = sorted(target.unique()), target.dtype == float
    if numeric and (task == "regression" or (task is None and len(values) > 2)):
        return target.to_numpy(float), None
    names = [f"{value:.15g}" if numeric else design.spellings[value] for value in values]
    listing = ", ".join(names[:6]) + (", …" if len(names) > 6 else "")
    if task == "regression":
        raise InputError(f"{file}: the target '{target.name}' holds text ({listing}), not numbers")
    if len(values) > 2:
        raise InputError(
            f"{file}: the target '{target.name}' has {len(values)} classes ({listing}); only two can be told apart"
        )
    return (target == values[1]).to_numpy(float), (names[0], names[1])


def _draw(found: Search, choices: dict[str, Choice], path: Path) -> None:
    from mcsel.figures import criterion_surface  # matplotlib is slow to load.

    image = io.BytesIO()
    marks = {name: (choice.d, choice.t) for name, choice in choices.items()}
    criterion_surface(found.trace, marks).savefig(image, format=path.suffix[1:].lower(), dpi=130)
    write_atomically(path, image.getvalue())


def _predict(model: Model, file: Path, dialect: Dialect, output: Path | None) -> None:
    table = model.predict_table(file, **dialect.model_dump())
    remarks = table.attrs.pop("remarks")
    for remark in remarks[:MOST_REMARKS]:
        print(f"{file}: {remark}", file=sys.stderr)
    if len(remarks) > MOST_REMARKS:
        print(f"{file}: in all, {table.iloc[:, 1].isna().sum()} rows have no prediction", file=sys.stderr)
    if output:
        write_atomically(output, to_csv(table))
    else:
        sys.stdout.buffer.write(to_csv(table).encode())  # As the file would be, whatever the terminal can show.


def _result(design: Design, model: Model, choices: dict[str, Choice]) -> dict[str, Any]:
    def fields(choice: Choice) -> dict[str, Any]:
        hidden = choice.size if model.machine == "network" else None
        t = int(choice.t) if math.isfinite(choice.t) else None
        return {"d": choice.d, "hidden": hidden, "t": t, "estimated_error": choice.estimated_error}

    (name, chosen), *others = choices.items()
    return {
        "criterion": name,
        "machine": model.machine,
        **fields(chosen),
        "error": "log loss" if model.classes else "mean squared error",
        "target": model.target,
        "classes": model.classes,
        "inputs": design.inputs,
        "rows_used": len(design.x),
        "rows_left_out": design.rows_left_out,
        "columns_left_out": design.columns_left_out,
        "notes": design.notes,
        "other_criteria": {other: fields(choice) for other, choice in others},
    }


def _described(result: dict[str, Any]) -> str:
    def choice(fields: dict[str, Any]) -> str:
        plural = "" if fields["hidden"] == 1 else "s"
        units = f" ({fields['hidden']} hidden unit{plural})" if fields["hidden"] else ""
        stop = "trained to the limit" if fields["t"] is None else f"stopped at epoch {fields['t']}"
        return f"d = {fields['d']}{units}, {stop}"

    classes = f" ({' or '.join(result['classes'])})" if result["classes"] else ""
    lines = [f"Predicting {result['target']}{classes} from {', '.join(result['inputs'])}"]
    lines.append(f"{result['rows_used']:,} rows used; {result['rows_left_out']:,} left out for a missing value")
    lines += [f"Column '{name}' left out: {why}" for name, why in result["columns_left_out"].items()]
    lines += result["notes"]
    lines += ["", f"{result['criterion']} chooses a {result['machine']} machine with {choice(result)}"]
    if result["estimated_error"] is not None:
        lines.append(
            f"Estimated {result['error']}: {result['estimated_error']:.4g} (the least of many, so a little low)"
        )
    lines += ["", "Other criteria would choose, from the same training run"]
    return "\n".join(lines + [f"  {name:8} {choice(fields)}" for name, fields in result["other_criteria"].items()])
