"""What the terminal, the report and the index all say in words."""

from collections.abc import Sequence
from typing import Any

from mcsel.base.levels import level_text, name_levels, position_of
from mcsel.storage.folder import Folder
from mcsel.storage.plan import Plan
from mcsel.storage.reading import failures_in

_SIGNS = {"holds": "✓", "fails": "✗", "inconclusive": "?", "not_applicable": "–"}
_FAILURES = {"diverged": "diverged", "unstable": "was unstable", "no_limit": "found no limit (no_limit)"}
MOST_LEVELS_NAMED = 8


def sign(verdict: dict[str, Any]) -> str:
    return _SIGNS[verdict["verdict"]]


def listed(words: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def anchored(verdicts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each with the name of its place in the report."""
    return [verdict | {"anchor": f"finding-{k}"} for k, verdict in enumerate(verdicts, 1)]


def _levels(levels: Sequence[Any]) -> str:
    return ", ".join(map(level_text, levels)) if len(levels) <= MOST_LEVELS_NAMED else f"{len(levels)} levels"


def setting(plan: Plan) -> str:
    samples = (
        f"{plan.replicates:,} independent samples were drawn at n = {listed([f'{n:,}' for n in sorted(plan.n_order)])}"
    )
    if plan.factors:
        factors = [f"{factor} ({_levels(levels)})" for factor, levels in plan.levels.items()]
        return f"The {len(plan.conditions):,} conditions vary {listed(factors)}. In each, {samples}."
    (one,) = plan.conditions
    machine, problem, loss = (one.study[section] for section in ("machine", "problem", "loss"))
    sizes = " to ".join(dict.fromkeys([f"{one.d[0]:,}", f"{one.d[-1]:,}"]))
    source = (
        f"the {problem.get('dataset') or 'given'} table"
        if problem["kind"] == "table"
        else f"the {problem['kind']} problem"
    )
    machines = f"{machine['kind'].capitalize()} machines of {sizes} parameters"
    return f"{machines} learn {source}, with the {loss['kind']} loss. {samples}."


def failure_lines(folder: Folder, plan: Plan) -> list[str]:
    """One for each kind of failure, about the condition where it was commonest."""
    by_status: dict[str, list[dict[str, Any]]] = {}
    for failure in failures_in(folder):
        by_status.setdefault(failure["status"], []).append(failure)
    lines = []
    for status, failures in by_status.items():
        worst = max(failures, key=lambda failure: failure["replicates"])
        condition = plan.conditions[position_of(worst["factors"], [each.levels for each in plan.conditions])]
        where = condition.name_sizes(worst["d"]) + f" in the condition {name_levels(condition.levels)}" * bool(
            plan.factors
        )
        others = f", and in {len(failures) - 1} other condition(s)" if failures[1:] else ""
        count = f"up to {worst['replicates']:,} of {plan.replicates:,} replicates"
        lines.append(f"Training {_FAILURES[status]} in {count}, at {where}{others}. {worst['meaning']}")
    return lines


def closing_lines(folder: Folder, plan: Plan) -> list[str]:
    """Its failed replicates, and why `until` stopped."""
    return [*failure_lines(folder, plan), *filter(None, [plan.stopped])]
