"""The manual, the notebooks and the package do what they say."""

import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys

import jsonschema
import nbformat
import pandas as pd
import pytest
from conftest import ROOT, compiled, mcsel_command, with_latex
from ruamel.yaml import YAML

from mcsel.base.validation import validated
from mcsel.cli import main
from mcsel.cli.arguments import build_parser
from mcsel.runner.driver import Config
from mcsel.study.design import design_of

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("mcsel "))
    return [shlex.split(line, comments=True)[1:] for line in lines]


@pytest.fixture
def clone(tmp_path, quadratic, monkeypatch):
    shutil.copytree(quadratic.path, tmp_path / "results/polynomial")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(python|yaml|sh)", page.read_text("utf-8")) and page.stem != "factors"],
    ids=lambda page: page.stem,
)
def test_examples_run(page, clone):
    namespace = {"__name__": "example"}
    for code in blocks(page, "python"):
        exec(code, namespace)
    for settings in map(YAML(typ="safe").load, blocks(page, "yaml")):
        if "studies" in settings:
            assert validated(Config, settings, page.name)
        else:
            assert design_of(settings, page.name, folder=DOCS / "examples")
    assert all(build_parser().parse_args(arguments).handler for arguments in commands(page))


@with_latex
def test_one_study_file_becomes_a_papers_table_and_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, namespace = DOCS / "factors.md", {}
    (tmp_path / "selection.yaml").write_text(blocks(page, "yaml")[0])
    for arguments in commands(page):
        mcsel_command(*arguments)
    for code in blocks(page, "python"):
        exec(code, namespace)
    text, fonts = compiled(blocks(page, "latex")[0], tmp_path)
    assert all(word in text for word in ("Mean excess error", "snr = 0.5", "aicc", "The best."))
    assert "TrueType" in fonts and "Type 3" not in fonts


def test_the_commands_for_own_data_run(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(rng.normal(size=(40, 3)), columns=["area", "rooms", "price"]).to_csv("houses.csv", index=False)
    for arguments in commands(DOCS / "own-data.md"):
        with pytest.raises(SystemExit) as ending:
            main(arguments)
        assert not ending.value.code
    assert len(pd.read_csv("predictions.csv")) == 40


def test_the_page_on_extending_shows_the_examples_that_are_tested():
    page = (DOCS / "extending.md").read_text("utf-8")
    assert all(path.read_text("utf-8") in page for path in (DOCS / "examples").glob("*.*"))


@pytest.mark.parametrize("path", sorted(DOCS.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_run(path, clone):
    (clone / "docs/notebooks").mkdir(parents=True)
    notebook = shutil.copy(path, clone / "docs/notebooks")
    subprocess.run([sys.executable, "-m", "jupyter", "execute", "--inplace", notebook], check=True, capture_output=True)
    assert all(cell.execution_count for cell in nbformat.read(notebook, 4).cells if cell.cell_type == "code")


def test_the_site_builds_without_warnings(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_reference_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "scripts/write_references.py"))["references"]().items():
        # A schema's wording depends on pydantic's version, so the next test checks what it accepts instead.
        assert path.suffix == ".json" or path.read_text("utf-8") == text, f"run scripts/write_references.py for {path}"


def test_the_schemas_accept_the_shipped_files_and_refuse_faults():
    study, config = (
        json.loads((ROOT / f"workflow/schemas/{name}.schema.json").read_bytes()) for name in ("study", "config")
    )
    load = YAML(typ="safe").load
    jsonschema.validate(load(ROOT / "config/config.yaml") | {"cluster": load(ROOT / "config/slurm.yaml")}, config)
    for path in [*ROOT.glob("config/studies/*.yaml"), *DOCS.glob("examples/*.yaml")]:
        jsonschema.validate(load(path), study)
    for fault in ({"replicate": 3}, {"criteria": ["oo"]}, {"training": {"rate": -1, "epochs": 1}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(load(path) | fault, study)


def test_a_wheel_built_from_the_sdist_runs_a_first_study_anywhere(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT], check=True, capture_output=True
    )
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site packages", "zip")
    assert (tmp_path / "site packages/mcsel/py.typed").exists()
    (place := tmp_path / "my work").mkdir()
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site packages")}
    for arguments in commands(DOCS / "index.md"):
        done = subprocess.run(
            [sys.executable, "-m", "mcsel", *arguments], cwd=place, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
    assert (place / "results/study/report.html").exists()
    assert list((tmp_path / "site packages").rglob("*.nbi")), "the wheel's own kernels were not the ones compiled"
