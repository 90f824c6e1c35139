"""Runs in a real S3 server, MinIO, on loopback."""

import contextlib
import dataclasses
import json
import shutil
import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import sweep
from sweep.errors import Incomplete, SweepError
from sweep.store import lock
from sweep.store.location import locate, without_credentials
from sweep.store.runs import read_manifest
from tests import support
from tests.fleet.running import SWEEP, Background, until, write

pytestmark = pytest.mark.xdist_group("object-storage")
USER, SECRET = "tester", "not-a-real-secret"
# Its request `add` fails on MXNet 1.9.1. It lasts long enough to be disturbed twice.
SPEC = f"op: reverse\nparams: {{axis: 0}}\naxes: {{a: &n {list(range(1, 41))}, b: *n}}\n"
SPEC += "inputs: {data: ['${a}', '${b}']}\n"
SPEC += "grad_req: ${[null, 'write', 'add'] if a + b == 2 else [null, 'write']}\n"
CASES = 3201


class Server:
    def __init__(self, folder):
        self._folder = folder
        (folder / "data" / "results").mkdir(parents=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.start()

    def start(self):
        env = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": SECRET, "MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
        command = ["minio", "server", "--address", f"127.0.0.1:{self.port}", "--certs-dir", self._folder / "certs"]
        self._running = Background([*command, self._folder / "data"], self._folder / "log", env)
        self._running.until(lambda: "API:" in self._running.output)

    def kill(self):
        self._running.__exit__()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    support.need_no_route()
    if not shutil.which("minio"):
        pytest.skip("needs minio, which conda-forge has as minio-server")
    started = Server(tmp_path_factory.mktemp("minio"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{started.port}")
        patch.setenv("AWS_ACCESS_KEY_ID", USER)
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        yield started
    started.kill()


def stored(url):
    """The cases in the files that are there, each of which must be there once."""
    done = support.sweep("query", url, "--sql", "SELECT case_id FROM cases", "--format", "json")
    found = Counter(row["case_id"] for row in json.loads(done.stdout))
    assert set(found.values()) == {1}
    return set(found)


def listed(url):
    try:
        return sum(file.rows for file in read_manifest(locate(url)).files)
    except SweepError:
        return 0


@pytest.mark.ray
def test_a_lost_connection_and_a_kill_lose_no_row_and_double_none(default_build, server, tmp_path):
    url = "s3://results/nightly/1"
    spec = write(tmp_path / "reverse.yaml", SPEC)
    flags = ["--backend", "native", "--workers", "1", "--out", url]
    with Background([*SWEEP, "run", spec, *flags], tmp_path / "first.log") as running:
        running.until(lambda: listed(url))
        server.kill()
        assert running.wait() == 3
        assert "Traceback" not in running.output
    server.start()
    first = stored(url)

    with Background([*SWEEP, "resume", url, "--workers", "1"], tmp_path / "second.log") as running:
        running.until(lambda: listed(url) > len(first))
    second = stored(url)
    assert first < second

    assert support.sweep("resume", url).returncode == 1
    assert second <= (last := stored(url))
    assert len(last) == CASES

    results = sweep.load(url)
    (defect,) = results.defects
    assert (str(results.folder), results.cases.num_rows) == (url, CASES)
    assert url in defect["repro"]
    for command, status in (
        (["gate", url, "--baseline", url], 0),
        (["compare", url, url], 0),
        (["trend", url], 0),
        (["report", url, "-o", tmp_path / "report.html"], 0),
        (["rerun", url, defect["example"]["case_id"], "-o", tmp_path / "arrays.npz"], 1),
        (["run", spec, *flags], 2),
    ):
        done = support.sweep(*command)
        assert done.returncode == status, done.stdout + done.stderr


@pytest.mark.slow
def test_a_folder_has_one_writer(server):
    folder = locate("s3://results/locked")
    with lock.locked_for_writing(folder) as held:
        with pytest.raises(SweepError, match="another run is writing"), lock.locked_for_writing(folder):
            pass
        held.confirm()
        # As if this process had been cut off, while another took its place.
        held.ended.set()
        until(lambda: not any("renew_until_ended" in thread.name for thread in threading.enumerate()))
        (folder / ".lock").write_bytes(b"another 0")
        with pytest.raises(Incomplete, match="taken over"):
            held.confirm()
    assert (folder / ".lock").read_bytes() == b"another 0"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("url", "message"),
    [("s3://results/absent", "no such folder"), ("s4://results/run", "a URL such as s3://bucket/nightly")],
)
def test_a_wrong_url_is_named(server, url, message):
    done = support.sweep("gate", url)
    assert (done.returncode, url in done.stderr, message in done.stderr) == (2, True, True), done.stderr


@pytest.mark.slow
def test_credentials_in_a_url_are_never_shown(server):
    url = f"s3://{USER}:{SECRET}@results/run"
    assert str(locate(url) / "run.json") == "s3://results/run/run.json"
    assert without_credentials(f"--out={url}") == "--out=s3://results/run"


@pytest.mark.slow
def test_of_writers_that_start_together_one_gets_the_folder(server, monkeypatch):
    folder, writers = locate("s3://results/together"), 3
    all_have_looked, all_have_tried = threading.Barrier(writers), threading.Barrier(writers)
    looked, read = set(), lock._Lease._read

    def read_together(lease):
        """Each has found the folder free before any of them writes."""
        found = read(lease)
        if lease not in looked:
            looked.add(lease)
            all_have_looked.wait(60)
        return found

    def try_to_write(_):
        with contextlib.ExitStack() as held:
            try:
                outcome = held.enter_context(lock.locked_for_writing(folder)) and "taken"
            except SweepError as error:
                outcome = str(error).partition(" s3:")[0]
            all_have_tried.wait(60)
        return outcome

    monkeypatch.setattr(lock._Lease, "_read", read_together)
    with ThreadPoolExecutor(writers) as threads:
        assert Counter(threads.map(try_to_write, range(writers))) == {"taken": 1, "another run is writing": 2}
    assert folder.glob(".*") == []


@pytest.mark.slow
def test_the_claim_of_a_killed_writer_lapses(server, monkeypatch):
    monkeypatch.setattr(lock, "_LAPSE_SECONDS", 0.3)
    folder = locate("s3://results/claimed")
    for name in (".claim-0", ".claim-z"):
        (folder / name).write_bytes(b"")
    with lock.locked_for_writing(folder) as held:
        held.confirm()


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [(100, 50_000), (50_000, 100), (50_000, 50_000)])
def test_a_file_that_is_replaced_while_it_is_read_is_read_whole(server, sizes):
    file = locate("s3://results/replaced") / "run.json"
    old, new = b"o" * sizes[0], b"n" * sizes[1]
    file.write_bytes(old)

    class ReplacedOnceOpen:
        def __getattr__(self, name):
            def call(*arguments, **options):
                result = getattr(file.system, name)(*arguments, **options)
                if name.startswith("open_input"):
                    file.write_bytes(new)
                return result

            return call

    assert dataclasses.replace(file, system=ReplacedOnceOpen()).read_bytes() in (old, new)
