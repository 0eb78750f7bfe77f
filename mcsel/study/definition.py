"""A study: what to simulate and what to judge. Where it runs is never part of it."""

from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from mcsel.base.arrays import Floats, Integers
from mcsel.base.errors import InputError
from mcsel.base.settings import Count, Grid, Part, Settings, Several, Whole
from mcsel.base.variables import stored_by
from mcsel.criteria import AnyCriterion
from mcsel.criteria.base import Criterion
from mcsel.models.losses import AnyLoss, Loss, spell_out
from mcsel.models.machines import Machine
from mcsel.problems import AnyProblem
from mcsel.problems.base import Problem, RuleNeeds
from mcsel.problems.noise import Flip
from mcsel.problems.table import Table
from mcsel.problems.targets import IntervalsProblem
from mcsel.study.families import MOST_PARAMETERS, AnyFamily, Family, NestedModels, NetworkFamily
from mcsel.study.sections import ClaimSettings, LocalStart, Training, Until, ZeroStart
from mcsel.training.measurements import LeaveOneOut, Measurement, Probes
from mcsel.training.method import Method
from mcsel.training.schedule import LARGEST_HESSIAN, ONLY_LIMIT, Schedule, checkpoints


class Study(Settings):
    """One study file, or one of its conditions."""

    seed: Annotated[Whole, Field(ge=0)] = 0
    """With n and the replicate's number, it fixes each D_n."""
    replicates: Annotated[Count, Field(le=10**8)]
    """Samples drawn at each n. It can be raised later."""
    n: Annotated[Grid[Annotated[Count, Field(ge=2, le=10**8)]], Field(max_length=256)]
    """The sample sizes. More can be added later."""
    machine: AnyFamily
    """The nested family to train."""
    problem: AnyProblem
    """The distribution P(x, y)."""
    loss: AnyLoss = Field("square", validate_default=True)
    """The loss to train on and to score by."""
    curvature: bool = True
    """`false` forms no Hessian: there is no effective complexity, θ* or t = inf, and d may reach 200,000."""
    training: Training | None = Field(None, validate_default=True)
    """How to train. Without it, a convex problem is just solved, from θ = 0, and `t` is only `inf`."""
    criteria: Annotated[Several[AnyCriterion], Field(max_length=64)] = Field(
        ["o", "o_limit", "c"], validate_default=True
    )
    """The criteria to apply. They can be changed later."""
    claims: ClaimSettings = ClaimSettings()
    """They can be changed later."""
    until: Until | None = None
    """Adds replicates until a goal is met. It can be changed later."""
    keep_theta: Count | None = None
    """Store θ for only this many replicates at each n; it is most of a store's size."""
    vary: dict[str, dict[str, Any]] = Field(default_factory=dict, exclude=True)
    """Factors, which are crossed: see [Factors](../factors.md#factors). Levels can be added later."""

    @field_validator("until")
    @classmethod
    def _leaves_room(cls, until: Until | None, info: ValidationInfo) -> Until | None:
        if until and until.most < info.data.get("replicates", 0):
            raise ValueError(f"most is {until.most:,}, which is fewer than `replicates`")
        return until

    @field_validator("machine")
    @classmethod
    def _follows_n(cls, machine: NestedModels, info: ValidationInfo) -> NestedModels:
        return machine.for_sample_sizes(info.data.get("n", [2]))

    @field_validator("problem")
    @classmethod
    def _can_be_searched(cls, problem: Problem, info: ValidationInfo) -> Problem:
        machine: NestedModels | None = info.data.get("machine")
        exact = isinstance(problem, IntervalsProblem) and isinstance(problem.noise, Flip) and not problem.points
        if machine and not machine.smooth and not (exact and problem.bounded):
            raise ValueError(
                "the `intervals` machine needs the `intervals` problem with `flip` noise, uniform x and no `points`"
            )
        return problem

    @field_validator("loss", mode="before")
    @classmethod
    def _spelt_out(cls, loss: Any, info: ValidationInfo) -> Any:
        problem: Problem | None = info.data.get("problem")
        doubt = problem.class_code_advice if isinstance(problem, Table) else None
        return spell_out(loss, problem.classes if problem else 0, problem.noise_variance if problem else None, doubt)

    @field_validator("loss")
    @classmethod
    def _has_meaning(cls, loss: Loss, info: ValidationInfo) -> Loss:
        machine, problem = info.data.get("machine"), info.data.get("problem")
        if machine and machine.smooth and not loss.smooth:
            raise ValueError(
                f"descent cannot train on {loss.kind}, which has no gradient. "
                "Train on kl or smooth_01; class labels are always scored by zero_one too"
            )
        if machine and loss.smooth and not machine.smooth:
            raise ValueError("the `intervals` machine minimises zero_one, and no other loss")
        if problem and loss.needs_labels and not problem.labelled:
            raise ValueError(f"{loss.kind} needs class labels, but this problem's targets are real numbers")
        if problem and loss.many_classes != (problem.classes > 2):
            raise ValueError("more than two classes go with `loss: kl`, which is then kl_categorical")
        return loss

    @field_validator("training")
    @classmethod
    def _given_if_needed(cls, training: Training | None, info: ValidationInfo) -> Training | None:
        machine = info.data.get("machine")
        if training and machine and not machine.smooth:
            raise ValueError("the `intervals` machine is fitted exactly; remove it")
        if training and isinstance(training.start, ZeroStart) and isinstance(machine, NetworkFamily):
            raise ValueError("a network cannot learn from `start: zero`, where no unit has a gradient; start at random")
        if training and (n := info.data.get("n")) and (fault := training.too_large_a_batch(n[0])):
            raise ValueError(f"batch: {fault}")
        if not info.data.get("curvature", True) and not training:
            raise ValueError("is missing; with `curvature: false` nothing is solved for")
        if not info.data.get("curvature", True) and training and isinstance(training.start, LocalStart):
            raise ValueError("a local start needs θ*, which `curvature: false` leaves out; give `start: random`")
        return training

    @field_validator("criteria")
    @classmethod
    def _apply(cls, criteria: list[Criterion], info: ValidationInfo) -> list[Criterion]:
        loss, problem, n = (info.data.get(key) for key in ("loss", "problem", "n"))
        for criterion in criteria:
            if loss and problem and (why := criterion.unsuited(loss, problem.labelled)):
                raise ValueError(f"{criterion.kind} does not apply: {why}")
            if "training" in info.data and problem and n and (why := _lacking(criterion, info.data)):
                raise ValueError(f"{criterion.kind} does not apply: {why}")
            if n and criterion.measurement and not criterion.measurement.fits(n[0]):
                raise ValueError(f"{criterion.kind} cannot split n = {n[0]} examples that way")
        label, count = Counter(_labels(criteria)).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{label} is listed twice")
        return criteria

    @model_validator(mode="after")
    def _with_suited_problem(self) -> Self:
        needs = rule_needs(self.machine, None, self.loss)  # Building a machine could mean reading a table.
        vars(self)["problem"] = self.problem.suited_to(self.machine.machine_class(self.problem), needs)
        if self.machine.smooth and not self.training and not self.is_convex:
            raise ValueError("training: is missing. Only a convex problem, such as least squares, is solved without it")
        if self.problem.classes > 2:
            vars(self)["machine"] = self.machine.for_classes(self.problem.classes)
            vars(self).pop("largest", None)
            if not self.largest or self.largest.classes != self.problem.classes:
                raise ValueError(
                    f"machine: {self.problem.classes} classes need a score each, as `network` and `linear` have"
                )
        return self

    @property
    def labels(self) -> list[str]:
        return _labels(self.criteria)

    @property
    def measurements(self) -> list[Measurement]:
        asked = [criterion.measurement for criterion in self.criteria if criterion.measurement]
        return list(dict.fromkeys(asked + [Probes()] * bool(self.training and self.training.probes)))

    @property
    def outcomes(self) -> list[str]:
        """The prefixes of the true errors among which its criteria choose."""
        return list(dict.fromkeys(criterion.outcome for criterion in self.criteria))

    @property
    def variables(self) -> list[str]:
        """The curves that its trace holds."""
        traits = {
            "curved": self.machine.smooth and self.curvature,
            "probed": Probes() in self.measurements,
            "searchable": not self.machine.smooth,
            "labelled": self.problem.labelled,
        }
        names = stored_by([trait for trait, applies in traits.items() if applies])
        # A measurement's own machines are not stored, but their true errors are.
        true_errors = [name for name in names if name in ("true_error", "true_zero_one")]
        for measurement in self.measurements:
            for name in measurement.variables:
                names += [measurement.prefix + stored for stored in (true_errors if name == "theta" else [name])]
        return names

    @property
    def local_start(self) -> LocalStart | None:
        return self.training.start if self.training and isinstance(self.training.start, LocalStart) else None

    def with_n(self, n: list[int]) -> Self:
        study = self.model_copy(update={"n": n, "machine": self.machine.for_sample_sizes(n)})
        for derived in ("largest", "d"):
            vars(study).pop(derived, None)
        return study

    def with_radius(self, radius: float) -> Self:
        assert self.training
        start = self.training.start.model_copy(update={"radius": radius})
        return self.model_copy(update={"training": self.training.model_copy(update={"start": start})})

    @cached_property
    def largest(self) -> Machine | None:
        """The largest machine, whose capabilities the others share. An exact search has none."""
        return self.machine.machines(self.problem.width)[-1] if isinstance(self.machine, Family) else None

    @property
    def is_convex(self) -> bool:
        return self.largest is not None and _is_convex(self.largest, self.loss)

    @property
    def polynomial_terms(self) -> int:
        """Of the largest machine; 0 if it is no polynomial."""
        return self.largest.d if self.largest and self.largest.polynomial else 0

    @property
    def schedule(self) -> Schedule | None:
        if self.training:
            return self.training.schedule(self.t)
        return ONLY_LIMIT if self.machine.smooth else None

    @property
    def delta(self) -> list[float]:
        return self.local_start.delta if self.local_start else [0.0]

    @cached_property
    def t(self) -> Floats:
        t = checkpoints(self.training.epochs, self.training.checkpoints) if self.training else np.array([np.inf])
        return t if self.curvature else t[:-1]

    @property
    def decays(self) -> list[float]:
        return self.training.decays if self.training else [0.0]

    @property
    def decay(self) -> list[float]:
        """Its axis, which is empty unless the study lists decays."""
        return self.decays if self.training and self.training.lists_decays else []

    @property
    def why_no_complexity(self) -> str | None:
        """At the finite epochs."""
        return _why_no_complexity(self.curvature, self.training)

    @property
    def engine(self) -> str:
        return "jax" if self.largest and self.largest.traced else "compiled"

    @cached_property
    def d(self) -> Integers:
        """The sizes. For a table this reads the file."""
        sizes = self.machine.sizes(self.problem.width)
        if sizes[-1] > (most := LARGEST_HESSIAN if self.curvature or self.machine.is_linear_in_x else MOST_PARAMETERS):
            advice = f", or {MOST_PARAMETERS:,} with `curvature: false`" * self.curvature
            raise InputError(f"machine: the largest has {sizes[-1]:,} parameters, and the limit is {most:,}{advice}")
        return np.array(sizes)

    def trained_at(self, n: int) -> Integers:
        """The positions in `d` of the sizes that are trained at this n."""
        return self.machine.trained_at(n, self.d)

    @property
    def custom_parts(self) -> list[Part]:
        parts: tuple[Any, ...] = (
            self.machine,
            self.loss,
            getattr(self.problem, "noise", None),
            self.problem,
            *self.criteria,
        )
        parts += (self.training.rated_optimiser,) if self.training else ()
        return [part for part in parts if isinstance(part, Part) and not type(part).__module__.startswith("mcsel.")]

    def rule_needs(self, refine: int = 1) -> RuleNeeds:
        return rule_needs(self.machine, self.largest, self.loss)._replace(refine=refine)


def rule_needs(family: NestedModels, largest: Machine | None, loss: Loss) -> RuleNeeds:
    terms = largest.d if largest and largest.polynomial else 0
    return RuleNeeds(terms, loss.quadratic, least_squares=loss.quadratic and family.is_linear_in_x)


def _why_no_complexity(curvature: bool, training: Training | None) -> str | None:
    if not curvature:
        return "`curvature: false` leaves that out"
    if training and not training.optimiser.has_response:
        return f"that is not defined for the optimiser {training.optimiser.kind}"
    return None


def _lacking(criterion: Criterion, settings: dict[str, Any]) -> str | None:
    """What a criterion needs, and the rest of the study leaves out."""
    curvature, training = settings.get("curvature", True), settings["training"]
    instead = "o_path, holdout and cv do without"
    if not curvature and (not criterion.over_time or criterion.measurement == LeaveOneOut()):
        needed = "the Hessian" if criterion.over_time else "the limit of training"
        return f"it needs {needed}, but `curvature: false` leaves that out; {instead}"
    if criterion.uses_complexity and (
        why := _why_no_complexity(curvature, training if criterion.stops_early else None)
    ):
        return f"it needs the effective complexity along the path, but {why}; {instead}"
    if criterion.measurement == LeaveOneOut():
        return (training or Method(rate=1)).cannot_leave_out(settings["n"][-1], settings["problem"].classes)
    return None


def _is_convex(machine: Machine, loss: Loss) -> bool:
    return loss.convex and (machine.linear_score if loss.needs_labels else machine.is_linear)


def _labels(criteria: list[Criterion]) -> list[str]:
    listed = Counter(criterion.kind for criterion in criteria if not criterion.label)

    def label(criterion: Criterion) -> str:
        settings = criterion.model_dump(exclude_defaults=True, exclude={"kind"}, by_alias=True)
        if listed[criterion.kind] == 1 or not settings:
            return criterion.kind
        shown = (f"{key}={value:{'g' if isinstance(value, float) else ''}}" for key, value in settings.items())
        return f"{criterion.kind}({', '.join(shown).lower()})"

    return [criterion.label or label(criterion) for criterion in criteria]
