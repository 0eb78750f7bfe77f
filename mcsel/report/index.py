"""index.html: the studies of a results folder, and their verdicts side by side."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from mcsel.base.errors import InputError
from mcsel.report.markup import render
from mcsel.report.words import anchored, setting, sign
from mcsel.storage.folder import Folder
from mcsel.storage.products import index_of
from mcsel.storage.reading import outcome, verdicts_in


def write_index(results: Path) -> None:
    studies, titles, measured = list[dict[str, Any]](), dict[str, str](), set[str]()
    for folder in (Folder(trace.parent) for trace in sorted(results.glob("*/trace.zarr"))):
        try:
            plan, verdicts = folder.read_plan(), anchored(verdicts_in(folder))
        except InputError:
            studies.append({"name": folder.path.name, "setting": None})
            continue
        titles |= {
            verdict["claim"]: verdict["title"]
            for verdict in verdicts
            if titles.get(verdict["claim"], verdict["claim"]) == verdict["claim"]
        }
        found = _by_claim([verdict for verdict in verdicts if verdict["observed"]], bool(plan.factors))
        measured |= set(found)
        about = {"name": plan.name, "link": f"./{quote(folder.path.name)}/report.html", "found": found}
        studies.append(about | {"setting": setting(plan) if folder.report.exists() else None})
    page = render(
        "index.html", studies=studies, claims={claim: title for claim, title in titles.items() if claim in measured}
    )
    index_of(results).write({results / "index.html": page.encode()})


def _by_claim(verdicts: list[dict[str, Any]], has_factors: bool) -> dict[str, list[dict[str, Any]]]:
    """Each outcome of each claim once, with where it was found."""
    alike: dict[str, dict[str, list[dict[str, Any]]]] = {}
    for verdict in verdicts:
        alike.setdefault(verdict["claim"], {}).setdefault(outcome(verdict), []).append(verdict)

    def where(found: list[dict[str, Any]], others: int) -> str:
        if has_factors:
            return f" in {len(found)} setting{'s' * (len(found) > 1)}"
        names = [each["subject"] or f"δ = {each['delta']:.3g}" for each in found if each["subject"] or each["delta"]]
        return f" for {', '.join(names)}" if others and names else ""

    return {
        claim: [
            found[0] | {"words": f"{sign(found[0])} {words}{where(found, len(outcomes) - 1)}"}
            for words, found in outcomes.items()
        ]
        for claim, outcomes in alike.items()
    }
