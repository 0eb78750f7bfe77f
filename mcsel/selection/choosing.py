"""Which search a user's settings ask for."""

from collections.abc import Sequence
from typing import Any

from mcsel.base.arrays import Floats
from mcsel.base.errors import InputError
from mcsel.base.settings import fold_case
from mcsel.base.validation import validated
from mcsel.criteria import AnyCriterion
from mcsel.criteria.base import Criterion
from mcsel.selection.blend.fitting import Progress
from mcsel.selection.blending import blend
from mcsel.selection.choice import Options, Search
from mcsel.selection.search import search


def criterion_for(name: Any, options: Options, source: str) -> Criterion | None:
    """None stands for the blend, which is the default unless a setting is about one machine's descent."""
    if name is None:
        name = "o_loo" if options.about_descent else "blend"
    if fold_case(name) != "blend":
        criterion: Criterion = validated(AnyCriterion, name, source)
        if options.machine == "kernel":
            raise InputError(f"{source}: a kernel machine has no sizes or epochs for {criterion.kind} to choose among")
        return criterion
    if options.about_descent:
        raise InputError(f"{source}: the blend has no use for {options.about_descent[0]}; leave one of them out")
    return None


def choose(
    x: Floats,
    y: Floats,
    classes: tuple[str, ...] | None,
    options: Options,
    criteria: Sequence[Criterion],
    seed: int,
    progress: Progress = iter,
    **of_rows: Any,
) -> Search:
    """With no criteria, the blend. Only that can use the `weight` and `groups` in `of_rows`."""
    if not criteria:
        return blend(x, y, classes, options.machine, seed, progress=progress, **of_rows)
    needs = {
        "sample weights": of_rows.get("weight") is not None,
        "groups": of_rows.get("groups") is not None,
        "more than two classes": len(classes or ()) > 2,
    }
    if unmet := [need for need, is_given in needs.items() if is_given]:
        raise InputError(
            f"{unmet[0]} need the default blend, and not criterion {criteria[0].kind} with one machine; "
            f"leave out {' and '.join(options.about_descent) or 'the criterion'}"
        )
    return search(x, y, classes, options, criteria, seed)
