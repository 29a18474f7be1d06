"""The files that a Grafana server reads when it starts."""

import json
from pathlib import Path, PurePosixPath
from typing import Any

from farmfork_cloud.grafana.dashboards import all_dashboards
from farmfork_cloud.grafana.panels import DATA_SOURCE, UID
from farmfork_cloud.grafana.points import EVERY_S
from farmfork_cloud.stores.opening import InfluxSettings

# Not in braces: Grafana would expand those twice, and spoil a password that holds a dollar sign.
_FROM_ENVIRONMENT = InfluxSettings(
    **{name: f"$FARMFORK_INFLUXDB_{name.upper()}" for name in InfluxSettings.model_fields}
)


def data_source(influxdb: InfluxSettings) -> dict[str, Any]:
    """Files and the HTTP API take the same form."""
    return {
        "uid": UID,
        "name": UID,
        "type": DATA_SOURCE.type_val,
        "access": "proxy",
        "url": influxdb.url,
        "basicAuth": bool(influxdb.username or influxdb.password),
        "basicAuthUser": influxdb.username,
        "secureJsonData": {"basicAuthPassword": influxdb.password},
        "jsonData": {
            "version": "InfluxQL",
            "dbName": influxdb.database,
            "httpMode": "POST",  # a site's list of devices may be too long for an address
            "timeInterval": f"{EVERY_S}s",
        },
    }


def write_files(folder: Path, installed_at: str) -> list[Path]:
    """`installed_at` is where Grafana will find the folder. Its YAML is written as JSON, which is YAML too."""
    provider = {
        "name": UID,
        "type": "file",
        "folder": UID,
        "folderUid": UID,
        "options": {"path": str(PurePosixPath(installed_at, "dashboards", UID))},
    }
    documents = {
        folder / f"datasources/{UID}.yaml": {
            "apiVersion": 1,
            "datasources": [data_source(_FROM_ENVIRONMENT)],
        },
        folder / f"dashboards/{UID}.yaml": {"apiVersion": 1, "providers": [provider]},
        **{folder / f"dashboards/{UID}/{each['uid']}.json": each for each in all_dashboards()},
    }
    for path, document in documents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(document, indent=2) + "\n")
    return list(documents)
