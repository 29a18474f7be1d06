"""Messages in each maker's shape, written from their documentation. None was captured from hardware."""

import json
from datetime import UTC, datetime

from farmfork_protocols.sources import Source, ValueMap

EUI = "70b3d5a0000c41f2"
APPLICATION = "6f1c0b52-3d8e-4c70-9a41-0e7d5b2c9f18"


def packed(document):
    return json.dumps(document, separators=(",", ":")).encode()


def iso(time_s):
    return datetime.fromtimestamp(time_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def zigbee(time_s=None, **state):
    seen = {"last_seen": iso(time_s)} if time_s else {}
    return packed({"linkquality": 112, "voltage": 2900, **seen, **state})


def tasmota(time_s, unit="C", **sensors):
    time = datetime.fromtimestamp(time_s, UTC).isoformat(timespec="seconds")
    return packed({"Time": time, **sensors, "TempUnit": unit})


def shelly(time_s, components, method="NotifyStatus"):
    ends = {"src": "shellyplus1-c4d8d5401a2c", "dst": "shellyplus1-c4d8d5401a2c/events"}
    return packed({**ends, "method": method, "params": {"ts": time_s, **components}})


def ttn(time_s, counter, values, session="AYxk3m0RkQ2vFq8Zt1c9Wg=="):
    uplink = {
        "session_key_id": session,
        "f_port": 10,
        **({"f_cnt": counter} if counter else {}),
        "frm_payload": "CdQC7g==",
        **({} if values is None else {"decoded_payload": values}),
        "rx_metadata": [
            {"gateway_ids": {"gateway_id": "mast"}, "rssi": -104, "channel_rssi": -104, "snr": 3.2}
        ],
        "settings": {
            "data_rate": {"lora": {"bandwidth": 125000, "spreading_factor": 10}},
            "frequency": "867500000",
        },
        "received_at": iso(time_s - 0.2),
    }
    ids = {"device_id": "bay", "application_ids": {"application_id": "orchard"}, "dev_eui": EUI.upper()}
    return packed({"end_device_ids": ids, "received_at": iso(time_s), "uplink_message": uplink})


def chirpstack(time_s, counter, values):
    device = {
        "tenantId": "0c9a7e34-51b6-4f02-8d77-b3a1e6c40d95",
        "tenantName": "Orchard",
        "applicationId": APPLICATION,
        "applicationName": "Stores",
        "deviceProfileId": "d41e88a0-7b25-46c9-b1f3-52a90c6e7d04",
        "deviceProfileName": "Probe",
        "deviceName": "bay",
        "devEui": EUI,
    }
    return packed(
        {
            "deduplicationId": f"3b7f20c1-9e44-4a5d-8c16-{round(time_s * 1000) + counter:012x}",
            "time": iso(time_s),
            "deviceInfo": device,
            "devAddr": "00f3a91c",
            **({"fCnt": counter} if counter else {}),
            "fPort": 10,
            "data": "CdQC7g==",
            **({} if values is None else {"object": values}),
            "rxInfo": [{"gatewayId": "a84041fffe21c07d", "uplinkId": 31877, "rssi": -104, "snr": 3.2}],
            "txInfo": {
                "frequency": 867500000,
                "modulation": {"lora": {"bandwidth": 125000, "spreadingFactor": 10, "codeRate": "CR_4_5"}},
            },
        }
    )


def probe(adapter, name="bay"):
    """A source, its topic, and what makes its message of a time and a temperature."""
    eui = name.encode().hex().zfill(16)
    return {
        "zigbee2mqtt": (
            Source(adapter="zigbee2mqtt", address=name),
            f"zigbee2mqtt/{name}",
            lambda time_s, value: zigbee(time_s, temperature=value),
        ),
        "tasmota": (
            Source(adapter="tasmota", address=name),
            f"tele/{name}/SENSOR",
            lambda time_s, value: tasmota(time_s, DS18B20={"Id": "3C01D607A4B1", "Temperature": value}),
        ),
        "shelly": (
            Source(adapter="shelly", address=name),
            f"{name}/events/rpc",
            lambda time_s, value: shelly(time_s, {"temperature:100": {"id": 100, "tC": value, "tF": 0}}),
        ),
        "esphome": (
            Source(adapter="esphome", address=name),
            f"{name}/sensor/store_temperature/state",
            lambda _, value: str(value).encode(),
        ),
        "ttn": (
            Source(adapter="ttn", address=name),
            f"v3/orchard@ttn/devices/{name}/up",
            lambda time_s, value: ttn(time_s, round(time_s) % 2**31, {"temperature": value}),
        ),
        "chirpstack": (
            Source(adapter="chirpstack", address=eui),
            f"application/{APPLICATION}/device/{eui}/event/up",
            lambda time_s, value: chirpstack(time_s, round(time_s) % 2**31, {"temperature": value}),
        ),
        "generic": (
            Source(
                adapter="generic",
                address=f"yard/{name}/+",
                maps=[ValueMap(quantity="temperature_c", path="probe.t")],
            ),
            f"yard/{name}/now",
            lambda time_s, value: packed({"time": iso(time_s), "probe": {"t": value}}),
        ),
    }[adapter]


ADAPTERS = ("zigbee2mqtt", "tasmota", "shelly", "esphome", "ttn", "chirpstack", "generic")
