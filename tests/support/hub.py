"""As much of the Hugging Face hub as a download uses, serving folders on this machine."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REVISION = "5eed" * 10


@contextmanager
def serving(folders):
    """Gives the hub's address, and the list of the paths that have been asked for."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def do_HEAD(self):
            requests.append(self.path)
            parts = self.path.partition("?")[0].removeprefix("/api/models").split("/")
            name, rest = "/".join(parts[1:3]), parts[3:]
            if name not in folders:
                return self._reply(404, b"{}", {"X-Error-Code": "RepoNotFound"})
            if rest[:1] == ["resolve"]:
                body = (folders[name] / rest[2]).read_bytes()
                digest = hashlib.sha256(body).hexdigest()
                return self._reply(200, body, {"X-Repo-Commit": REVISION, "ETag": f'"{digest}"'})
            if rest[1:] not in ([], ["main"], [REVISION]):
                return self._reply(404, b"{}", {"X-Error-Code": "RevisionNotFound"})
            files = [{"rfilename": path.name} for path in folders[name].iterdir()]
            about = {"id": name, "sha": REVISION, "siblings": files}
            return self._reply(200, json.dumps(about).encode(), {})

        def _reply(self, status, body, headers):
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            return body

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
