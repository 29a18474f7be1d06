"""A stand-in for Grafana's HTTP API on loopback, written from its documentation and its handlers' source."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

TOKENS = {"Bearer glsa_admin": "Admin", "Bearer glsa_editor": "Editor"}


class Refusal(Exception):
    pass


def need(condition, status, message, **more):
    if not condition:
        raise Refusal(status, {"message": message, **more})


class MockGrafana:
    """Served under /grafana. `reachable` lists the InfluxDB addresses that its health check can reach."""

    def __init__(self, reachable):
        self.sources, self.secrets, self.folders, self.dashboards = {}, {}, {}, {}
        self.reachable, self.writes, self.canned, self.before_write = reachable, [], None, lambda path: None
        self._ids = itertools.count(1)
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                try:
                    status, answer = mock.canned or (200, mock._route(self, json.loads(body or "{}")))
                except Refusal as refusal:
                    status, answer = refusal.args
                self.send_response(status)
                self.send_header("Location", "/login")
                self.end_headers()
                self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())

            do_GET = do_POST = do_PUT = answer

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/grafana"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _route(self, request, body):
        need(request.path.startswith("/grafana/api/"), 404, "Not found")
        role, path = TOKENS.get(request.headers["Authorization"]), request.path.split("/")[3:]
        need(role, 401, "Invalid API key")
        need(
            role == "Admin" or path[0] != "datasources" or request.command == "GET", 403, "Permissions needed"
        )
        if request.command != "GET":
            need(request.headers["Content-Type"] == "application/json", 400, "bad request data")
            self.before_write(path)
            self.writes.append(path[0])
        match request.command, *path:
            case "GET", "datasources", "uid", uid:
                return self._found(self.sources, uid)
            case "GET", "datasources", "uid", uid, "health":
                need(self._found(self.sources, uid)["url"] in self.reachable, 400, "connection refused")
                return {"status": "OK", "message": "datasource is working"}
            case "POST", "datasources":
                need(body["uid"] not in self.sources, 409, "data source with the same uid already exists")
                return self._save_source(body, {"id": next(self._ids), "version": 0})
            case "PUT", "datasources", "uid", uid:
                stored = self._found(self.sources, uid)
                need(not stored["readOnly"], 403, "Cannot update read-only data source")
                need(body.get("version", stored["version"]) == stored["version"], 409, "already been updated")
                return self._save_source(body | {"uid": uid}, stored)
            case "GET", "folders", uid:
                return self._found(self.folders, uid)
            case "POST", "folders":
                need(body["uid"] not in self.folders, 409, "a folder with the same uid already exists")
                return self.folders.setdefault(body["uid"], body | {"id": next(self._ids), "version": 1})
            case "GET", "dashboards", "uid", uid:
                return self._found(self.dashboards, uid)
            case "POST", "dashboards", "db":
                return self._save_dashboard(
                    body["dashboard"], body.get("folderUid", ""), body.get("overwrite")
                )
        raise Refusal(404, {"message": "Not found"})

    def _found(self, items, uid):
        need(uid in items, 404, "Not found")
        return items[uid]

    def _save_source(self, body, stored):
        """It replaces everything but the secrets, which are never shown."""
        uid = body["uid"]
        need(all(body.get(key) for key in ("name", "type", "access")), 400, "bad request data")
        others = [source["name"] for source in self.sources.values() if source["uid"] != uid]
        need(body["name"] not in others, 409, "data source with the same name already exists")
        self.secrets.setdefault(uid, {}).update(body.pop("secureJsonData", {}))
        own = {"id": stored["id"], "version": stored["version"] + 1, "readOnly": False}
        self.sources[uid] = body | own | {"secureJsonFields": dict.fromkeys(self.secrets[uid], True)}
        return {"datasource": self.sources[uid]}

    def _save_dashboard(self, dashboard, folder, overwrite):
        uid = dashboard["uid"]
        need(len(uid) <= 40 and dashboard["title"], 400, "invalid uid or title")
        need(not folder or folder in self.folders, 400, "folder not found")
        stored = self.dashboards.get(uid, {"dashboard": {"id": None, "version": 0}, "meta": {}})
        need(dashboard.get("id") in (None, stored["dashboard"]["id"]), 404, "Dashboard not found")
        need(not stored["meta"].get("provisioned"), 400, "Cannot save provisioned dashboard")
        version = stored["dashboard"]["version"]
        need(overwrite or dashboard.get("version", 0) == version, 412, "changed by someone else")
        for other, found in list(self.dashboards.items()):
            if other != uid and (found["dashboard"]["title"], found["meta"]["folderUid"]) == (
                dashboard["title"],
                folder,
            ):
                need(overwrite, 412, "A dashboard with the same name in the folder already exists")
                del self.dashboards[other]
        own = {"id": stored["dashboard"]["id"] or next(self._ids), "version": version + 1}
        self.dashboards[uid] = {"dashboard": dashboard | own, "meta": {"folderUid": folder}}
        return {"status": "success", "uid": uid, **own}
