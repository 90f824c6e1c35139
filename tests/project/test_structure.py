import re
from collections import Counter

from tests.support import ROOT

SOURCES = {path.relative_to(ROOT / "sweep"): path.read_text() for path in (ROOT / "sweep").rglob("*.py")}


def test_only_the_framework_drives_mxnet():
    """import-linter cannot see into rendered text."""
    drives = re.compile(
        r"autograd\.(record|backward)\(|hybridize\(|(?<!reserved)\._?bind\b|\bmx\.(nd|sym|gluon)\.\w+\("
    )
    assert {path.parts[0] for path, text in SOURCES.items() if drives.search(text)} == {"framework"}


def test_no_class_name_has_two_meanings():
    names = Counter(name for text in SOURCES.values() for name in re.findall(r"^class _?(\w+)", text, re.M))
    assert [name for name, uses in names.items() if uses > 1] == []
