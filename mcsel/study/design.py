"""A study file as a whole: its factors, crossed into conditions, each of which is a study of its own."""

import math
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

from mcsel.base.errors import InputError
from mcsel.base.levels import Levels, in_condition, name_levels
from mcsel.base.settings import Settings
from mcsel.base.validation import Place, validated
from mcsel.base.yaml_files import read_yaml
from mcsel.study.definition import Study
from mcsel.study.factors import Factor, read_factor, with_setting

MOST_CONDITIONS = 2000
MOST_FACTORS = 12
LineOf = Callable[[Place], int | None]


class Condition(Settings):
    levels: Levels
    study: Study


class Design(Settings):
    """Without factors there is one condition, which has no levels."""

    conditions: list[Condition]

    @property
    def studies(self) -> list[Study]:
        return [condition.study for condition in self.conditions]

    @property
    def shared(self) -> Study:
        """For the settings that cannot vary: seed, replicates, n, criteria, claims, until and keep_theta."""
        return self.conditions[0].study


def load_design(path: Path) -> Design:
    settings, line_of = read_yaml(path)
    return design_of(settings, str(path), line_of, path.parent)


def design_of(settings: Any, source: str, line_of: LineOf = lambda _: None, folder: Path | None = None) -> Design:
    """Every condition is checked, and the first that is at fault is named."""
    factors: dict[str, Factor] = {}
    if isinstance(settings, dict) and "vary" in settings:
        settings = dict(settings)
        factors = _read_factors(settings.pop("vary") or {}, source, line_of)
    # A whole section is set before any setting within it.
    varied = sorted(((path, name) for name in factors for path in factors[name].settings), key=lambda v: len(v[0]))

    def line_as_varied(place: Place) -> int | None:
        for path, name in reversed(varied):
            if tuple(place[: len(path)]) == path:
                return line_of(["vary", name, factors[name].keys[path]])
        return line_of(place)

    conditions = []
    for positions in product(*(range(len(factor.levels)) for factor in factors.values())):
        position, own = dict(zip(factors, positions, strict=True)), settings
        levels = {name: factor.levels[position[name]] for name, factor in factors.items()}
        for path, name in varied:
            try:
                own = with_setting(own, path, factors[name].settings[path][position[name]])
            except ValueError as error:
                raise _fault(source, line_of, ["vary", name, factors[name].keys[path]], error) from None
        try:
            study = validated(Study, own, source, line_as_varied, folder)
        except InputError as error:
            raise InputError(f"{error} (in the condition {name_levels(levels)})" if levels else str(error)) from None
        conditions.append(Condition(levels=levels, study=study))
    if any(condition.study.decay for condition in conditions):
        conditions = [_with_decay_listed(condition, source) for condition in conditions]
    return Design(conditions=conditions)


def _with_decay_listed(condition: Condition, source: str) -> Condition:
    """The conditions share their dimensions."""
    study = condition.study
    if not study.training:
        raise InputError(f"{source}: {in_condition(condition.levels, 'it needs `training`, since others list decays')}")
    training = study.training.model_copy(update={"decay": study.decays})
    return Condition(levels=condition.levels, study=study.model_copy(update={"training": training}))


def _fault(source: str, line_of: LineOf, place: list[str], cause: object) -> InputError:
    line = line_of(place)
    return InputError(f"{source}{f', line {line}' if line else ''}: {'.'.join(place)}: {cause}")


def _read_factors(vary: Any, source: str, line_of: LineOf) -> dict[str, Factor]:
    if not isinstance(vary, dict):
        raise _fault(source, line_of, ["vary"], "should name each factor, as in {sd: {problem.noise.sd: [0.1, 0.5]}}")
    factors: dict[str, Factor] = {}
    for name, section in vary.items():
        try:
            if "." in name:
                raise ValueError(
                    f"a factor needs a name of its own, as in {{{name.split('.')[-1]}: {{{name}: [...]}}}}"
                )
            factor = read_factor(name, section)
            for other, earlier in factors.items():
                if shared := factor.settings.keys() & earlier.settings.keys():
                    raise ValueError(f"{factor.keys[shared.pop()]} is set by the factor {other} too")
        except ValueError as error:
            raise _fault(source, line_of, ["vary", name], error) from None
        factors[name] = factor
    count = math.prod(len(factor.levels) for factor in factors.values())
    if count > MOST_CONDITIONS or len(factors) > MOST_FACTORS:
        limits = f"the limits are {MOST_FACTORS} factors and {MOST_CONDITIONS:,} conditions"
        raise _fault(source, line_of, ["vary"], f"{len(factors)} factor(s) cross into {count:,} conditions; {limits}")
    return factors
