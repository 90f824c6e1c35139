"""The gate's JUnit file keeps to what Jenkins' xUnit plugin accepts, which fails a build for anything else."""

import re
from xml.etree import ElementTree

from sweep.analysis.gate.decide import gate
from sweep.analysis.gate.junit import to_junit
from tests.analysis.planting import bias_without_weight, plant

RESULTS = {"skipped", "error", "failure"}
# For each element that we write: its required attributes, its optional ones, and its children.
SCHEMA = {
    "testsuites": (set(), {"name", "time", "tests", "failures", "errors"}, {"testsuite"}),
    "testsuite": ({"name", "tests", "failures", "errors"}, {"time", "skipped"}, {"testcase"}),
    "testcase": ({"name"}, {"time", "classname"}, {*RESULTS, "system-out"}),
    "system-out": (set(), set(), set()),
    **dict.fromkeys(RESULTS, (set(), {"type", "message"}, set())),
}


def test_every_element_and_attribute_is_in_the_schema(tmp_path):
    broken, sound = plant(tmp_path / "broken", bias_without_weight), plant(tmp_path / "sound", lambda case: None)
    verdicts = gate([broken]), gate([broken], baselines=[broken]), gate([sound])
    elements = [item for verdict in verdicts for item in ElementTree.fromstring(to_junit(verdict).encode()).iter()]
    assert {"failure", "skipped", "system-out"} <= {element.tag for element in elements}
    for element in elements:
        required, optional, children = SCHEMA[element.tag]
        assert required <= element.attrib.keys() <= required | optional, element.attrib
        assert {child.tag for child in element} <= children
        assert re.fullmatch(r"\d*(\.\d{0,3})?", element.get("time", ""))
