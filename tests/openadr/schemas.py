"""The official OpenADR 3.1.0 schemas, where FARMFORK_REFERENCE names a folder that holds them."""

import os
import re
from functools import cache
from pathlib import Path

REFERENCE = Path(os.environ["FARMFORK_REFERENCE"]) if os.environ.get("FARMFORK_REFERENCE") else None
# The schema's own text allows the bare date that stands for "now".
DATE_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)|0001-01-01(T00:00:00)?")
PAYLOADS = {"/events": "event-interval-payloads.schema.yaml", "/reports": "report-payloads.schema.yaml"}


@cache
def document(name="openadr3.yaml"):
    import yaml

    text = (REFERENCE / "specs" / "openadr-3.1.0" / name).read_text()
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def validate(value, schema):
    from jsonschema import Draft4Validator, FormatChecker

    formats = FormatChecker([])
    formats.checks("date-time")(lambda text: not isinstance(text, str) or DATE_TIME.fullmatch(text))
    formats.checks("int32")(lambda number: not isinstance(number, int) or -(2**31) <= number < 2**31)
    Draft4Validator({**schema, "components": document()["components"]}, format_checker=formats).validate(
        value
    )


def validate_payloads(path, value):
    if isinstance(value, dict):
        for payload in value.get("payloads", []):
            validate(payload["values"], document(PAYLOADS[path])["definitions"][payload["type"]])
        value = list(value.values())
    for part in value if isinstance(value, list) else []:
        validate_payloads(path, part)


def check_request(method, path, query, content_type, body):
    operation = document()["paths"][path][method]
    parameters = {parameter["name"]: parameter["schema"] for parameter in operation.get("parameters", [])}
    for name, values in query.items():
        kind = parameters[name].get("type")
        validate(
            values if kind == "array" else int(*values) if kind == "integer" else values[0], parameters[name]
        )
    if body is not None:
        validate(body, operation["requestBody"]["content"][content_type]["schema"])
        validate_payloads(path, body)


def check_response(method, path, status, body):
    response = document()["paths"][path][method]["responses"][str(status)]
    if "$ref" in response:
        response = document()["components"]["responses"][response["$ref"].rpartition("/")[2]]
    validate(body, response["content"]["application/json"]["schema"])
    validate_payloads(path, body)
