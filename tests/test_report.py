import io
import json
import os
import shutil

import pandas as pd
import pytest
from conftest import needs, report_here, run_here
from selenium import webdriver
from selenium.webdriver.support.ui import Select, WebDriverWait

import mcsel
from mcsel.report.pages import write_index

NAME = "<img src=x onerror=alert(1)> & #1"
LABEL = '=1+1 </script><b>$\\bad$ 50%_|"'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    criteria = ["o", "o_limit", "c", {"kind": "bic", "label": LABEL}]
    folder = run_here(tmp_path_factory.mktemp("report"), NAME, replicates=60, n=[32, 128, 512], criteria=criteria)
    report_here(folder)
    write_index(folder.path.parent)
    return folder


@pytest.fixture
def browser(monkeypatch):
    monkeypatch.setenv("SE_OFFLINE", "true")  # Never download a driver.
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = ["disable-gpu", "disable-quic", "disable-background-networking", "disable-component-update", "disable-sync"]
    for flag in ["headless", "no-first-run", "window-size=1200,900", *quiet] + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@needs(shutil.which("chromium") and shutil.which("chromedriver"), "Debian's chromium and chromium-driver")
def test_a_report_works_offline_in_a_browser(folder, browser):
    def drawn(state):
        WebDriverWait(browser, 30).until(
            lambda _: browser.execute_script("return document.body.dataset.drawn") == state
        )

    browser.get((folder.path.parent / "index.html").as_uri())
    browser.find_element("link text", NAME).click()
    drawn("2,1,1")  # The largest n and δ, and the best size.
    assert browser.find_element("tag name", "h1").text == NAME
    for name, text in {"n": "128", "delta": "0.25", "d": "5"}.items():
        Select(browser.find_element("id", name)).select_by_visible_text(text)
    drawn("1,0,3")

    expected = mcsel.open_summary(folder.path).sel(n=128, delta=0.25, d=5)
    shown = browser.execute_script("return document.getElementById('curves').data[1].y")
    assert shown == pytest.approx((expected.generalization_error - 0.25).values)
    (rows,) = [body for body in browser.find_elements("css selector", "#league tbody") if body.is_displayed()]
    assert rows.get_attribute("data-n") == "128" and LABEL in rows.text
    assert LABEL in browser.find_element("id", "surface").get_attribute("textContent")
    curves = browser.find_element("id", "curves")
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", curves)
    webdriver.ActionChains(browser).move_to_element(curves).move_by_offset(2, 2).perform()
    WebDriverWait(browser, 10).until(lambda _: "±" in curves.get_attribute("textContent"))

    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
    assert {url.partition(":")[0] for url in urls} <= {"file", "data", "blob"}
    assert sum(url.startswith("file:") for url in urls) == 2
    assert folder.report.stat().st_size < 10**7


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
