"""Runs a dashboard's queries on InfluxDB, filling in variables and macros as Grafana documents it."""

import re

import httpx

HTTP = httpx.Client(trust_env=False, timeout=60)


def escaped(value):
    return re.sub(r"[\\^$*+?.()|\[\]{}/-]", r"\\\g<0>", value)


def queries(board):
    """(title, query) for every variable, annotation and panel."""
    yield from ((each["name"], each["query"]) for each in board["templating"]["list"])
    yield from ((each["name"], each["target"]["query"]) for each in board["annotations"].get("list", []))
    yield from ((each["title"], one["query"]) for each in board["panels"] for one in each.get("targets", []))


class Viewer:
    """`chosen` gives variables' values. The others start as Grafana would start them."""

    def __init__(self, url, database, dashboard, start_ms, end_ms, interval="1m", **chosen):
        self._url, self._database, self.dashboard = url, database, dashboard
        self._macros = {
            "$timeFilter": f"time >= {start_ms}ms and time <= {end_ms}ms",
            "$__interval": interval,
            "${__from}": str(start_ms),
            "${__to}": str(end_ms),
            "now()": f"{end_ms}ms",  # a simulated estate has its own clock
        }
        self.options = {}
        for variable in dashboard["templating"]["list"]:
            name = variable["name"]
            options = self.options[name] = self._options(variable)
            value = chosen.get(name) or variable.get("current", {}).get("value") or min(options, default="")
            every = variable.get("allValue") or f"({'|'.join(map(escaped, options))})"
            self._macros[f"${{{name}:regex}}"] = every if value == "$__all" else escaped(value)

    def _options(self, variable):
        """The text shown, by value."""
        texts = [
            next(cell for cell in row if isinstance(cell, str))
            for series in self.run(variable["query"])
            for row in series["values"]
        ]
        if "regex" not in variable:
            return {text: text for text in texts}
        pattern = variable["regex"].strip("/").replace("(?<", "(?P<")
        return {found["value"]: found["text"] for text in texts if (found := re.search(pattern, text))}

    def run(self, query):
        for macro, text in self._macros.items():
            query = query.replace(macro, text)
        assert not re.search(r"(?<!\\)\$[\w{]", query), query
        options = {"db": self._database, "epoch": "ms"}
        answer = HTTP.post(f"{self._url}/query", params=options, data={"q": query})
        assert answer.is_success, (query, answer.text)
        (result,) = answer.json()["results"]
        assert "error" not in result, (query, result)
        return result.get("series", [])

    def rows(self, title, kind=None):
        """Of every query with this title, with their tags."""
        wanted = [
            target["query"]
            for panel in self.dashboard["panels"]
            if panel["title"] == title and kind in (None, panel["type"])
            for target in panel["targets"]
        ] or [query for name, query in queries(self.dashboard) if name == title]
        return [
            series.get("tags", {}) | dict(zip(series["columns"], row, strict=True))
            for query in wanted
            for series in self.run(query)
            for row in series["values"]
        ]

    def column(self, title, label):
        return [row[label] for row in self.rows(title) if label in row]

    def number(self, title):
        rows = self.rows(title, "stat")
        return list(rows[0].values())[1] if rows else None

    def is_filled(self, query):
        """Rows are not enough: a misspelt field beside a right one gives a column of nulls."""
        tables = self.run(query)
        filled = {
            name
            for series in tables
            for row in series["values"]
            for name, cell in zip(series["columns"], row, strict=True)
            if cell is not None
        }
        return bool(tables) and filled == set(tables[0]["columns"])
