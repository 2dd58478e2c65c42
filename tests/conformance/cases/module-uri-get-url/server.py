"""Print a free loopback port, then serve it in the background until /quit or 20 idle seconds."""
import http.server
import json
import os


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        name = self.path[1:]
        status, body = int(name) if name.isdigit() else 200, b"text"
        headers = {"Content-Type": "text/plain", "Location": "/echo"}
        if name == "auth" and "Authorization" not in self.headers:
            status, headers["WWW-Authenticate"] = 401, 'Basic realm="r"'
        elif name in ("echo", "auth"):
            seen = {k: self.headers.get(k) for k in ("Content-Type", "X-N", "Authorization")}
            body = json.dumps({"method": self.command, "body": sent, **seen}).encode()
            headers["Content-Type"] = "application/json"
        self.send_response(status)
        for pair in {**headers, "Content-Length": len(body)}.items():
            self.send_header(*pair)
        self.end_headers()
        self.wfile.write(body)
        if name == "quit":
            os._exit(0)

    do_POST = do_PUT = do_HEAD = do_GET


server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
if os.fork() == 0:
    os.setsid()
    for fd in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), fd)
    server.timeout, server.handle_timeout = 20, lambda: os._exit(0)
    while True:
        server.handle_request()
