import html
import io
import platform
import re
import shlex

import pandas as pd
import pytest
import yaml
from conftest import QUADRATIC, ROOT, mcsel_command, report_here, run_here

import mcsel
from mcsel.report.index import write_index
from mcsel.report.markup import typeset
from mcsel.report.text import print_study

NAME = "<img src=x onerror=alert(1)> & #1"
LABEL = '=1+1 </script><b>$\\bad$ 50%_|"'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    criteria = ["o", "o_limit", "c", {"kind": "bic", "label": LABEL}]
    folder = run_here(tmp_path_factory.mktemp("report"), NAME, replicates=60, n=[32, 128, 512], criteria=criteria)
    report_here(folder)
    write_index(folder.path.parent)
    return folder


def test_a_report_leads_with_its_answers(folder):
    page = folder.report.read_text("utf-8")
    places = [page.index(f'<section id="{name}"') for name in ("found", "league", "verdicts", "explorer", "reproduce")]
    assert places == sorted(places) and len(page) < 10**7
    excess = mcsel.open_summary(folder.path).excess_error.sel(n=512, delta=0.5)
    assert str(excess.idxmin("criterion").item()) in html.unescape(page[places[0] : places[1]])


def test_every_claim_that_does_not_apply_says_what_to_run(folder):
    reasons = [each["reason"] for each in mcsel.read_verdicts(folder.path) if each["verdict"] == "not_applicable"]
    examples = {re.search(r"--example (\w+)", reason)[1] for reason in reasons}
    assert examples and all((ROOT / "config" / "studies" / f"{name}.yaml").exists() for name in examples)


def test_a_study_is_rerun_from_its_reports_own_text(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir(), second.mkdir()
    study = QUADRATIC | {"replicates": 16, "n": [32, 64]}
    (first / "Ann & b>.yaml").write_text("# x < y & z\n" + yaml.safe_dump(study), "utf-8")
    shown = mcsel_command("run", "Ann & b>.yaml", cwd=first)
    assert len((shown.stdout + shown.stderr).splitlines()) <= 45 and "\x1b" not in shown.stdout
    assert "Shibata" not in shown.stdout and "excess error" in shown.stdout
    assert "--example" in mcsel_command("run", "Ann & b>.yaml", "--verbose", cwd=first).stdout

    page = (first / "results" / "Ann & b>" / "report.html").read_text("utf-8")
    text = {name: html.unescape(re.search(f'id="{name}">([^<]*)<', page)[1]) for name in ("file", "study", "command")}
    (second / text["file"]).write_text(text["study"], "utf-8")
    program, *arguments = shlex.split(text["command"])
    mcsel_command(*arguments, cwd=second)
    traces = [mcsel.open_trace(place / "results" / "Ann & b>") for place in (first, second)]
    assert program == "mcsel" and traces[0].equals(traces[1])
    assert f"Python {platform.python_version()}" in page


def test_many_criteria_and_conditions_still_fit_on_a_screen(tmp_path, capsys):
    criteria = [{"kind": "cv", "folds": folds, "label": f"cv{folds}"} for folds in range(2, 20)]
    vary = {"noise": {"problem.noise.sd": [0.1 * k for k in range(1, 17)]}}
    problem = QUADRATIC["problem"] | {"noise": {"kind": "gaussian", "sd": 1}}
    common = {"problem": problem, "training": None, "replicates": 4, "n": [32]}
    for name, changes in {"criteria": {"criteria": criteria}, "conditions": {"vary": vary, "criteria": "aic"}}.items():
        report_here(folder := run_here(tmp_path, name, **common, **changes))
        capsys.readouterr()
        print_study(folder)
        lines = capsys.readouterr().out.splitlines()
        assert 14 < len(lines) <= 42 and "more rows" in " ".join(lines)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("as n^-1.5.", 'as <span class="number">n<sup>−1.5</sup></span>.'),
        ("(7 ± 3)e-7", '<span class="number">(7 ± 3)×10<sup>−7</sup></span>'),
        ("<b> `a<b`", "&lt;b&gt; <code>a&lt;b</code>"),
    ],
)
def test_exponents_are_raised_and_text_stays_text(text, expected):
    assert typeset(text) == expected


def test_tables_keep_a_label_as_text(folder):
    tidy, summary = pd.read_csv(folder.tables / "summary.csv"), mcsel.open_summary(folder.path)
    row = tidy.query("quantity == 'regret' and n == 128 and delta == 0.5").set_index("criterion").loc[f"'{LABEL}"]
    assert row.estimate == pytest.approx(summary.regret.sel(criterion=LABEL, n=128, delta=0.5).item())
    assert r"\textless{}b\textgreater{}\$\textbackslash{}bad\$ 50\%\_" in (folder.tables / "league.tex").read_text(
        "utf-8"
    )
    assert r"\<b\>\$\\bad\$ 50%\_\|" in (folder.tables / "league.md").read_text("utf-8")


def test_a_figure_is_a_function_of_a_dataset(folder):
    figure = mcsel.figures.claim(mcsel.open_evidence(folder.path, "o_size"))
    regret = mcsel.open_summary(folder.path).regret.sel(criterion="o_limit", delta=0.5)
    assert figure.axes[0].lines[0].get_ydata() == pytest.approx(regret.values)
    figure.savefig(paper := io.BytesIO(), format="pdf")
    assert paper.getvalue().startswith(b"%PDF")
    assert {path.stem for path in folder.figures.glob("*.png")} == {path.stem for path in folder.figures.glob("*.svg")}
