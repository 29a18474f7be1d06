"""Finding a port, and saying why one cannot be used."""

import errno
import socket

from farmfork_protocols.errors import InputError

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def require_free(host: str, port: int) -> None:
    """Raise `InputError` unless a server could listen here."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            cause = "the port is already in use. Stop the program that holds it, or choose another port"
        elif error.errno == errno.EADDRNOTAVAIL or isinstance(error, socket.gaierror):
            cause = "that is not an address of this machine. Give one that is, or 0.0.0.0 for all of them"
        else:
            cause = str(error)
        raise InputError(f"Cannot listen on {host} port {port}: {cause}.") from None
