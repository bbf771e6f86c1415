"""Remakes images/review.png from specs/people.lk. Needs the `test` extra and Chromium.

python -m docs.make_review_picture
"""

import tempfile
from pathlib import Path

import linkspec
from tests.browser import chromium, visit

DOCS = Path(__file__).parent


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        linkspec.run(DOCS.parent / "specs" / "people.lk", out=folder, report=False)
        path = linkspec.review(folder, sample=200).path
        with visit(browser, path, viewport={"width": 1040, "height": 730}) as page:
            # As far as the first pair, after a few, that shows each kind of mark.
            for number in range(200):
                different = page.locator("tr.different").count()
                if number > 5 and different == 1 and page.locator("tr.similar").count() > 1:
                    break
                page.keyboard.press("n" if different > 1 else "m")
            page.screenshot(path=DOCS / "images" / "review.png")


if __name__ == "__main__":
    main()
