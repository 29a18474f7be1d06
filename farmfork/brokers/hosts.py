"""The names by which clients reach the broker. Nothing here sends a packet, so it works offline."""

import ipaddress
import socket
from collections.abc import Sequence

from farmfork.brokers.ports import LOOPBACK
from farmfork.brokers.settings import is_host_name


def reachable_as(listen: str, names: Sequence[str]) -> list[str]:
    """Every name that the certificate needs. The first is the one to tell devices."""
    own = _machine_hosts(ipv6=listen == "::") if listen in ("0.0.0.0", "::") else [listen]
    return list(dict.fromkeys([*names, *own]))


def _machine_hosts(*, ipv6: bool) -> list[str]:
    """Addresses come first, because few site networks can resolve a machine's own name."""
    import psutil

    running = {name for name, state in psutil.net_if_stats().items() if state.isup}
    addresses = [
        ipaddress.ip_address(entry.address)
        for interface, entries in psutil.net_if_addrs().items()
        for entry in entries
        if interface in running
        and (entry.family == socket.AF_INET or (ipv6 and entry.family == socket.AF_INET6))
    ]
    addresses.sort(key=lambda address: address.version)
    outward = [str(address) for address in addresses if not (address.is_loopback or address.is_link_local)]
    name = socket.gethostname()
    names = filter(is_host_name, [name, f"{name.partition('.')[0]}.local"])
    return [*outward, *names, "localhost", LOOPBACK, *(["::1"] if ipv6 else [])]
