import io
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from conftest import study_with

import mcsel
from mcsel.cli import main
from mcsel.tables.cells import read_cells
from mcsel.tables.design import build_design, encode_like
from mcsel.tables.dialect import Dialect

FRAME = pd.DataFrame(
    {
        "name": [f"plot {k}, north" for k in range(12)],
        "rain": np.arange(12) * 130.25 - 3.5,
        "soil": ["clay", "sand", "löss"] * 4,
        "year": 2020,
        "crop": np.arange(12) % 5 + 0.125,
    }
)
CSV = FRAME.to_csv(index=False)


def design(place, content, name="table.csv", target="crop", **dialect):
    (place / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return build_design(name, read_cells(place / name, Dialect(**dialect)), target)


def assert_clean(found):
    np.testing.assert_array_equal(found.x, np.c_[FRAME.rain, FRAME.soil == "löss", FRAME.soil == "sand"])
    np.testing.assert_array_equal(found.target, FRAME.crop)


def test_categories_are_encoded_and_unusable_columns_named(tmp_path):
    found = design(tmp_path, CSV)
    assert_clean(found)
    assert found.inputs == ["rain", "soil=löss", "soil=sand"]
    assert found.columns_left_out == {"name": "row labels", "year": "constant"}


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_csv(index=False, sep=";"),
        FRAME.to_csv(index=False, sep=";", decimal=","),
        FRAME.to_csv(index=False, decimal=","),
        FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
        FRAME.to_csv(index=False, sep=" ").replace(" 2020 ", "\t 2020   "),
        FRAME.to_csv(index=False, float_format="{:,.3f}".format),
        FRAME.to_csv(index=False, float_format="%.8E"),
        FRAME.to_csv(),
        FRAME.to_csv(sep=" ").lstrip('" '),
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.replace("\n", "\n\n,,,,\n"),
        CSV.replace("\n", ",\n"),
        CSV.replace("\n", ",\n").replace(",\n", "\n", 1),
        CSV.replace("rain", " RAIN ").replace("crop", "Crop").replace("clay", "Clay ", 1).replace("-3.5", "−3.5"),
        "Yields, by plot\n\n" + CSV,
        "Yields,,,,\n" + CSV,
    ],
    ids=range(16),
)
def test_other_ways_to_save_a_table_give_the_clean_result(content, tmp_path):
    assert_clean(design(tmp_path, content))


def test_spreadsheets_and_parquet(tmp_path):
    FRAME.to_excel(tmp_path / "table.xlsx", index=False, startrow=2, startcol=1)
    FRAME.to_parquet(tmp_path / "table.parquet")
    for name in ("table.xlsx", "table.parquet"):
        assert_clean(build_design(name, read_cells(tmp_path / name), "crop"))


@pytest.mark.parametrize("missing", ["?", "NA", ""])
def test_rows_with_a_missing_value_are_counted_only_in_columns_in_use(missing, tmp_path):
    found = design(tmp_path, CSV.replace("126.75", missing).replace('"plot 5, north"', missing))
    assert (len(found.x), found.rows_left_out) == (11, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV.replace("126.75", "12o.75"), "line 3, column 'rain': '12o.75' is not a finite number"),
        (CSV.replace("126.75", "inf"), "'inf' is not a finite number"),
        (FRAME.assign(rain=[f"${k}" for k in range(12)]).to_csv(), "'$0' is not a finite number"),
        (CSV.replace("126.75", '"126,75"'), "has a decimal comma, but"),
        (CSV.replace("126.75", "126,75"), "line 3: has 6 fields"),
        ("a;crop\n" + "".join(f"{k + 1},250;{k}\n" for k in range(12)), "may hold a decimal comma or thousands"),
        (FRAME.to_csv(index=False, header=False), "no header"),
        (CSV.replace("crop", "harvest"), "Choose from: name, rain, soil, year, harvest"),
        (CSV.replace("year", "rain").replace("2020", "1", 3), "2 columns named 'rain'"),
        (FRAME.assign(crop=1).to_csv(), "same in every row"),
        (FRAME[:4].to_csv(), "4 complete row(s)"),
        ("", "holds no table"),
        ("crop,a,name\n" + "1,2,x\n" * 20 + '3,4,"y\n' + "5,6,z\n" * 9, "line 22: a quote opens"),
        ("crop,a\n" + "".join(f"{k}7,5,{k % 3}\n" for k in range(12)), "no header names all its 3 columns"),
        (
            "a;crop\n" + "".join(f"{950 + 10 * k:,};{k}\n".replace(",", ".") for k in range(12)),
            "decimal point or thousands",
        ),
        (FRAME.assign(rain=[f"R$ {k % 2}.5" for k in range(12)]).to_csv(), "is not a finite number"),
    ],
    ids=lambda value: value[:24],
)
def test_doubtful_tables_get_a_message_that_names_the_cause(content, message, tmp_path):
    with pytest.raises(mcsel.InputError, match=re.escape(message)):
        design(tmp_path, content)


def test_a_dash_is_a_category_among_words_and_missing_among_numbers(tmp_path):
    found = design(tmp_path, FRAME.assign(soil=["+", "-"] * 6).to_csv().replace("126.75", "-"))
    assert (found.inputs, found.rows_left_out) == (["rain", "soil=-"], 1)


def test_one_column_is_enough_to_predict_from(tmp_path):
    (tmp_path / "new.csv").write_text("rain fall\n1,5\n20\n")
    x, _ = encode_like("new.csv", read_cells(tmp_path / "new.csv"), {"Rain fall": None}, decimal_comma=False)
    assert x.tolist() == [[1.5], [20]]


def saved(place, frame, suffix, target="crop", **dialect):
    path = place / f"table.{suffix}"
    {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[suffix](path, index=False)
    return build_design(path.name, read_cells(path, Dialect(**dialect)), target)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["Coût estimé", "Größe", "Año", "Prix €"])
def test_a_few_accents_are_enough(name, encoding, tmp_path):
    content = FRAME[["rain", "crop"]].to_csv(index=False, header=["rain", name]).encode(encoding)
    assert design(tmp_path, content, target=name).target.name == name


@pytest.mark.parametrize(("name", "encoding"), [("Plon żyta", "cp1250"), ("収量", "shift_jis"), ("é", "utf-16-le")])
def test_other_encodings_are_named(name, encoding, tmp_path):
    content = FRAME[["rain", "crop"]].to_csv(index=False, header=["rain", name]).encode(encoding)
    assert design(tmp_path, content, target=name, encoding=encoding).target.name == name
    with pytest.raises(mcsel.InputError, match="is not in the encoding ascii"):
        design(tmp_path, content, encoding="ascii")


@pytest.mark.parametrize("separator", ["\t", ", ", " , ", "; ", " | ", ",\t"])
@pytest.mark.parametrize("label", ["House {}", "{} High Street 2", "+44 20 {}"])
@pytest.mark.parametrize(("title", "name"), [("", "name"), ("Crops of 2020\n", "row"), ("", "Unnamed: 0")])
def test_spaces_in_cells_and_around_separators(separator, label, title, name, tmp_path):
    frame = FRAME.assign(name=[label.format(k) for k in range(12)]).rename(columns={"name": name})
    assert_clean(design(tmp_path, title + frame.to_csv(index=False).replace(",", separator)))


def test_blanks_and_tabs_may_be_mixed(tmp_path):
    content = "a b\tcrop\n" + "".join(f"{k} {k % 3}\t{k % 5}\n" for k in range(12))
    assert design(tmp_path, content).inputs == ["a", "b"]


def test_settings_settle_what_is_doubtful(tmp_path):
    content = "a:crop\n" + "".join(f"{k + 1},250:{k}\n" for k in range(12))
    assert design(tmp_path, content, separator=":", decimal=",").x[0, 0] == 1.25
    assert design(tmp_path, content, separator=":", decimal=".").x[0, 0] == 1250
    assert design(tmp_path, content.replace(",", "."), separator=":", decimal=",").x[0, 0] == 1250
    with pytest.raises(mcsel.InputError, match=r"'0\.125' is not a finite number with a decimal comma"):
        design(tmp_path, CSV, decimal=",")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
@pytest.mark.parametrize("rain", [[1.125, 2.375] * 6, [37.125, *range(200, 211)]])
def test_stored_numbers_are_never_guessed_at(suffix, rain, tmp_path):
    frame = pd.DataFrame({"rain": rain, "text": [f"{k},5" for k in range(12)], "crop": range(12)})
    np.testing.assert_array_equal(saved(tmp_path, frame, suffix).x, np.c_[rain, np.arange(12) + 0.5])


def test_stored_numbers_beside_text_and_as_decimals(tmp_path):
    mixed = FRAME.assign(rain=[1.125, "2,5", "NA", 0, *range(8)])
    assert saved(tmp_path, mixed, "xlsx").x[:3, 0].tolist() == [1.125, 2.5, 0]
    exact = FRAME.assign(rain=[Decimal("1.125"), None, *map(Decimal, range(10))])
    assert saved(tmp_path, exact, "parquet", decimal=",").x[:2, 0].tolist() == [1.125, 0]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("soil", [["EU", "NA", "AS"], ["Europe", "NA", "Asia"], ["K", "Na", "Ca"], ["a", "null", "b"]])
def test_a_category_may_be_spelt_like_a_gap(soil, suffix, tmp_path):
    found = saved(tmp_path, FRAME.assign(soil=soil * 4), suffix)
    assert (len(found.x), found.encoding["soil"]) == (12, sorted(map(str.lower, soil)))


def test_na_among_words_is_a_gap_where_the_table_shows_it(tmp_path):
    frame = pd.concat([FRAME] * 2, ignore_index=True).astype(object)
    frame.loc[0, "soil"] = "NA"
    assert saved(tmp_path, frame, "csv").rows_left_out == 1
    assert saved(tmp_path, frame, "csv", missing="").rows_left_out == 0
    frame.loc[:3, "soil"] = "NA"
    assert "'NA' in column 'soil' is read as a category" in saved(tmp_path, frame, "csv").remarks()[-1]
    assert saved(tmp_path, frame, "csv", missing="NA").rows_left_out == 4
    assert saved(tmp_path, frame, "csv", target="soil").rows_left_out == 4
    frame.loc[9, "rain"] = "NA"
    assert saved(tmp_path, frame, "csv").rows_left_out == 5
    assert saved(tmp_path, frame.assign(soil=["EU", "NA"] * 12), "csv").rows_left_out == 1


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_number_may_mark_a_gap(suffix, tmp_path):
    assert saved(tmp_path, FRAME.assign(rain=[-999, *range(11)]), suffix, missing=-999).rows_left_out == 1


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_hidden_sheets_are_ignored(state, tmp_path):
    with pd.ExcelWriter(tmp_path / "table.xlsx") as writer:
        FRAME[::-1].to_excel(writer, sheet_name="old", index=False)
        FRAME.to_excel(writer, sheet_name="new", index=False)
        writer.book.active, writer.book["old"].sheet_state = 1, state
    assert_clean(build_design("table", read_cells(tmp_path / "table.xlsx"), "crop"))


@pytest.mark.parametrize("note", ["a, b, c, d, e\nf, g, h, i, j", 'sizes 1, 2, 3,\r\n\r\n4, 5, and "6"'])
@pytest.mark.parametrize("order", [["name", "rain", "soil", "crop"], ["rain", "soil", "crop", "name"]])
def test_a_quoted_cell_may_hold_line_breaks_and_commas(note, order, tmp_path):
    frame = FRAME.assign(name=[f"{note} {k}" if k % 2 else f"plot {k}" for k in range(12)])
    assert_clean(design(tmp_path, frame[order].to_csv(index=False)))


@pytest.mark.parametrize("rest", ['5,6,z\n7,8,9"\n', '5,6,"\n', '5,6,"a, b"\n', "5,6,z\n" * 30_000], ids=range(4))
def test_a_stray_quote_never_swallows_rows_unseen(rest, tmp_path):
    with pytest.raises(mcsel.InputError, match="line 22: a quote opens"):
        design(tmp_path, "crop,a,name\n" + "1,2,x\n" * 20 + '3,4,"y\n' + rest)


@pytest.mark.parametrize(
    "style",
    ["%F", "%d.%m.%Y", "%m/%d/%y %I:%M %p", "%FT%T.000Z", "%d-%b-%y", "%b %d, %Y", "%d %B %Y", "%Y-%m", "%H:%M", None],
)
def test_dates_are_left_out_and_named(style, tmp_path):
    days = pd.date_range("2020-01-05", periods=12, freq="1001h")
    frame = FRAME.assign(sown=days.strftime(style) if style else days)
    for suffix in ("csv",) if style else ("csv", "xlsx", "parquet"):
        found = saved(tmp_path, frame, suffix)
        assert_clean(found)
        assert found.columns_left_out["sown"] == "dates or times"
    with pytest.raises(mcsel.InputError, match="'sown' holds dates"):
        saved(tmp_path, frame, "csv", target="sown")


def test_predict_answers_every_row(tmp_path, capsys):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"mi región": rng.choice(["EU", "NA"], 60), "y": rng.choice([-1, 1], 60)})
    frame.to_csv(table := tmp_path / "t.csv", index=False, sep=":", encoding="cp850")
    model, options = str(tmp_path / "m.json"), ["--encoding", "cp850", "--separator", ":"]
    with pytest.raises(SystemExit, match=r"^$"):
        main(["select", str(table), "--target", "y", "--machine", "linear", "--model", model, *options])
    table.write_text("mi región\nNA\nSouth America\n?\nEU\n", "cp850")
    capsys.readouterr()
    with pytest.raises(SystemExit, match=r"^$"):
        main(["predict", model, str(table), *options[:2]])
    out, err = capsys.readouterr()
    predicted = pd.read_csv(io.StringIO(out), dtype=str).predicted_y
    assert len(predicted) == 4 and set(predicted) <= {"-1", "1"}
    assert "'South America' in column 'mi región' are predicted without it; the first is on line 3" in err


def table_study(loss, **problem):
    return study_with(problem={"kind": "table", **problem}, machine={"kind": "linear", "d": [1, 2]}, loss=loss)


def test_a_study_says_how_its_table_is_written(tmp_path):
    (tmp_path / "t.txt").write_text("ż:y\n" + "".join(f"{k + 1},250:{k}\n" for k in range(12)), "cp1250")
    problem = {"path": tmp_path / "t.txt", "target": "y", "features": "ż", "scale": "none", "encoding": "cp1250"}
    study = table_study("kl", **problem, separator=":", decimal=",")
    assert study.problem.population(None).x[0, 0] == 1.25
    for name, wrong in {"encoding": "utf-9", "separator": "ab", "decimal": ";"}.items():
        with pytest.raises(mcsel.InputError, match=f"problem.{name}"):
            table_study("square", **problem | {name: wrong})


@pytest.mark.parametrize("dataset", ["iris", "wine", "breast_cancer", None])
def test_kl_never_regresses_on_class_codes_unasked(dataset, tmp_path):
    FRAME.assign(crop=[2, 4] * 6).to_csv(tmp_path / "t.csv")
    problem = {"dataset": dataset} if dataset else {"path": tmp_path / "t.csv", "target": "crop"}
    with pytest.raises(mcsel.InputError, match=r"class codes .*`positive: \d`.*kl_gaussian"):
        table_study("kl", **problem)
    assert table_study("kl", **problem, positive=1).loss.kind == "kl_bernoulli"
    for loss in ("kl_gaussian", "square"):
        assert "class codes" in table_study(loss, **problem).problem.remarks()[-1]
    assert table_study("kl", dataset="diabetes").loss.kind == "kl_gaussian"
