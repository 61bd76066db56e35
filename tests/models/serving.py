"""A scoring server on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd


@contextmanager
def serving(answer):
    """`answer(frame, headers)` gives a status and a body. Yields the address."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            split = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, body = answer(pd.DataFrame(**split["dataframe_split"]), self.headers)
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Location", "/moved")
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}/invocations"
    finally:
        server.shutdown()
        server.server_close()
