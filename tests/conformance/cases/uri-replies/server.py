"""Print a free loopback port, then serve it in the background until /quit or 20 idle seconds."""
import email
import gzip
import http.server
import json
import os
import sys


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body, headers = 200, b"text", {"Content-Type": "text/plain"}
        if self.path == "/packed":
            body, headers["Content-Encoding"] = gzip.compress(body), "gzip"
        elif self.path == "/latin":
            body, headers["Content-Type"] = b"caf\xe9", "text/plain; charset=iso-8859-1"
        elif self.path == "/named":
            headers["Content-Disposition"] = 'attachment; filename="../given.txt"'
        elif self.path == "/moved":
            status, headers["Location"] = 302, "/echo"
        elif self.path == "/old" and "If-Modified-Since" in self.headers:
            status, body = 304, b""
        elif self.path == "/form":
            form = email.message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + sent)
            parts = [(p.get_filename(), p.get_content_type(), str(p.get_payload(decode=True))) for p in form.walk()]
            body, headers["Content-Type"] = json.dumps(parts).encode(), "application/json"
        elif self.path == "/echo":
            seen = {name: self.headers.get(name) for name in ("X-Key", "X-Other", "Authorization", "User-Agent")}
            body, headers["Content-Type"] = json.dumps([seen, sent.decode()]).encode(), "application/problem+json"
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        if self.path == "/quit":
            os._exit(0)

    do_POST = do_GET


class Server(http.server.HTTPServer):
    timeout = 20

    def handle_timeout(self) -> None:
        sys.exit()


server = Server(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
if os.fork() == 0:
    os.setsid()
    for fd in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), fd)
    while True:
        server.handle_request()
