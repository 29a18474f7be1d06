"""Adding, enrolling and retiring devices."""

from collections.abc import Mapping

from pydantic import BaseModel, JsonValue, ValidationError

from farmfork_cloud.apps import device_kinds
from farmfork_cloud.estate import mark_changed, put
from farmfork_cloud.operations.session import Conflict, Session
from farmfork_cloud.records import Credential, Device, Gateway, GatewayStatus
from farmfork_cloud.stores.records import update
from farmfork_protocols.access import hash_password, new_password
from farmfork_protocols.base import id_for
from farmfork_protocols.errors import InputError, explain
from farmfork_protocols.sources import Source
from farmfork_protocols.topics import device_topic
from farmfork_protocols.uplink import DeviceBroker


class DeviceAccess(BaseModel):
    """What a device needs in order to publish. The password cannot be read again."""

    device: str
    host: str
    port: int
    username: str
    password: str
    topic: str
    tls: bool = False
    ca_file: str | None = None  # on the gateway


def find_device(session: Session, name: str) -> Device:
    """By its name or its id."""
    return session.need(Device, id_for(name))


def check_kind(kind: str) -> None:
    if kind not in device_kinds():
        raise InputError(
            f"There is no kind of device named {kind!r}. Choose from: {', '.join(device_kinds())}."
        )


def add_device(
    session: Session,
    name: str,
    kind: str,
    gateway: str | None = None,
    *,
    renew: bool = False,
    source: Source | None = None,
) -> DeviceAccess:
    """A device known only from imported files, or a retired one, keeps its history."""
    session.require("admin")
    check_kind(kind)
    device = session.records.get(Device, id_for(name))
    if device and not renew and session.records.get(Credential, device.id):
        raise Conflict(f"Device {name!r} exists. Use --renew to give it a new password.")
    gateway = _choose_gateway(session, gateway or (device.gateway if device else None))
    if device is None:
        device = Device(id=id_for(name), time_ms=session.now_ms(), name=name, device_kind=kind)
    elif device.gateway not in ("", gateway):
        raise Conflict(f"Device {name!r} belongs to gateway {device.gateway!r}. Choose another name.")
    if device.device_kind != kind:
        device.device_kind, device.settings = kind, None
    device.source = source or device.source
    device.gateway, password = gateway, new_password()
    login = Credential(id=device.id, gateway=gateway, device=device.id, password_hash=hash_password(password))
    if renew:
        put(session.records, login)
    elif not session.records.insert(login):
        raise Conflict(f"Device {name!r} has just been added by someone else.")
    put(session.records, device)
    session.audit("device.add", device=device.id, kind=kind, gateway=gateway)
    mark_changed(session.records)

    broker = device_broker(session, gateway) or DeviceBroker(host="127.0.0.1", port=1883)
    topic = device_topic(gateway, device.id, "readings")
    return DeviceAccess(device=device.id, username=device.id, password=password, topic=topic, **dict(broker))


def device_broker(session: Session, gateway: str) -> DeviceBroker | None:
    """Known once the gateway has reported."""
    status = session.records.get(GatewayStatus, gateway)
    return status.health.device_broker if status else None


def _choose_gateway(session: Session, name: str | None) -> str:
    if name:
        return session.need(Gateway, id_for(name)).id
    gateways = session.records.find(Gateway, limit=2).items
    if len(gateways) != 1:
        raise InputError(
            "There are several gateways; say which."
            if gateways
            else "There is no gateway yet; add one first."
        )
    return gateways[0].id


def enrol_device(session: Session, name: str, settings: Mapping[str, JsonValue] | None) -> Device:
    """Give a device its application's settings, such as a fridge's limits. None withdraws it."""
    session.require("operator")
    device = find_device(session, name)
    schema = device_kinds().get(device.device_kind)
    if schema is None:
        raise InputError(f"{name!r} is a {device.device_kind}, which has nothing to enrol.")
    try:
        checked = None if settings is None else schema.model_validate(settings).model_dump(mode="json")
    except ValidationError as error:
        raise InputError(explain(error)) from error
    session.audit("device.enrol", device=device.id, settings=checked)
    device = update(session.records, Device, device.id, lambda stored: setattr(stored, "settings", checked))
    mark_changed(session.records)
    return device


def retire_device(session: Session, name: str) -> None:
    """Its login and enrolment end. Its readings stay."""
    session.require("admin")
    device = find_device(session, name)
    session.audit("device.retire", device=device.id)
    session.records.delete(Credential, device.id)
    update(session.records, Device, device.id, lambda stored: setattr(stored, "settings", None))
    mark_changed(session.records)
