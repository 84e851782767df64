"""The HTML report, in a real browser."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from cogito.store.runs import Runs
from tests.kit import cogito
from tests.made import made_exam, only, store

NAME = "<script>document.title='ran'</script> $x^$ \"q\" " + "w" * 40
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="chromium is not on PATH")
def test_the_report_reads_well_wide_and_narrow_with_no_network():
    others = [made_exam(only(accuracy=0.9, cost={"size": n + 1}), name=f"d{n}") for n in range(30)]
    runs = Runs(Path("runs.db").absolute(), create=True)
    store(runs, *others, made_exam(only("keyed", accuracy=0.6), name=NAME, seeds=3))
    cogito("report", "-o", "out.html")
    address, requests = Path("out.html").absolute().as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        for width in (1280, 360):
            page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
            page.on("request", lambda request: requests.append(request.url))
            page.goto(address)
            assert page.inner_text("h1").strip() == f"{NAME} on quick: promising"
            assert "keyed is failed" in page.inner_text("#reasons")
            assert page.locator("#reasons").bounding_box()["y"] < 400
            assert page.locator("script").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            widths = page.evaluate("[...document.images].map(i => i.naturalWidth && i.width)")
            assert len(widths) > 10 and min(widths) >= 280
            assert page.locator("h2").all_inner_texts() == [
                "The ladder",
                "By load",
                "Learning curves",
                "By letter",
                "By length",
                "By depth",
                "The board",
            ]
            assert not page.get_by_text("d9", exact=True).is_visible()
            page.get_by_text("The other 6").click()
            assert page.get_by_text("d9", exact=True).is_visible()
    assert {url for url in requests if not url.startswith("data:")} == {address}
