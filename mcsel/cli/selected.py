"""What `mcsel select` found, as a JSON object and in words."""

import math
from itertools import islice
from typing import Any

import numpy as np
import xarray as xr

from mcsel.base.digits import with_error
from mcsel.selection.choice import Choice
from mcsel.selection.importance import importance
from mcsel.selection.model import Model, OneMachine
from mcsel.tables.design import Design

MOST_NAMED = 12


def result_of(
    design: Design, model: Model, choices: dict[str, Choice], compared: xr.Dataset, copies: int, level: float | None
) -> dict[str, Any]:
    """`compared` is a blend's trace. Beside one machine, it is only that of a constant and a linear machine."""
    machine = model.machine if isinstance(model, OneMachine) else "blend"

    def fields(choice: Choice) -> dict[str, Any]:
        hidden = choice.size if machine in ("network", "blend") and choice.size else None
        t = int(choice.t) if math.isfinite(choice.t) else None
        return {"d": choice.d, "hidden": hidden, "t": t, "estimated_error": choice.estimated_error}

    names = {"estimated_error": "score", "estimated_error_se": "score_se"}
    if machine == "blend":
        names |= {name: name for name in ("behind", "behind_se", "weight")}
    (name, chosen), *others = choices.items()
    return {
        "criterion": name,
        "machine": machine,
        **fields(chosen),
        "estimated_error_se": chosen.standard_error,
        "error": "log loss" if model.classes else "mean squared error",
        "interval": level and {"level": level, "half_width": model.half_width(level)},
        "target": model.target,
        "classes": model.classes,
        "inputs": design.inputs,
        "rows_used": len(design.x),
        "rows_left_out": design.rows_left_out,
        "rows_with_gaps": int(np.isnan(design.x).any(1).sum()),
        "rows_that_are_copies": copies,
        "columns_left_out": design.columns_left_out,
        "notes": design.notes,
        "compared": {
            kind: {key: float(compared[variable][row, 0]) for key, variable in names.items()}
            for row, kind in enumerate(compared.machine.values.tolist())
            if kind != "blend"
        },
        "importance": importance(model, design.x, design.positions),
        "other_criteria": {other: fields(choice) for other, choice in others},
    }


def described(result: dict[str, Any]) -> str:
    sections = [_table(result), _choice(result), _comparison(result), _inputs(result), _other_criteria(result)]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _listing(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (f" and {len(names) - MOST_NAMED:,} more" if names[MOST_NAMED:] else "")


def _table(result: dict[str, Any]) -> list[str]:
    classes = f" ({_listing(result['classes'])})" if result["classes"] else ""
    counts = {
        "rows_used": "rows used",
        "rows_with_gaps": "of them with a missing input, which is filled in",
        "rows_that_are_copies": "of them copies of another, and left out with it",
        "rows_left_out": "left out for a missing value",
    }
    return [
        f"Predicting {result['target']}{classes} from {_listing(result['inputs'])}",
        "; ".join(f"{result[key]:,} {what}" for key, what in counts.items() if result[key]),
        *(f"Column '{name}' left out: {why}" for name, why in result["columns_left_out"].items()),
        *result["notes"],
    ]


def _size_and_epoch(fields: dict[str, Any]) -> str:
    plural = "" if fields["hidden"] == 1 else "s"
    units = f" ({fields['hidden']} hidden unit{plural})" if fields["hidden"] else ""
    stop = "trained to the limit" if fields["t"] is None else f"stopped at epoch {fields['t']}"
    return f"d = {fields['d']}{units}, {stop}"


def _choice(result: dict[str, Any]) -> list[str]:
    estimate = f"Estimated {result['error']} on new rows"
    if result["machine"] != "blend":
        lines = [f"{result['criterion']} chooses a {result['machine']} machine with {_size_and_epoch(result)}"]
        if result["estimated_error"] is not None:
            lines.append(f"{estimate}: {result['estimated_error']:.4g} (the least of many, so a little low)")
        return lines
    shares = [f"{each['weight']:.0%} {kind}" for kind, each in result["compared"].items() if each["weight"] >= 0.005]
    lines = [
        f"Chosen by left-out predictions: {', '.join(shares) or 'a constant'}",
        f"{estimate}: {with_error(result['estimated_error'], result['estimated_error_se'])} (± one standard error)",
    ]
    if interval := result["interval"]:
        lines.append(
            f"{100 * interval['level']:g}% of new targets should be within {interval['half_width']:.3g} of predictions"
        )
    return lines


def _comparison(result: dict[str, Any]) -> list[str]:
    lines = ["Each by itself would have"]
    for kind, each in result["compared"].items():
        line = f"  {kind:9} {with_error(each['estimated_error'], each['estimated_error_se']):22}"
        if each.get("behind"):
            direction = "worse" if each["behind"] > 0 else "better"
            line += f" {direction} by {with_error(abs(each['behind']), each['behind_se'])}"
        lines.append(line.rstrip())
    return lines


def _inputs(result: dict[str, Any]) -> list[str]:
    constant = result["compared"]["constant"]
    if constant.get("behind", math.inf) <= constant.get("behind_se", 0):
        return ["No input is known to matter: a constant predicts about as well."]
    shares = [
        f"  {share:4.0%}  {name}" for name, share in islice(result["importance"].items(), MOST_NAMED) if share >= 0.005
    ]
    return ["Inputs that matter, by how far shuffling each moves the predictions", *shares] if shares else []


def _other_criteria(result: dict[str, Any]) -> list[str]:
    lines = [f"  {name:8} {_size_and_epoch(fields)}" for name, fields in result["other_criteria"].items()]
    return ["Other criteria would choose, from the same training run", *lines] if lines else []
