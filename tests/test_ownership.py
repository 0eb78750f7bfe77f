"""mcsel never deletes or overwrites a file that it did not write."""

import pytest
from conftest import conclude, exit_code, run_here, simulate_here, write_study
from hypothesis import given
from hypothesis import strategies as st

import mcsel
from mcsel.simulation.admission import admit
from mcsel.storage.folder import Folder
from mcsel.storage.written import Written


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    "name",
    [
        *("report.html", "verdicts.json", "evidence.json", "plan.json", "logs/simulate.log", "figures", "tables"),
        *("summary.zarr/zarr.json", "trace.zarr/zarr.json"),
    ],
)
def test_a_file_in_the_way_is_named_before_any_work(name, tmp_path):
    mine = put(tmp_path / "paper" / name)
    assert name.partition("/")[0] in exit_code("run", write_study(tmp_path / "paper.yaml"), "--results", tmp_path)
    assert [path for path in (tmp_path / "paper").rglob("*") if path.is_file()] == [mine]
    assert mine.read_text() == "mine"


def test_an_edited_report_is_in_the_way(reported, tmp_path):
    reported.report.write_text(reported.report.read_text().replace("<h1>", "<h1>Notes on "))
    with pytest.raises(mcsel.InputError, match=r"would replace .*report\.html"):
        admit(tmp_path / "study.yaml", reported)


def test_a_changed_study_drops_its_stale_figures_and_nothing_else(reported, tmp_path):
    assert not exit_code("samples", reported.path)
    names = [
        "figures/o_size.svg",
        "figures/mine.png",
        "summary.zarr/a.txt",
        "samples.zarr/a.txt",
        "trace.zarr/a.partial",
    ]
    mine = {put(reported.path / name) for name in [*names, "trace.zarr/mine/zarr.json"]}
    simulate_here(write_study(tmp_path / "study.yaml", replicates=30), reported)
    places = (reported.figures, reported.tables, reported.summary, reported.samples)
    assert {file for place in places for file in place.rglob("*") if file.is_file()} <= mine
    conclude(reported)
    assert all(file.read_text() == "mine" for file in mine)


def test_samples_of_someone_else_are_not_replaced(tmp_path):
    mine = put(Folder(tmp_path / "results/study").samples / "zarr.json")
    assert "did not write it" in exit_code("samples", run_here(tmp_path).path)
    assert mine.read_text() == "mine"


NAMES = st.sampled_from(["a.csv", "a.mcsel.csv", "b.png", "deep/c.tex"])


@given(st.lists(st.one_of(NAMES, st.sets(NAMES), st.none()), max_size=8))
def test_whatever_the_order_of_edits_writes_and_discards_each_keeps_their_own(tmp_path_factory, events):
    root, theirs = tmp_path_factory.mktemp("shared"), {}
    written = Written(root, root / "record.json", list)
    for turn, event in enumerate(events):
        if isinstance(event, str):
            theirs[put(root / event, f"edit {turn}")] = f"edit {turn}"
        elif event is None:
            written.discard()
        else:
            contents = {root / name: f"{name} {turn}".encode() for name in sorted(event - {"a.mcsel.csv"})}
            written.write(contents)
            assert written.is_intact() and [file.read_bytes() for file in written.files()] == list(contents.values())
        assert {file: file.read_text() for file in theirs} == theirs
