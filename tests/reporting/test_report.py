import re
import shutil

import pytest
from playwright.sync_api import sync_playwright
from samples import bscan, dicom, save

from cnvtool.reporting import report

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens a report offline, and fails on any script error or failed request."""
    page, faults = browser.new_context(offline=True).new_page(), []
    for event in ("pageerror", "requestfailed", "dialog"):
        page.on(event, lambda fault: faults.append(fault))

    def go(folder):
        page.goto((folder / "report.html").as_uri())
        return page

    yield go
    assert not faults


def shows_a_picture(page, selector):
    page.wait_for_function("(selector) => document.querySelector(selector).naturalWidth > 0", arg=selector)
    return page.locator(selector).first.is_visible()


@pytest.mark.parametrize("kind", ["eye", "volume"])
def test_one_case_is_self_contained_and_prints_on_one_page(visit, classify, assess, pair, tmp_path, kind):
    out = tmp_path / "out"
    if kind == "eye":
        assess(*pair, "--fov-mm", 3, "--out", out)
    else:
        classify(dicom(tmp_path / "v.dcm", [bscan("normal"), bscan("type1")] * 2), "--out", out)
    shutil.rmtree(out / "pictures")
    page = visit(out)
    assert shows_a_picture(page, ".painted") and not page.is_visible(".plain")
    page.uncheck("figure input")
    assert shows_a_picture(page, ".plain") and not page.is_visible(".painted")
    assert page.inner_text("body").count("not a medical device") == 1
    assert ("Dark halo" if kind == "eye" else "deciding frames") in page.text_content("main")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1


def test_a_batch_sorts_filters_and_opens_cases(visit, classify, scans, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_EMBEDDED", 2)
    hostile = "z<img src=x onerror=alert(1)>.png"
    save(scans / hostile, bscan("normal") * 0)
    classify(scans, "--out", tmp_path / "out")
    page = visit(tmp_path / "out")

    def names():
        return [
            text.rpartition("/")[2] for text in page.locator("#cases tbody tr:visible td:first-child").all_inner_texts()
        ]

    assert hostile in names()[:-2] and names()[-2:] == ["scan1.png", "scan4.png"]
    page.click("th:has-text('Scan')")
    assert names() == sorted(names())
    page.select_option("#status", "no_cnv")
    assert names() == ["scan1.png", "scan4.png"]
    page.fill("#search", "SCAN4")
    assert names() == ["scan4.png"]
    page.click("#cases tbody tr:visible")
    assert "No CNV seen" in page.inner_text("dialog") and shows_a_picture(page, "dialog .painted")
    assert page.get_attribute("dialog .painted", "src").startswith("pictures/")
