"""Write the reference pages and the editors' schemas from the code:  python scripts/write_references.py"""

import ast
import inspect
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import mcsel
import mcsel.analysis.claims
from mcsel.analysis.claims.base import CLAIMS
from mcsel.analysis.statistics import STATISTICS
from mcsel.base.settings import Part, Settings
from mcsel.base.variables import COORDINATES, CURVES, NEVER_STORED
from mcsel.cluster.settings import QUEUES, Cluster
from mcsel.criteria.base import Criterion
from mcsel.models.losses import Loss
from mcsel.models.optimisers import Optimiser
from mcsel.problems.base import Problem
from mcsel.problems.coefficients import Coefficients
from mcsel.problems.inputs import Inputs
from mcsel.problems.noise import Noise
from mcsel.runner.driver import Config
from mcsel.study.definition import Study
from mcsel.study.families import Growth, NestedModels
from mcsel.study.sections import ClaimSettings, Start, Training, Until

ROOT = Path(__file__).parents[1]
NOTICE = "<!-- Written by scripts/write_references.py -->\n"
SECTIONS: dict[str, type[Settings]] = {
    "Top level": Study,
    "problem": Problem,
    "problem.noise": Noise,
    "problem.x": Inputs,
    "problem.coefficients": Coefficients,
    "machine": NestedModels,
    "machine.grow": Growth,
    "loss": Loss,
    "training": Training,
    "training.optimiser": Optimiser,
    "training.start": Start,
    "criteria": Criterion,
    "claims": ClaimSettings,
    "until": Until,
    "The workflow's configuration": Config,
    "cluster": Cluster,
}


def one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def field_notes(model: type[Settings]) -> dict[str, str]:
    """The string under each field, from the class and its bases, by the field's key."""
    notes = {}
    for owner in reversed([base for base in model.__mro__ if issubclass(base, Settings)]):
        for field, note in pairwise(ast.parse(inspect.getsource(owner)).body[0].body):
            if isinstance(field, ast.AnnAssign) and isinstance(note, ast.Expr):
                notes[model.model_fields[field.target.id].alias or field.target.id] = one_line(note.value.value)
    return notes


def table(columns: list[str], rows: list[list[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows] if rows else []
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def settings_table(model: type[Settings], notes: dict[str, str]) -> str:
    rows = []
    for name, field in model.model_fields.items():
        if (key := field.alias or name) in notes:
            default = field.get_default(call_default_factory=True)
            shown = "" if default in (None, {}) or isinstance(default, Settings) else f"`{default}`".replace("'", "")
            rows.append([f"`{key}`", "required" if field.is_required() else shown, notes[key]])
    return table(["key", "default", "meaning"], rows)


def study_page() -> Iterator[str]:
    yield "# Study file\n"
    yield (
        "A section that has kinds is written `{kind: name, ...}`, or as the bare name. A single value stands for a\n"
        "list of one, and a number may be a fraction such as `1/3`. A list of sizes or of n may be a range:\n"
        "`{from: 1, to: 9, step: 2}` or `{from: 1, to: 64, times: 2}`. [Extending](../extending.md) covers `class`.\n"
    )
    for title, model in SECTIONS.items():
        yield f"## {title}\n"
        kinds = list(model.kinds()) if issubclass(model, Part) else [model]
        notes = {kind: field_notes(kind) for kind in kinds}
        described = set[tuple[str, str]]()
        for kind in kinds:
            if kind is not model:
                yield f"### `{kind.model_fields['kind'].default}`\n"
            yield one_line(kind.__doc__) + "\n"
            yield settings_table(kind, {key: note for key, note in notes[kind].items() if (key, note) not in described})
            if again := [f"`{key}`" for key, note in notes[kind].items() if (key, note) in described]:
                yield f"Also {', '.join(again)}, as above.\n"
            described |= notes[kind].items()


def results_page() -> Iterator[str]:
    def described(meanings: dict[str, tuple[str, str]]) -> str:
        rows = [[f"`{name}`", f"{title}. {text}"] for name, (title, text) in meanings.items()]
        return table(["name", "meaning"], rows)

    yield "# Stored variables\n\n[Results](../results.md) lists the files. A study stores those that apply to it.\n"
    yield "## Coordinates\n\n" + described(COORDINATES)
    yield "## Curves\n\nIn `trace.zarr` they lie over `(n, delta, replicate, d, t)`; `theta` adds `parameter`.\n"
    rows = [
        [f"`{curve.name}`", "no" if curve.needs_population else "yes", f"{curve.long_name}. {curve.description}"]
        for curve in CURVES
    ]
    yield table(["name", "criteria may read it", "meaning"], rows)
    yield (
        "The last three are stored with their settings as a prefix, as in `folds5_cv_error` and\n"
        "`split25x0_validation_error`. The plain name works too, unless the study has two of that kind.\n"
    )
    yield "`replay`, `samples.zarr` and an estimator's `trace_` add these:\n"
    yield described({entry.name: (entry.long_name, entry.description) for entry in NEVER_STORED})
    rows = [[str(int(status)), f"`{status.name.lower()}`", status.meaning] for status in mcsel.Status]
    yield "## Status\n\n" + table(["code", "name", "meaning"], rows)
    yield "## Estimates\n\nIn `summary.zarr`, each has its Monte Carlo standard error as `<name>_se`.\n"
    rows = [
        [f"`{entry.name}`", ", ".join(("n", *entry.dims)), f"{entry.long_name}. {entry.description}"]
        for entry in STATISTICS
    ]
    yield table(["name", "over", "meaning"], rows)
    yield (
        "It also has each estimate of the error that a criterion uses, and its bias as `<name>_bias`: `loo_error`,\n"
        "`cv_error`, `validation_error` and `test_error`, and at t = inf `cp_error`, `fpe_error` and `gcv_error`.\n"
    )
    claims = [[f"`{claim.name}`", claim.title, claim.statement, claim.assumes] for claim in CLAIMS]
    yield "## Claims\n\n" + table(["name", "in short", "statement", "it assumes"], claims)


def api_page() -> Iterator[str]:
    def entry(name: str, thing: Any) -> str:
        heading = f"### `{name}`\n\n"
        if inspect.isfunction(thing) or not (
            issubclass(thing, Settings | Exception | int) or inspect.isabstract(thing)
        ):
            parameters = inspect.signature(thing).parameters.values()
            signature = inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters])
            heading += f"`{name}{signature}`\n\n"
        text = re.sub(r"(?m)^    (\S[^:\n]*):", r"- `\1`:", inspect.getdoc(thing) or "")
        text = re.sub(r"(?m)^ +", "", text)
        return heading + re.sub(r"(?m)^(\w+:)$", r"\1\n", text) + "\n"

    yield "# Python API\n\n## mcsel\n"
    members = {name: getattr(mcsel, name) for name in mcsel.__all__}
    yield from (entry(name, thing) for name, thing in members.items() if not inspect.ismodule(thing))
    for module in filter(inspect.ismodule, members.values()):
        yield f"## {module.__name__}\n\n{module.__doc__}\n"
        for name, thing in vars(module).items():
            if (
                str(getattr(thing, "__module__", "")).startswith(module.__name__)
                and not name.startswith("_")
                and thing.__doc__
            ):
                yield entry(name, thing)


def as_written(node: Any) -> Any:
    """pydantic's schema, widened to the short forms that a file may use."""
    if not isinstance(node, dict):
        return list(map(as_written, node)) if isinstance(node, list) else node
    limits = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}
    node = {limits.get(key, key): as_written(value) for key, value in node.items()}
    if "discriminator" in node:
        names = list(node.pop("discriminator")["mapping"])
        aliases = ["kl"] if "square" in names else list(QUEUES) if "queue" in names else []
        users_class = {"type": "object", "required": ["class"]}
        bare_name = {"type": "string"} if "queue" in names else {"enum": names + aliases}
        forms = [*node.pop("oneOf"), users_class, bare_name]
        if aliases:
            forms.append({"type": "object", "properties": {"kind": {"enum": aliases}}, "required": ["kind"]})
        return {"anyOf": forms, **node}
    if node.get("type") == "array":
        return {"anyOf": [node, node["items"], {"type": "object", "required": ["from", "to"]}]}
    wider = {
        "number": {"type": ["number", "string"], "pattern": "^[-+.0-9eE/ ]+$"},
        "string": {"type": ["string", "number"]},
    }
    return node | wider.get(str(node.get("type")), {})


def schema(model: type[Settings]) -> str:
    result = as_written(model.model_json_schema())
    kinds = [kind for section in SECTIONS.values() if issubclass(section, Part) for kind in section.kinds()]
    models = {section.__name__: section for section in [*SECTIONS.values(), *kinds]}
    for name, definition in [(model.__name__, result), *result["$defs"].items()]:
        for key, note in field_notes(models[name]).items():
            definition["properties"][key]["description"] = note
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **result}, ensure_ascii=False) + "\n"


def references() -> dict[Path, str]:
    pages = {"study-file": study_page, "variables": results_page, "api": api_page}
    files = {
        ROOT / f"docs/reference/{name}.md": NOTICE + "\n".join(filter(str.strip, page()))
        for name, page in pages.items()
    }
    for model in (Study, Config):
        files[ROOT / f"workflow/schemas/{model.__name__.lower()}.schema.json"] = schema(model)
    return files


if __name__ == "__main__":
    for path, text in references().items():
        path.write_text(text, "utf-8")
