"""The way back from a job, without a cluster."""

import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from sweep.builds.source import Source
from sweep.fleet.connect import job, jobs, session
from sweep.fleet.messages import Answer, Rows


@pytest.mark.slow
def test_rows_of_many_megabytes_arrive_once_over_plain_http_that_drops(tmp_path):
    large = Rows("spec", None, [os.urandom(5 << 20)], {"pass": 1})
    log = "".join(job.write_line(*item) for item in enumerate([None, large, large, Answer([])])).encode()
    running = b'{"status": "RUNNING", "driver_node_id": "head"}'
    lengths = [len(log) * 3 // 4, len(log)]

    class Ingress(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(400 if self.headers["Upgrade"] else 200)
            self.end_headers()
            self.wfile.write(log[: lengths.pop(0)] if "/logs/" in self.path else running)

    with HTTPServer(("127.0.0.1", 0), Ingress) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        events = []
        assert jobs.JobRelay(f"http://127.0.0.1:{server.server_port}", tmp_path)._follow(events.append) == []
        server.shutdown()
    assert events == [large, large]


@pytest.mark.parametrize(
    ("text", "about_the_token"),
    [
        ("x509: certificate signed by unknown authority", False),
        ("Failed to resolve 'auth.example.org'", False),
        ("Authentication failed: Forbidden: Invalid authentication token", True),
        ("401 Client Error: Unauthorized", True),
    ],
)
def test_only_a_refused_token_is_called_one(text, about_the_token):
    assert ("RAY_AUTH_TOKEN" in session.cause(OSError(text))) is about_the_token


def test_a_head_whose_ray_is_too_old_says_so(tmp_path):
    (tmp_path / "ray-2.9.3.dist-info").mkdir()
    (tmp_path / "ray-2.9.3.dist-info" / "METADATA").write_text("Name: ray\nVersion: 2.9.3\n")
    done = subprocess.run([sys.executable, "-c", jobs._CHECK_HEAD], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "Ray 2.9.3. sweep needs Python 3.11 and Ray 2.44" in done.stderr) == (1, True)


def test_pieces_that_are_alike_all_reach_the_head(tmp_path, monkeypatch):
    """Ray keeps one folder for each address, which it makes of the names and the contents of the folder's files."""
    from ray._private.runtime_env.packaging import get_uri_for_directory

    monkeypatch.setattr(jobs, "_PIECE_BYTES", 4)
    (tmp_path / "scratch").mkdir()
    relay, sources, head = jobs.JobRelay("http://127.0.0.1:1", tmp_path / "scratch"), {}, {}
    for name, content in {"first": b"samesameone", "second": b"sametwo"}.items():
        (tmp_path / name).write_bytes(content)
        source = sources[content] = Source(name, "attachment", str(tmp_path / name), name)
        for folder in relay._pieces(source, print):
            head.setdefault(get_uri_for_directory(str(folder), include_gitignore=False), folder)
    for folder in set((tmp_path / "scratch").iterdir()) - set(head.values()):
        shutil.rmtree(folder)
    for content, source in sources.items():
        assert b"".join(map(Path.read_bytes, job.find_pieces(source, [tmp_path / "scratch"]))) == content
