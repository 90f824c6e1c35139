import re

import pytest

from scripts import defects_page
from tests.support import ROOT


def test_the_list_of_defects_is_that_of_the_known_defects_file():
    assert defects_page.PAGE.read_text() == defects_page.page(), "run python -m scripts.defects_page"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
