"""Telling people, through Apprise. A channel's URL holds secrets, so no error or log repeats it."""

import logging
import re
from typing import TYPE_CHECKING
from urllib.parse import unquote

from farmfork_protocols.errors import InputError, Unavailable

if TYPE_CHECKING:
    from apprise import NotifyBase

TIMEOUT_S = 30
MAX_URL_CHARS = 2000
# Apprise shares one pool of threads, in which channels that hang must not make the others wait.
MAX_CHANNELS = 2000
_ACT_LOCALLY = {
    *("blink1", "cups", "cupss", "dbus", "gio", "glib", "gnome", "kde"),
    *("macosx", "qt", "swiftdialog", "syslog", "windows"),
}
# Elsewhere the place of the host may hold a token.
_HOST = re.compile(
    r"(?:mailto|json|form|xml|http)s?://(?:[^/?#]*@)?([\w.-]+)(?::\d+)?(?:[/?]|$)", re.IGNORECASE
)
_SCHEME = re.compile(r"(\w+)://")
_SHORTEST_SECRET = 4


def address(url: str) -> str:
    """As much of a URL as is safe to show: the scheme and, for mail and webhooks, the host."""
    host = _HOST.match(url)
    return f"{_scheme(url)}://{host[1] if host else '…'}"


def check_url(url: str) -> None:
    """Contacts nothing. The first call loads Apprise, which takes about a second."""
    # Apprise reports only whether all were reached, so one bad address would have the others told without end.
    if len(_service(url)) > 1:
        raise InputError("Add one channel for each recipient, or send to a mailing list.")


def send(url: str, title: str, body: str) -> None:
    """Both are plain text, which Apprise escapes for services that take only HTML or Markdown."""
    import apprise

    result = apprise.Apprise(_service(url)).notify(
        body, " ".join(title.split()), apprise.NotifyType.WARNING, body_format="text", timeout=TIMEOUT_S
    )
    if not result:
        causes = dict.fromkeys(entry.message for entry in result.logs())
        cause = _without_secrets(" ".join(causes), url)[:300] or "It refused the message."
        raise Unavailable(f"Cannot notify {address(url)}: {cause}")


def _scheme(url: str) -> str:
    match = _SCHEME.match(url)
    return match[1].lower() if match else ""


def _service(url: str) -> "NotifyBase":
    if len(url) > MAX_URL_CHARS or not url.isprintable() or not _scheme(url):
        raise InputError(
            f"Give an Apprise URL of at most {MAX_URL_CHARS:,} characters,"
            " such as mailtos://USER:PASSWORD@HOST?to=ADDRESS or jsons://HOST/PATH."
        )
    if _scheme(url) in _ACT_LOCALLY:
        raise InputError(f"{_scheme(url)}:// acts on the machine that sends it, and would notify nobody.")

    import apprise
    from apprise.apprise import set_pool_size

    set_pool_size(MAX_CHANNELS)
    # Its warnings may quote the URL. They are still captured for the result, whatever the root's level.
    logger = logging.getLogger("apprise")
    logger.propagate = False
    logger.setLevel(logging.WARNING)
    # Some services take the path of a template or key, with which a URL could read this machine's files.
    service = apprise.Apprise.instantiate(url, apprise.AppriseAsset(allow_path="", image_path_mask=False))
    if service is None:
        hint = "A webhook is json://HOST/PATH, or jsons:// with TLS. " * _scheme(url).startswith("http")
        raise InputError(
            f"Apprise cannot use this {_scheme(url)}:// URL. {hint}https://appriseit.com/services/ gives each form."
        )
    service.optional = False  # or a failure would count as sent
    return service


def _without_secrets(text: str, url: str) -> str:
    pieces = {form for piece in re.split("[:/?#@&=,]", url) for form in (piece, unquote(piece))}
    for piece in sorted(pieces - set(address(url).split("://")), key=len, reverse=True):
        if len(piece) >= _SHORTEST_SECRET:
            text = text.replace(piece, "…")
    return text
