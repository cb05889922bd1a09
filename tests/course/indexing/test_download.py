import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

DOWNLOAD = """
import time
time.sleep = lambda seconds: None  # between the hub client's retries
from tutorium.course.indexing.local_model import download_model
download_model("ours/model", lambda: None)
"""


class Hub(BaseHTTPRequestHandler):
    """Has every file but the first choice of weights, and answers for pooling as it is told,
    and there as a mirror does, without the hub's code for the error."""

    def do_HEAD(self):
        status = 404 if "quantized" in self.path else 200
        status = self.server.pooling if "Pooling" in self.path else status
        self.send_response(status)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", f'"{abs(hash(self.path))}"')
        self.send_header("Content-Length", "2")
        if "quantized" in self.path:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{}")


@pytest.mark.parametrize(("pooling", "weights"), [(404, ["model_quint8_avx2.onnx"]), (503, [])])
def test_only_a_404_means_that_a_model_lacks_a_file(tmp_path, pooling, weights):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.pooling = pooling
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "PATH": os.environ["PATH"],
        }
        run = subprocess.run([sys.executable, "-c", DOWNLOAD], env=environment, capture_output=True)
        hub.shutdown()
    assert list(tmp_path.glob("hub/*/snapshots/*/tokenizer.json")), run.stderr
    assert [each.name for each in tmp_path.glob("hub/*/snapshots/*/onnx/*")] == weights
    assert (run.returncode == 0) == bool(weights)
