"""The report, in a real browser."""

import ast
import io
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from sweep.analysis.report import scripts
from sweep.analysis.report.page import write_report
from sweep.model.verdict import Verdict
from sweep.store.reader import EVERY_TARGET
from tests.analysis.judging import judged_run
from tests.analysis.planting import MKLDNN, NATIVE, SMALL, bias_without_weight, plant
from tests.support import sweep

pytestmark = pytest.mark.xdist_group("report")

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
TWO_SPECS = f"""{SMALL}---
name: clipping
op: clip
params: {{a_min: 0, a_max: 0.5}}
inputs: {{data: [40, 40]}}
---
name: sound
op: exp
inputs: {{data: [3]}}
"""


def rule(case):
    if case.spec == "clipping":
        return {"grad:data": case.data == "add" and "add_overwrote"}
    if case.spec == "sound":
        return "unsupported" if case.data == "add" else None
    return bias_without_weight(case) if case.backend == "mkldnn" and case.channels == 16 else None


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET.split(), "--disable-sync"])


@pytest.fixture
def opened(browser):
    """Opens a page on a laptop's screen. Any error, dialog or request for another file fails the test."""
    faults = []
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.set_default_timeout(120_000)
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.endswith(".html") or faults.append(request.url))

    def open_(path):
        page.goto(path.as_uri())
        return page

    yield open_
    page.close()
    assert not faults


def reported(folder):
    write_report([folder], EVERY_TARGET, folder.with_suffix(".html"))
    return folder.with_suffix(".html")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return reported(plant(tmp_path_factory.mktemp("report") / "run", rule, TWO_SPECS, (MKLDNN, NATIVE)))


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(f"{selector}:visible").all_inner_texts()]


def test_the_verdict_the_defects_and_the_matrix(opened, report):
    page = opened(report)
    assert texts(page, "#verdict") == ["✗ 2 defects"]
    assert texts(page, ".defect summary b") == ["clip", "Convolution"]
    assert texts(page, "#matrix tbody tr") == [
        "clip ✗ 1 of 3 ✗ 1 of 3",
        "Convolution ✗ 24 of 432 ✓ 432",
        "exp ✓ 2 \N{EN DASH} 1 ✓ 2 \N{EN DASH} 1",
    ]
    for width in (1366, 1024, 420):
        page.set_viewport_size({"width": width, "height": 768})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_heat_map_and_the_axes_show_where_it_fails(opened, report):
    page = opened(report)
    page.click("#matrix button:text('Convolution')")
    page.select_option("#target", label="candidate mkldnn")
    failing = {cell.get_attribute("title"): cell.text_content() for cell in page.locator("#heat .bad").all()}
    assert failing == {
        f"data: {data}, weight: null, bias: {bias}": "✗ 4of 12"
        for data in ("null", "write", "add")
        for bias in ("write", "add")
    }
    assert "channels 1 0 / 144 16 24 / 144 64 0 / 144" in texts(page, ".axis")
    page.select_option("#target", label="candidate native")
    assert (texts(page, "#heat .bad"), len(texts(page, "#heat td"))) == ([], 36)


def test_the_filters_narrow_every_part(opened, report):
    page = opened(report)

    def shown():
        bars = page.locator("#plot rect title").all_text_contents()
        return texts(page, ".defect summary b"), texts(page, "#matrix tbody th"), bars

    assert shown() == (["clip", "Convolution"], ["clip", "Convolution", "exp"], ["848 passing", "26 failing"])
    page.check("#only-failing")
    page.select_option("#target", label="candidate native")
    assert shown() == (["clip"], ["clip"], ["2 passing", "1 failing"])
    page.select_option("#target", "")
    page.select_option("#symptom", "not_written")
    assert shown() == (["Convolution"], ["Convolution"], ["840 passing", "24 failing"])
    page.fill("#find", "CLIP")
    assert shown() == ([], [], [])


def test_the_defects_can_be_narrowed_by_their_harm(opened, tmp_path):
    def also_wrong(case):
        return {"output": "wrong_value"} if case.spec == "sound" else rule(case)

    sweep("report", plant(tmp_path / "run", also_wrong, spec=TWO_SPECS), "-o", tmp_path / "report.html")
    page = opened(tmp_path / "report.html")
    assert texts(page, ".defect summary b") == ["exp", "clip", "Convolution"]
    page.select_option("#harm", "silent")
    assert (texts(page, ".defect summary b"), texts(page, "#matrix tbody th")) == (["exp"], ["exp"])


def test_a_script_and_its_arrays_can_be_saved(opened, report):
    page = opened(report)
    page.click(".defect summary")
    page.click(".show-script")
    saved = []
    for selector in (".save-script", "a[download]"):
        with page.expect_download() as download:
            page.click(selector)
        saved.append((download.value.suggested_filename, download.value.path().read_bytes()))
    (_, script), (npz_name, npz) = saved
    assert script.decode() == page.locator(".script:visible").text_content()
    assert ast.parse(script).body
    assert (f'"{npz_name}"' in script.decode(), np.load(io.BytesIO(npz))["input:data"].shape) == (True, (40, 40))


def test_a_script_that_is_left_out_has_its_command(tmp_path, monkeypatch):
    monkeypatch.setattr(scripts, "_MOST_BYTES", 10_000)
    text = reported(plant(tmp_path / "run", rule, TWO_SPECS)).read_text()
    assert (text.count("<code>sweep repro "), text.count("no room") + text.count('<pre class="script">')) == (2, 2)
    assert "no room" in text


@pytest.mark.build
def test_it_runs_a_cached_build_for_a_block_but_no_code_from_the_folder(tmp_path):
    marker = tmp_path / "ran"
    (tmp_path / "own.py").write_text(
        f"import mxnet\nopen({str(marker)!r}, 'w')\n"
        "def make():\n    return mxnet.gluon.nn.HybridLambda(lambda F, x: F.clip(x, 0, 0.5))"
    )
    spec = """
block: own.py:make
inputs: {x: [8]}
grad_req: [add]
---
name: shipped
block: gluon.nn.MaxPool2D
inputs: {x: [2, 3, 4, 4]}
grad_req: [write]
phases: [predict]
"""
    folder = judged_run(tmp_path / "run", spec, backends=["mkldnn"], modes=["imperative"])
    marker.unlink()
    text = reported(folder).read_text()
    assert ("mx.gluon.nn.MaxPool2D()" in text, "it takes a run of the build" in text) == (True, True)
    assert not marker.exists()


def test_names_and_messages_stay_text(opened, tmp_path):
    odd = "</script><script>alert(1)</script><img src=x onerror=alert(1)>\"'<!--"
    quoted = "'" + odd.replace("'", "''") + "'"
    spec = f"name: {quoted}\nop: add_n\naxes: {{{quoted}: [{quoted}, b]}}\ninputs: {{{quoted}: [2], b: [2]}}"
    failure = Verdict("error", symptom="error", message=odd + "\x1b[2J\0\u202e")
    page = opened(reported(plant(tmp_path / "<b>run", lambda case: failure, spec, builds=(odd,))))
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    for part in ("#targets", "#spec-name", "#heat", "#axes", ".script"):
        assert odd in page.locator(part).text_content()
    assert odd + r"\x1b[2J\x00\u202e" in page.locator(".defect dl").text_content()


@pytest.mark.slow
@pytest.mark.parametrize(("stop_at", "code", "verdict"), [(None, 0, "✓ No defect"), (3, 3, "! Incomplete")])
def test_only_a_whole_run_is_green(opened, tmp_path, stop_at, code, verdict):
    done = sweep("report", plant(tmp_path / "run", stop_at=stop_at), "-o", tmp_path / "new" / "report.html")
    assert (done.returncode, texts(opened(tmp_path / "new" / "report.html"), "#verdict")) == (code, [verdict])
