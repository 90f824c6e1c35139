"""Writes the gate's decision as JUnit XML, with a test for each defect, and one for each spec on each target."""

from collections.abc import Iterator
from xml.etree import ElementTree

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from sweep.analysis.gate.result import GateResult
from sweep.defects.defect import Defect
from sweep.defects.describe import describe
from sweep.model.words import JUDGED_STATUSES, Status
from sweep.text import count, one_line, printable


def to_junit(gate: GateResult) -> str:
    document = JUnitXml("sweep gate")
    suites = {"results": _completeness_tests(gate), "defects": _defect_tests(gate), "specs": _spec_tests(gate)}
    for name, tests in suites.items():
        suite = TestSuite(name)
        suite.add_testcases(list(tests))
        document.add_testsuite(suite)
    document.update_statistics()
    root = ElementTree.fromstring(document.tostring())
    # The schema by which Jenkins' xUnit plugin checks a report allows this count on a suite, but not on the root.
    root.attrib.pop("skipped", None)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _test_case(
    group: str, name: str, kind: type[Failure | Error | Skipped] | None = None, message: str = "", text: str = ""
) -> TestCase:
    """Makes one JUnit test, which passes if `kind` is None."""
    test = TestCase(one_line(name), one_line(group))
    if kind:
        result = kind(one_line(message))
        result.text = printable(text or message)
        test.result = [result]
    elif text:
        test.system_out = printable(text)
    return test


def _completeness_tests(gate: GateResult) -> Iterator[TestCase]:
    """Yields a test that is an error if results are missing, and a failing one if the build has lost a backend."""
    gaps = [one_line(gap) for gap in gate.gaps]
    judged = (f"Judged: {one_line(sentence)}" for sentence in gate.judged)
    text = "\n".join([*gaps, *(f"Not checked: {one_line(sentence)}" for sentence in gate.not_checked), *judged])
    yield _test_case("sweep", "the results are complete", Error if gaps else None, " ".join(gaps), text)
    if gate.lost_backends:
        yield _test_case("sweep", "no backend is lost", Failure, " ".join(gate.lost_backends))


def _defect_tests(gate: GateResult) -> Iterator[TestCase]:
    """Yields a test for each defect and each entry that was met. New ones fail, accepted ones skip, fixed ones pass."""

    def name(defect: Defect) -> str:
        return f"{defect.title} ({', '.join(defect.specs)})"

    for defect in gate.new:
        message = f"{defect.title}: {count(defect.cases, 'case')}"
        yield _test_case("defects.new", name(defect), Failure, message, describe(defect))
    for defect in gate.inherited:
        yield _test_case("defects.accepted", name(defect), Skipped, "The baseline has it too.", describe(defect))
    for defect in gate.fixed:
        yield _test_case("defects.fixed", name(defect), text=f"Fixed since the baseline: {describe(defect)}")
    for usage in gate.known:
        entry = usage.entry
        facts = "\n".join(filter(None, [entry.reason, entry.link, entry.place]))
        if usage.accepted:
            yield _test_case("defects.accepted", entry.title, Skipped, f"Known: {entry.reason}", facts)
        elif usage.fixed:
            yield _test_case(
                "defects.fixed", entry.title, text=f"Fixed{'' if entry.is_shipped else ': remove this entry'}.\n{facts}"
            )


def _spec_tests(gate: GateResult) -> Iterator[TestCase]:
    """Yields a test for each spec on each target, which fails if the gate fails for that spec there."""
    new = [one for defect in gate.new for one in defect.sightings]
    builds = list(dict.fromkeys(target.build for _, target in gate.tally))
    for (spec, target), statuses in gate.tally.items():
        group = f"{target.backend} {target.pool}"
        if len(builds) > 1:
            # Builds are numbered, since CI follows a test by its name, and a wheel's name changes with every version.
            group = f"build {builds.index(target.build) + 1} {group}"
        counts = ", ".join(f"{statuses[status]:,} {status}" for status in Status if statuses[status]) or "no cases"
        counts += f" on {one_line(target.build)}"
        faults = [str(c) for c in gate.lost if (c.spec, c.backend, c.pool) == (spec, target.backend, target.pool)]
        if spec in gate.loosened:
            faults.append(gate.loosened[spec])
        if cases := gate.unaccepted[spec, target]:
            titles = [defect.title for defect in new if spec in defect.specs and target in defect.targets]
            faults = [f"{count(cases, 'case')} not accepted", *titles, *faults]
        if faults:
            yield _test_case(group, spec, Failure, faults[0], "\n".join([*map(one_line, faults), counts]))
        elif any(statuses[status] for status in JUDGED_STATUSES):
            yield _test_case(group, spec, text=counts)
        else:
            yield _test_case(group, spec, Skipped, f"Nothing was judged: {counts}")
