import re

import numpy as np
import pandas as pd
import pytest

import mcsel
from mcsel.tables.cells import read_cells
from mcsel.tables.design import build_design, encode_like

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


def design(place, content, name="table.csv", target="crop"):
    (place / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return build_design(name, read_cells(place / name), target)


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
