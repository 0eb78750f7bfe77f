"""What a study found, in a few sentences for its report and a short league for the terminal."""

from collections import Counter
from typing import Any

from mcsel.analysis.league import Standings
from mcsel.base.digits import with_error
from mcsel.base.levels import name_levels
from mcsel.drawing.leagues import LeagueTables
from mcsel.report.words import listed

MOST_ROWS, MOST_PLACES, MOST_CLAIMS_NAMED = 14, 3, 4


def _excess(standings: Standings, k: int) -> str:
    return with_error(*(float(part[k]) for part in standings.figures["excess_error"]))


def _right_size(standings: Standings, k: int) -> str:
    if "right_size" not in standings.figures:
        return ""
    share, error = (float(part[k]) for part in standings.figures["right_size"])
    return f"({with_error(share, error)})%" if error else f"{share:.0f}%"


def _named(tables: LeagueTables, k: int) -> str:
    label = tables.league.criteria[k]
    return (
        f"`{label}` ({tables.league.meanings[label]})"
        if label in tables.league.meanings and "`" not in label
        else label
    )


def league_sentences(tables: LeagueTables) -> list[str]:
    settings, criteria = tables.at_largest_n, tables.league.criteria
    if len(settings) > 1:
        wins = Counter(k for each in settings for k, place in enumerate(each.places("excess_error")) if place)
        counts = [f"{_named(tables, k)} in {count}" for k, count in wins.most_common(MOST_PLACES)]
        found = f"the best criterion, or one tied with it, is {listed(counts)} of the {len(settings):,} conditions"
        return [f"At n = {settings[0].keys['n']:,}, {found}."] * (len(criteria) > 1 and bool(wins))
    (standings,) = settings
    (best, *others), places = standings.order, standings.places("excess_error")
    how = "chooses best, with" if others else "has"
    sentences = [
        f"At {tables.where(standings)}, {_named(tables, best)} {how} a mean excess error of {_excess(standings, best)}."
    ]
    if tied := [criteria[k] for k in others if places[k]]:
        rivals = listed(tied) if len(tied) <= MOST_PLACES else f"{len(tied)} other criteria"
        sentences.append(f"It cannot be told apart from {rivals}.")
    if behind := [k for k in others if not places[k]]:
        sentences.append(f"Last is {_named(tables, behind[-1])}, with {_excess(standings, behind[-1])}.")
    if others and any(applies[best] for applies in standings.caveats.values()):
        sentences.append("See the caveats under the league.")
    return sentences


def verdict_sentences(verdicts: list[dict[str, Any]]) -> list[str]:
    found: dict[str, set[str]] = {}
    for verdict in verdicts:
        if verdict["observed"]:
            found.setdefault(verdict["title"], set()).add(verdict["verdict"])
    if not found:
        return []
    failed = [f"“{title}”" for title, outcomes in found.items() if "fails" in outcomes]
    held = sum(outcomes == {"holds"} for outcomes in found.values())
    outside = sum(outcomes == {"not_applicable"} for outcomes in found.values())
    counts = {
        "hold": held,
        "fail in at least one setting": len(failed),
        "could be measured only outside their assumptions": outside,
    }
    counts["are inconclusive in at least one setting"] = len(found) - sum(counts.values())
    singular = {"hold": "holds", "fail": "fails", "are": "is", "their": "its"}
    parts = [
        f"{count} {' '.join(singular.get(word, word) if count == 1 else word for word in words.split())}"
        for words, count in counts.items()
        if count
    ]
    sentences = [f"Of the {len(found)} claim{'s' * (len(found) > 1)} measured, {listed(parts)}."]
    return sentences + [f"What fails: {listed(failed)}."] * (0 < len(failed) <= MOST_CLAIMS_NAMED)


def short_league(tables: LeagueTables) -> dict[str, Any]:
    """Its `title`, `headings`, `rows` and `note`. It is stored, so that printing it needs no numerical library."""
    settings, criteria = tables.at_largest_n, tables.league.criteria
    if len(settings) > 1:
        headings = ["condition", *("best", "second", "third")[: len(criteria)]]
        rows = [
            [name_levels({key: each.keys[key] for key in tables.league.factors})]
            + [
                f"{criteria[k]} {_excess(each, k)}{tables.marks_of(each, k).lstrip('*')}"
                for k in each.order[:MOST_PLACES]
            ]
            for each in settings[:MOST_ROWS]
        ]
        title, left_out = f"Mean excess error at n = {settings[0].keys['n']:,}", len(settings) - len(rows)
    else:
        (each,) = settings
        headings = ["criterion", "excess error", "right size", "what it is"]
        rows = [
            [
                criteria[k],
                f"{_excess(each, k)} {tables.marks_of(each, k)}".strip(),
                _right_size(each, k),
                tables.league.meanings.get(criteria[k], ""),
            ]
            for k in each.order[:MOST_ROWS]
        ]
        title, left_out = f"League at {tables.where(each)}, best first", len(criteria) - len(rows)
    more = f" It has {left_out:,} more rows." * bool(left_out)
    marks = "* best, = tied with the best" if len(settings) == 1 else "= tied with the best"
    has_caveats = any(tables.marks_of(each, k).strip("*=") for each in settings for k in range(len(criteria)))
    caveats = "; a letter is a caveat, which the report explains" * has_caveats
    start = " Training starts within n^−δ of the best parameters." * any(each.keys["delta"] for each in settings)
    filled = [k for k in range(len(headings)) if any(row[k] for row in rows)]
    return {
        "title": title,
        "headings": [headings[k] for k in filled],
        "rows": [[row[k] for k in filled] for row in rows],
        "note": f"{marks}{caveats}.{start}{more}",
    }
