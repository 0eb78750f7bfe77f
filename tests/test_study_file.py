import re

import pytest
from conftest import ROOT, mcsel_command, write_study

import mcsel
from mcsel.base.validation import validated
from mcsel.runner.driver import Config
from mcsel.simulation.admission import admit
from mcsel.storage.folder import Folder

CLEAN = (ROOT / "config/studies/polynomial.yaml").read_text()


def admitted(place, text):
    (place / "study.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return admit(place / "study.yaml", Folder(place / "results/study")).design.shared


@pytest.mark.parametrize("path", sorted((ROOT / "config/studies").glob("*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_study_is_valid(path, tmp_path):
    assert admit(path, Folder(tmp_path)).design.shared.replicates >= 50


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("0.05", "5e-2").replace("800", "8e2"),
        CLEAN.replace("0.05", '"0.05"').replace("0.25", "1/4"),
        CLEAN.replace("seed", "Seed").replace("uniform", "Uniform").replace("square", "SQUARE"),
        CLEAN.replace("64, 256", "256, 64"),
        CLEAN.replace(", ", ",").replace(",sd", ", sd").replace(",d", ", d").replace(",radius", ", radius"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
    ],
    ids=["exponents", "quotes and fractions", "case", "order", "tight commas", "windows", "utf-16"],
)
def test_ordinary_spellings_give_the_same_study(text, tmp_path):
    assert admitted(tmp_path, text).model_dump() == admitted(tmp_path, CLEAN).model_dump()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("replicates:", "replicate:", "line 3: replicate: unknown key. Did you mean 'replicates'?"),
        ("sd:", "std:", "line 8: problem.noise.std: unknown key. Did you mean 'sd'?"),
        ("radius", "raduis", "training.start.raduis: unknown key. Did you mean 'radius'?"),
        ("o_limit", "o_limt", "criteria[1]: 'o_limt' is unknown. Did you mean 'o_limit'?"),
        ("c]", "{kind: c, mue: 1}]", "criteria[2].mue: unknown key. Did you mean 'mu'?"),
        ("c]", "o]", "o is listed twice"),
        ("0.05", "fast", "line 12: training.rate: should be a number, not 'fast'"),
        ("0.05", "0,05", "write a point for decimals"),
        ("0.05", ".nan", "training.rate: should be"),
        ("800", "true", "replicates: should be a number, not true"),
        ("800", "20.5", "replicates: should be a valid integer"),
        ("800", "2.000", "is '2.000' a decimal or thousands"),
        ("[64, 256, 1024, 4096, 16384]", "[]", "n: is empty"),
        ("1024,", "2.000,", "is '2.000' a decimal or thousands"),
        ("[0.5, 0.8,", "[0,5, 0.8,", "is '0,5' one number or two?"),
        ("1024,", "1,024,", "is '1,024' one number or two?"),
        ("[0.5, 0.8, 0.6]", "[0,5, 0,8, 0,6]", "is '0,5' one number or two?"),
        ("0.25, 0.5]", "0.25, 0.6]", "training.start.delta[1]: should be less than or equal to 0.5, not 0.6"),
        ("0.25, 0.5]", "0]", "training.start.delta[0]: should be greater than 0"),
        ("seed: 1", "seed: 1\nseed: 2", "duplicate key"),
        ("  rate", "\trate", "indent with spaces"),
        ("square", "zero_one", "descent cannot train on zero_one"),
        ("square", "kl_bernoulli", "needs class labels"),
        ("[64,", "[100000000,", "GiB of memory"),
        ("800", "100000000", "MB free"),
        ("seed: 1", "seed: " + "[" * 500, "limit of 16 levels"),
        ("seed: 1", "a: &a [1, 1]\n" + "".join(f"k{k}: &a [*a, *a]\n" for k in range(40)), "50,000 values"),
        ("seed: 1", "#" * 300_000, "larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named_once_with_its_place(old, new, message, tmp_path):
    with pytest.raises(mcsel.InputError, match=re.escape(message)) as caught:
        admitted(tmp_path, CLEAN.replace(old, new))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"problem": {"kind": "table", "path": "none.csv", "target": "y"}}, "none.csv: No such file"),
        ({"problem": {"kind": "table", "dataset": "diabetes", "features": ["bmii"]}}, "Did you mean 'bmi'"),
        ({"problem": {"kind": "table", "dataset": "diabetes"}}, "a polynomial reads one input, but the problem has 10"),
        ({"loss": "smooth_01", "criteria": ["aic"]}, "aic does not apply: it needs a likelihood"),
        ({"n": [3], "criteria": ["cv"]}, "cv cannot split n = 3"),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(changes, message, tmp_path):
    with pytest.raises(mcsel.InputError, match=message):
        admit(write_study(tmp_path / "study.yaml", **changes), Folder(tmp_path / "out"))


def test_one_bad_study_stops_all_work(tmp_path):
    studies = write_study(tmp_path / "good.yaml"), write_study(tmp_path / "bad.yaml", n=[])
    done = mcsel_command("run", *studies, cwd=tmp_path, check=False)
    assert done.returncode and not done.stdout and len(done.stderr.splitlines()) == 1
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("cluster", "message"),
    [
        ("slrum", "Did you mean 'slurm'"),
        ({"kind": "slurm", "job": 3}, "Did you mean 'jobs'"),
        ({"kind": "slurm", "walltime": 36000}, "in quotes"),
        ({"kind": "pbs", "options": {"security": False}}, "mcsel sets security itself"),
    ],
)
def test_cluster_settings_are_checked(cluster, message):
    with pytest.raises(mcsel.InputError, match=message):
        validated(Config, {"studies": ["a.yaml"], "cluster": cluster}, "configuration")
