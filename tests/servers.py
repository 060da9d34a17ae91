"""Small servers on the machine's loopback, which stand for a package index, a database or the user's proxy."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site(ThreadingHTTPServer):
    """`pages` maps a path to its text, or to ("redirect", URL). `asked` has the request lines that arrived."""

    def __init__(self, pages=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.asked, self.headers = pages or {}, [], []
        self.port, self.url = self.server_port, f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(f"{self.command} {self.path}")
        self.server.headers.append(self.headers)
        page = self.server.pages.get(self.path)
        is_redirect = isinstance(page, tuple)
        self.send_response(302 if is_redirect else 404 if page is None else 200)
        if is_redirect:
            self.send_header("Location", page[1])
        self.end_headers()
        self.wfile.write(page.encode() if isinstance(page, str) else b"")

    do_CONNECT = do_GET

    def log_message(self, *_):
        pass
