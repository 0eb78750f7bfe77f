"""The templates, and plain text set as mathematics."""

import math
import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from mcsel.base.levels import name_levels
from mcsel.report.words import sign
from mcsel.storage.reading import heading, outcome

_FIGURE = r"[-−]?\d[\d,]*(?:\.\d+)?"
_SET = re.compile(
    r"`(?P<code>[^`]+)`"
    r"|\b(?P<base>n|10)\^(?:\((?P<bracketed>[^)]+)\)|(?P<power>[-−]?(?:\d+(?:\.\d+)?δ?(?:/\d)?|δ)))"
    r"|\b(?P<symbol>[ED])_n\b"
    rf"|(?<![\w.])(?P<number>\({_FIGURE} ± {_FIGURE}\)|{_FIGURE}(?: ± {_FIGURE})?)(?:e\+?(?P<tens>-?\d+))?(?![\w^])"
    r"|(?P<limit>\bt = inf\b)"
)


def typeset(text: str) -> Markup:
    """Escaped, with exponents raised, and with no number that a line break could split."""
    parts, end = list[str](), 0
    for found in _SET.finditer(text):
        parts += [escape(text[end : found.start()]), _as_html(found)]
        end = found.end()
    return Markup("").join([*parts, escape(text[end:])])


def _as_html(found: re.Match[str]) -> Markup:
    if found["code"]:
        return Markup("<code>{}</code>").format(found["code"])
    if found["symbol"]:
        return Markup("{}<sub>n</sub>").format(found["symbol"])
    if found["base"]:
        body, power = found["base"], found["bracketed"] or found["power"]
    elif found["tens"]:
        body, power = f"{found['number']}×10", str(int(found["tens"]))
    else:
        body, power = found["number"] or "t = ∞", ""
    raised = Markup("<sup>{}</sup>").format(power.replace("-", "−")) if power else ""
    return Markup('<span class="number">{}{}</span>').format(body.replace("-", "−"), raised)


def _eigenvalues(curvature: tuple[float, float]) -> str:
    least, largest = curvature
    return f"{least if abs(least) > 1e-9 * largest else 0:.2g} to {largest:.3g}" if largest else "none"


def _rule_error(change: float, error: float) -> str:
    return "not trained" if math.isnan(change) else "exact" if change <= 1e-12 * abs(error) else f"{change:.0e}"


_templates = Environment(
    loader=PackageLoader("mcsel.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"heading": heading, "outcome": outcome, "sign": sign}
_templates.globals |= {"eigenvalues": _eigenvalues, "rule_error": _rule_error}
_templates.filters |= {"grouped": "{:,}".format, "levels": name_levels, "typeset": typeset}


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(**values)
