import pkgutil
import re
import shlex
import subprocess

import pytest
from packaging.utils import parse_wheel_filename

from scripts import defects_page
from tests.support import ROOT, sweep

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def test_the_list_of_defects_is_that_of_the_known_defects_file():
    assert defects_page.PAGE.read_text() == defects_page.page(), "run python -m scripts.defects_page"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], file


def test_the_architecture_page_names_real_code():
    packages = "|".join(path.name for path in (ROOT / "sweep").iterdir() if path.is_dir())
    page = (ROOT / "docs" / "architecture.md").read_text()
    names, files = (re.findall(rf"`((?:{packages}){rest})`", page) for rest in (r"\.[\w.]+", r"/[\w./]+"))
    assert len(names) > 10 and all(pkgutil.resolve_name(f"sweep.{name}") for name in names)
    assert [file for file in files if not (ROOT / "sweep" / file).exists()] == []


def test_the_examples_name_wheels_that_can_be_installed():
    names = {name for page in PAGES for name in re.findall(r"/([\w.-]+\.whl)", page.read_text())}
    assert {parse_wheel_filename(name)[0] for name in names} == {"mxnet"}


@pytest.mark.ray
def test_the_tutorial_prints_what_it_shows(default_build, tmp_path):
    page = (ROOT / "docs" / "tutorial.md").read_text()
    (tmp_path / "my-clip.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    statuses = []
    for command, shown in re.findall(r"```console\n\$ sweep (.*?)\n(.*?)```", page, re.DOTALL):
        done = sweep(*shlex.split(command), cwd=tmp_path)
        statuses.append(done.returncode)
        printed = [line.strip() for line in done.stdout.splitlines()]
        assert [line for line in map(str.strip, shown.splitlines()) if line not in ("...", *printed)] == [], done.stdout
    assert statuses == [0, 1, 0, 0, 0]
    script = subprocess.run(
        [default_build.python, tmp_path / "clip_bug.py"], env=default_build.env, capture_output=True
    )
    assert (script.returncode, b"is WRONG" in script.stdout) == (1, True)
