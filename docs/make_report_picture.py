"""Remakes images/report.png from specs/people.lk. Needs the `test` extra and Chromium.

python -m docs.make_report_picture
"""

import tempfile
from pathlib import Path

import linkspec
from tests.browser import chromium, visit

DOCS = Path(__file__).parent
# Leaves the verdict and the histogram.
KEEP = "document.querySelectorAll('section:not(#verdict, #decisions)').forEach(part => part.remove())"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        linkspec.run(DOCS.parent / "specs" / "people.lk", out=folder)
        with visit(browser, Path(folder) / "report.html", device_scale_factor=1.25) as page:
            page.evaluate(KEEP)
            box = page.locator("main").bounding_box()
            clip = {"x": 0, "y": 0, "width": 1200, "height": box["height"] + box["y"] + 10}
            page.screenshot(path=DOCS / "images" / "report.png", full_page=True, clip=clip)


if __name__ == "__main__":
    main()
