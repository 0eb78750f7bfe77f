import json
import os
import re
import shutil

import pytest
from conftest import NETWORK, QUADRATIC, needs, report_here, run_here
from selenium import webdriver
from selenium.webdriver.support.ui import Select, WebDriverWait
from test_report import LABEL, NAME

import mcsel
from mcsel.report.index import write_index

pytestmark = needs(shutil.which("chromium") and shutil.which("chromedriver"), "Debian's chromium and chromium-driver")
MANY = ["o", "o_limit", "o_loo", "o_path", "c", "aic", "aicc", "cp", "gcv", "cv", "holdout"]
STUDIES = {
    NAME: {"criteria": [*MANY, {"kind": "bic", "label": LABEL}], "n": [32, 128, 512]},
    "factors": {
        "problem": QUADRATIC["problem"] | {"noise": {"kind": "gaussian", "sd": 1}},
        "training": None,
        "criteria": ["o_limit", "c", "aic", "cv"],
        "n": [32, 128, 512],
        "vary": {"noise": {"problem.noise.sd": [0.25, 0.5, 1]}},
    },
    "network": NETWORK | {"n": [64, 256, 1024]},
}
# What sticks out past the window's edge, leaving aside the charts' own clipped layers.
TOO_WIDE = """return [...document.querySelectorAll("body *:not(svg *)")]
    .filter((each) => each.getBoundingClientRect().right > document.documentElement.clientWidth + 1)
    .filter((each) => each.checkVisibility()).map((each) => each.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    place = tmp_path_factory.mktemp("pages")
    for name, study in STUDIES.items():
        report_here(folder := run_here(place, name, **study, replicates=60))
    write_index(folder.path.parent)
    return folder.path.parent


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = ["disable-gpu", "disable-quic", "disable-background-networking", "disable-component-update", "disable-sync"]
    for flag in ["headless", "no-first-run", "hide-scrollbars", *quiet] + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def visit(browser, page, *, phone=False, theme="light", scripts=True):
    screen = {"width": 390 if phone else 1200, "height": 850, "deviceScaleFactor": 1, "mobile": phone}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": phone})
    browser.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": theme}]}
    )
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})
    browser.get(page.as_uri())
    if scripts and page.name == "report.html":
        drawn(browser)


def drawn(browser, state=None):
    def is_drawn(_):
        found = browser.execute_script("return document.body.dataset.drawn")
        return found == state if state else found

    WebDriverWait(browser, 30, 0.05).until(is_drawn)


def brightness(browser, colour):
    css = browser.execute_script(f"return getComputedStyle(document.body).{colour}")
    return sum(map(int, re.findall(r"\d+", css)[:3])) / 765


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("phone", [False, True], ids=["desktop", "phone"])
@pytest.mark.parametrize("name", [*STUDIES, "index"], ids=["criteria", "factors", "network", "index"])
def test_a_page_fits_its_screen_and_theme(results, browser, name, phone, theme):
    visit(browser, results / ("index.html" if name == "index" else f"{name}/report.html"), phone=phone, theme=theme)
    browser.execute_script("for (const each of document.querySelectorAll('details')) each.open = true")
    assert browser.execute_script("return document.documentElement.scrollWidth") == (390 if phone else 1200)
    assert browser.execute_script(TOO_WIDE) == []
    contrast = brightness(browser, "backgroundColor") - brightness(browser, "color")
    assert contrast > 0.6 if theme == "light" else contrast < -0.6
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    links = browser.execute_script(
        "return [...document.querySelectorAll('a[href^=\"#\"]')].map((a) => a.hash.slice(1))"
    )
    assert set(links) <= set(browser.execute_script("return [...document.querySelectorAll('[id]')].map((a) => a.id)"))
    text = browser.execute_script("return document.body.innerText").partition("To reproduce it\n\nmcsel is")[0]
    assert not re.findall(r"\de-\d|n\^|± 0(?![.\d])", text)
    assert not (phone and "Hover" in text)
    if name != "index":
        assert browser.find_element("id", "league").location["y"] < (1200 if phone else 850)


@pytest.mark.parametrize("name", STUDIES, ids=["criteria", "factors", "network"])
def test_without_scripts_tables_keep_their_labels_and_figures_show(results, browser, name):
    visit(browser, results / name / "report.html", scripts=False)
    assert not browser.find_element("id", "explorer").is_displayed()
    league = browser.find_element("css selector", "#league table").text
    assert "n = " in league and "o_limit" in league
    figures = browser.find_elements("css selector", "#figures img")
    assert figures and all(figure.is_displayed() and figure.size["height"] > 100 for figure in figures)


def test_the_explorer_shows_the_summary_and_needs_no_network(results, browser):
    visit(browser, results / "index.html")
    browser.get_log("performance")
    browser.find_element("link text", NAME).click()
    drawn(browser, "0,2,1,0,1")  # The largest n and δ, and the best size.
    assert browser.find_element("tag name", "h1").text == NAME
    for name, text in {"n": "128", "delta": "0.25", "d": "5"}.items():
        Select(browser.find_element("id", name)).select_by_visible_text(text)
    drawn(browser, "0,1,0,0,3")

    expected = mcsel.open_summary(results / NAME).generalization_error.sel(n=128, delta=0.25) - 0.25
    shown = browser.execute_script("return document.getElementById('curves').data[1].customdata")
    assert shown == pytest.approx(expected.sel(d=5).values)
    assert f"size d = {expected.min('t').idxmin().item():g}," in browser.find_element("id", "best").text
    best = expected.sel(d=5).idxmin().item()
    assert (f"epoch {best:g}," if best < float("inf") else "the end") in browser.find_element("id", "best-here").text
    assert {each.text for each in browser.find_elements("class name", "setting")} == {": n = 128, δ = 0.25"}
    assert LABEL in browser.find_element("id", "league").text
    assert LABEL in browser.find_element("id", "surface").get_attribute("textContent")
    curves = browser.find_element("id", "curves")
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", curves)
    webdriver.ActionChains(browser).move_to_element(curves).move_by_offset(2, 42).perform()
    WebDriverWait(browser, 10).until(lambda _: "±" in curves.get_attribute("textContent"))

    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
    assert {url.partition(":")[0] for url in urls} <= {"file", "data", "blob"}
    assert sum(url.startswith("file:") for url in urls) == 1


def test_the_explorer_counts_limits_that_were_not_found(results, browser):
    visit(browser, results / "network" / "report.html")
    counts = mcsel.open_summary(results / "network").status_count.sel(condition="no_limit").isel(n=-1, delta=-1, t=-1)
    assert f"{counts.max().item()} at d = {counts.idxmax().item():g}" in browser.find_element("id", "no-limit").text


def test_the_index_links_each_verdict_to_its_evidence(results, browser):
    visit(browser, results / "index.html")
    link = browser.find_element("css selector", "a.badge.holds")
    claim = link.find_element("xpath", "ancestor::tr//code").text
    link.click()
    assert claim in browser.find_element("css selector", ":target").text
    browser.find_element("partial link text", "All studies").click()
    assert browser.find_element("tag name", "h1").text == "Studies"
