"""python -m farmfork.brokers.embedded PORT LOGINS_FILE"""

import asyncio
import logging
import sys
from contextlib import suppress
from pathlib import Path

from farmfork.brokers.embedded import LOGINS
from farmfork.brokers.embedded.server import Server

WATCH_INTERVAL_S = 0.05


async def serve(port: int, logins_file: Path) -> None:
    seen = _version(logins_file)
    server = Server(port, LOGINS.validate_json(logins_file.read_bytes()))
    await server.start()
    while True:
        await asyncio.sleep(WATCH_INTERVAL_S)
        # Windows refuses to open a file while it is being replaced.
        with suppress(PermissionError):
            if (version := _version(logins_file)) != seen:
                await server.set_logins(LOGINS.validate_json(logins_file.read_bytes()))
                seen = version


def _version(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    asyncio.run(serve(int(sys.argv[1]), Path(sys.argv[2])))
