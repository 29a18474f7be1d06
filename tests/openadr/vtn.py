"""A small VTN on loopback. Given the official schemas, it checks every message in both directions."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

from farmfork_protocols.base import to_iso
from tests.openadr import schemas

CLIENT, SECRET = "estate-7", "s3cret +&word"
BASE = "/openadr3/3.1.0"


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        vtn, address = self.server.vtn, urlsplit(self.path)
        method, path, query = self.command.lower(), address.path.removeprefix(BASE), parse_qs(address.query)
        text, kind = (
            self.rfile.read(int(self.headers["Content-Length"] or 0)).decode(),
            self.headers["Content-Type"],
        )
        form = {name: values[0] for name, values in parse_qs(text).items()}
        body = json.loads(text) if kind == "application/json" else form or None
        vtn.requests.append((method, path, query))
        vtn.check(schemas.check_request, method, path, query, kind, body)
        reply = vtn.intercept(method, path, query) or vtn.answer(method, path, query, body, self.headers)
        if reply == "hang up":
            return
        status, answer = reply
        if vtn.conforming:
            vtn.check(schemas.check_response, method, path, status, answer)
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = serve

    def log_message(self, *_):
        pass


def problem(status, title):
    return status, {"status": status, "title": title}


class Vtn:
    def __init__(self, clock):
        self.clock, self.events, self.reports, self.requests, self.violations = clock, {}, [], [], []
        self.tokens = {}  # each with its expiry
        self.token_life_s, self.says_token_life = 3600, True
        self.page_limit = 50
        self.conforming = True  # False in tests of a VTN that is broken or speaks 3.0.1
        self.loses_report_answers = False
        self.intercept = lambda method, path, query: None
        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self._server.vtn = self
        self.url = f"http://127.0.0.1:{self._server.server_port}{BASE}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def check(self, check, *message):
        try:
            if schemas.REFERENCE:
                check(*message)
        except Exception as error:
            self.violations.append(f"{message[:2]}: {error!r}")

    def stamped(self, kind, id, fields):
        now = to_iso(self.clock.now().wall_ms)
        return {"id": id, "objectType": kind, "createdDateTime": now, "modificationDateTime": now} | fields

    def put(self, id, fields):
        self.events[id] = self.stamped("EVENT", id, {"programID": "winter"} | fields)

    def count(self, method, path):
        return sum(request[:2] == (method, path) for request in self.requests)

    def answer(self, method, path, query, body, headers):
        now_s = self.clock.now().mono_s
        if path == "/auth/server":
            return 200, {"tokenURL": f"{self.url}/auth/token"}
        if path == "/auth/token":
            if (body["client_id"], body["client_secret"]) != (CLIENT, SECRET):
                return 400, {
                    "error": "invalid_client",
                    "error_description": f"{body['client_secret']} is wrong",
                }
            token = f"token-{self.count('post', path)}"
            self.tokens[token] = now_s + self.token_life_s
            life = {"expires_in": self.token_life_s} if self.says_token_life else {}
            return 200, {"access_token": token, "token_type": "Bearer"} | life
        if self.tokens.get(headers.get("Authorization", "").removeprefix("Bearer "), 0) <= now_s:
            return problem(401, "Unauthorized")
        if method == "post":
            self.reports.append(self.stamped("REPORT", f"r{len(self.reports)}", body | {"clientID": CLIENT}))
            return "hang up" if self.loses_report_answers else (201, self.reports[-1])
        if path == "/reports":
            found = [report for report in self.reports if [report["eventID"]] == query["eventID"]]
        else:
            found = [event for event in self.events.values() if self.shows(event, query)]
        skip = int(query["skip"][0])
        return 200, found[skip : skip + min(int(query["limit"][0]), self.page_limit)]

    def shows(self, event, query):
        """A 3.1 event with targets is shown only to a query that names one."""
        if not self.conforming:
            return True
        targets, asked = set(event.get("targets", [])), set(query.get("targets", []))
        in_program = event["programID"] in query.get("programID", [event["programID"]])
        return in_program and bool(targets & asked or not (targets or asked))
