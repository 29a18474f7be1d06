"""API tokens."""

import secrets

from farmfork_cloud.operations.session import Conflict, Session
from farmfork_cloud.records import Role, Token
from farmfork_cloud.stores.records import Missing, RecordStore, scan
from farmfork_protocols.base import digest_of, id_for


def add_token(session: Session, name: str, role: Role) -> str:
    """Returns the secret, which cannot be read again."""
    session.require("admin")
    id_for(name)
    if any(token.name == name for token in scan(session.records, Token)):
        raise Conflict(f"A token named {name!r} exists. Revoke it, or choose another name.")
    secret = f"ff_{secrets.token_hex(24)}"
    session.audit("token.add", name=name, role=role)
    session.records.insert(
        Token(id=digest_of(secret.encode()), time_ms=session.now_ms(), name=name, role=role)
    )
    return secret


def revoke_token(session: Session, name: str) -> None:
    session.require("admin")
    tokens = [token for token in scan(session.records, Token) if token.name == name]
    if not tokens:
        raise Missing(f"There is no token {name!r}.")
    for token in tokens:
        session.records.delete(Token, token.id)
    session.audit("token.revoke", name=name)


def find_token(records: RecordStore, secret: str) -> Token | None:
    return records.get(Token, digest_of(secret.encode()))
