"""The default search: a blend of machines as a model, with each kind's left-out error beside its own."""

from dataclasses import replace

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import logit

from mcsel.base.arrays import Floats
from mcsel.base.threads import one_blas_thread
from mcsel.selection.blend.bases import NetworkBasis
from mcsel.selection.blend.candidate import Candidate
from mcsel.selection.blend.fitting import Blended, Progress, blend_of, fit_blend
from mcsel.selection.choice import Choice, Search
from mcsel.selection.examples import Examples, gather
from mcsel.selection.model import Blend, Member
from mcsel.selection.scaling import scaling_for

MOST_MISSES = 999


def blend(
    x: Floats,
    y: Floats,
    classes: tuple[str, ...] | None,
    machine: str | None,
    seed: int,
    *,
    weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    progress: Progress = iter,
) -> Search:
    """`y` holds positions in `classes`, if there are any."""
    rng = np.random.default_rng(seed)
    given = gather(x, y, len(classes or ()), rng, weight, groups)
    scaling = scaling_for(given)
    examples = replace(
        given, x=scaling.varying(scaling.scaled(given.x)), y=(given.y - scaling.y_centre) / scaling.y_scale
    )
    with one_blas_thread():
        blended = fit_blend(examples, machine, rng, progress)
        trace = _comparison(blended, examples, scaling.y_scale**2)

    weighted = [*zip(blended.weights.of_candidates, blended.candidates, strict=True)]
    members = []
    for basis in {id(each.basis): each.basis for weight, each in weighted if weight}.values():
        coefficients = sum(weight * each.coefficients for weight, each in weighted if each.basis is basis)
        members.append(Member(basis=basis, coefficients=coefficients))
    model = Blend(
        **dict(scaling),
        classes=classes,
        members=members,
        intercept=blended.weights.offset + sum(weight * each.intercept for weight, each in weighted),
        misses=[] if classes else (scaling.y_scale * _misses(blended, examples)).tolist(),
    )
    hidden = max((each.basis.hidden for _, each in weighted if isinstance(each.basis, NetworkBasis)), default=0)
    whole = trace.isel(d=-1, t=0)
    choice = Choice(hidden, int(whole.d), np.inf, float(whole.score), model, float(whole.score_se))
    return Search(trace, [choice], None, given.copies)


def _misses(blended: Blended, examples: Examples) -> Floats:
    count = min(round(examples.weight.sum()), MOST_MISSES)
    shares = (np.arange(count) + 0.5) / count
    sizes = np.abs(blended.left_out[:, 0] - examples.y)
    return np.quantile(sizes, shares, weights=examples.weight, method="inverted_cdf")


def _comparison(blended: Blended, examples: Examples, units: float) -> xr.Dataset:
    """A row for a constant, for each kind of machine by itself, and last for the blend."""
    ours, kinds = examples.losses(blended.left_out), [each.basis.machine for each in blended.candidates]
    rows = {"constant": (examples.targets.shape[1], 0.0, examples.losses(_left_out_constant(examples)))}
    for kind in dict.fromkeys(kinds):
        alike = [each for each in blended.candidates if each.basis.machine == kind]
        share = blended.weights.of_candidates @ (np.array(kinds) == kind) / (blended.weights.of_candidates.sum() or 1)
        rows[kind] = _parameters(alike), share, examples.losses(blend_of(alike, examples).left_out)
    if len(set(kinds)) > 1:
        rows["blend"] = _parameters(blended.candidates), 1.0, ours
    d, weight, losses = zip(*rows.values(), strict=True)
    score, behind = (
        units * np.array([examples.mean_with_error(each - less) for each in losses]).T for less in (0, ours)
    )
    described = {
        "score": (score[0], "left-out error"),
        "score_se": (score[1], "standard error of score"),
        "behind": (behind[0], "left-out error less the whole model's"),
        "behind_se": (behind[1], "standard error of behind, which is paired"),
        "weight": (weight, "share of the blend"),
    }
    variables = {
        name: (("d", "t"), np.c_[list(values)], {"long_name": about}) for name, (values, about) in described.items()
    }
    return xr.Dataset(variables, {"d": list(d), "t": [np.inf], "machine": ("d", list(rows))})


def _parameters(candidates: list[Candidate]) -> int:
    return sum(each.basis.parameters or each.coefficients.size + each.intercept.size for each in candidates)


def _left_out_constant(examples: Examples) -> Floats:
    group = np.arange(len(examples)) if examples.group is None else examples.group
    sums = np.c_[examples.targets, np.ones(len(examples))] * examples.weight[:, None]
    others = sums.sum(0) - np.column_stack([np.bincount(group, column)[group] for column in sums.T])
    if not examples.classes:
        return others[:, :-1] / np.maximum(others[:, -1:], 1e-300)
    share = (others[:, :-1] + 0.5) / (others[:, -1:] + 1)
    return logit(share) if examples.classes == 2 else np.log(share)
