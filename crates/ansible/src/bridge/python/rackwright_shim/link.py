"""Messages to and from rackwright: a line with two lengths, then JSON, then bytes."""

from __future__ import annotations

import json
import socket
import threading
from typing import Any

Json = dict[str, Any]


class Link:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.incoming = connection.makefile("rb")
        # A plugin may have threads.
        self.turn = threading.RLock()

    def send(self, message: Json, attached: bytes = b"") -> None:
        text = json.dumps(message, ensure_ascii=False).encode(errors="replace")
        with self.turn:
            self.connection.sendall(b"rackwright %d %d\n%b%b" % (len(text), len(attached), text, attached))

    def receive(self) -> tuple[Any, bytes]:
        header = self.incoming.readline()
        if not header:
            raise SystemExit(0)
        _, text_size, attached_size = header.split()
        return json.loads(self.incoming.read(int(text_size))), self.incoming.read(int(attached_size))

    def ask(self, topic: str, question: Json | str, attached: bytes = b"") -> tuple[Any, bytes]:
        with self.turn:
            self.send({topic: question}, attached)
            return self.receive()
