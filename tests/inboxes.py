"""A mail server and a webhook on loopback. Each has its `url` before it starts, so it can be down at first."""

import email.policy
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.servers import free_port


class Letter(NamedTuple):
    title: str
    body: str
    content_type: str
    arrived_s: float  # by time.monotonic


class Inbox:
    """`with` starts and stops it. Subclasses give `url` and `_listen()`, which returns how to stop."""

    def __init__(self):
        self.port = free_port()
        self.letters = []
        self._close = None

    def start(self):
        self._close = self._listen()
        return self

    def stop(self):
        if self._close:
            self._close()
        self._close = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def _keep(self, title, body, content_type):
        self.letters.append(Letter(title, body, content_type, time.monotonic()))


class Mailbox(Inbox):
    @property
    def url(self):
        return f"mailto://127.0.0.1:{self.port}?from=farmfork@example.com&to=oncall@example.com"

    async def handle_DATA(self, _server, _session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self._keep(str(mail["subject"]), mail.get_body().get_content(), mail.get_content_type())
        return "250 OK"

    def _listen(self):
        from aiosmtpd.controller import Controller

        controller = Controller(self, "127.0.0.1", self.port, server_hostname="localhost")
        controller.start()
        return controller.stop


class Webhook(Inbox):
    """It refuses messages while `status` is an error, and keeps callers waiting while `answering` is clear."""

    SECRET = "s3cret-path"

    def __init__(self):
        super().__init__()
        self.url = f"json://127.0.0.1:{self.port}/{self.SECRET}"
        self.status = 200
        self.requests = 0
        self.answering = threading.Event()
        self.answering.set()

    def _listen(self):
        inbox = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                inbox.requests += 1
                inbox.answering.wait()
                if inbox.status == 200:
                    inbox._keep(message["title"], message["message"], self.headers["Content-Type"])
                self.send_response(inbox.status)
                self.end_headers()

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

        def close():
            self.answering.set()
            server.shutdown()
            server.server_close()

        return close
