"""amqtt's broker, with its handling of a connection replaced.

amqtt still listens, parses packets, checks a CONNECT, matches topics, and keeps subscriptions and retained
messages. Its own connection loop cannot be mended by plugins: it hands over a session before it checks the
password, and gives each packet a task, which a prompt disconnect cancels. Here a login comes first, packets
are handled in order, and every message, wills and retained ones too, passes the same two access checks.
Without plugins, amqtt's coroutines that change subscriptions never suspend, so none needs a lock.
"""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from amqtt.adapters import BufferReader, StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker
from amqtt.errors import AMQTTError, CodecError, MQTTError, NoDataError
from amqtt.mqtt import packet_class
from amqtt.mqtt.connack import CONNECTION_ACCEPTED, NOT_AUTHORIZED, ConnackPacket
from amqtt.mqtt.disconnect import DisconnectPacket
from amqtt.mqtt.packet import CONNECT, MQTTFixedHeader
from amqtt.mqtt.pingreq import PingReqPacket
from amqtt.mqtt.pingresp import PingRespPacket
from amqtt.mqtt.protocol.broker_handler import BrokerProtocolHandler
from amqtt.mqtt.puback import PubackPacket
from amqtt.mqtt.pubcomp import PubcompPacket
from amqtt.mqtt.publish import PublishPacket
from amqtt.mqtt.pubrec import PubrecPacket
from amqtt.mqtt.pubrel import PubrelPacket
from amqtt.mqtt.suback import SubackPacket
from amqtt.mqtt.subscribe import SubscribePacket
from amqtt.mqtt.unsuback import UnsubackPacket
from amqtt.mqtt.unsubscribe import UnsubscribePacket
from amqtt.session import Session

from farmfork.brokers.embedded.mailbox import Letter, Mailbox
from farmfork.brokers.ports import LOOPBACK
from farmfork.brokers.settings import MAX_PACKET_BYTES
from farmfork_protocols.access import Login, password_matches

logger = logging.getLogger(__name__)

CONNECT_TIMEOUT_S = 10
KEEP_ALIVE_GRACE = 1.5  # MQTT 3.1.1, 3.1.2.10
MAX_OFFLINE_SESSIONS = 8  # for one login; a client that invents a new id each time would leave many


@dataclass
class Client:
    session: Session
    login: Login
    mailbox: Mailbox
    unreleased: set[int] = field(default_factory=set)  # QoS 2 ids that were passed on already


class Server(Broker):  # type: ignore[misc]
    def __init__(self, port: int, logins: Sequence[Login]) -> None:
        listener = {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}
        super().__init__({"listeners": {"default": listener}, "plugins": {}})
        self._logins = {login.username: login for login in logins}
        self._clients: dict[str, Client] = {}

    async def set_logins(self, logins: Sequence[Login]) -> None:
        self._logins = {login.username: login for login in logins}
        for client in list(self._clients.values()):
            login = self._logins.get(client.login.username)
            if login and login.password_hash == client.login.password_hash:
                client.login = login
            else:
                await self._forget(client)

    async def stream_connected(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
    ) -> None:
        """asyncio has set TCP_NODELAY on the connection."""
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT_S):
                header, body = await _read(reader)
            if header.packet_type != CONNECT:
                raise MQTTError("the first packet was not CONNECT")
            _, offer = await BrokerProtocolHandler.init_from_connect(
                BufferReader(header.to_bytes() + body), StreamWriterAdapter(writer), self.plugins_manager
            )
            login = self._logins.get(offer.username)
            if login and password_matches(offer.password or "", login.password_hash):
                await self._serve(offer, login, reader, writer)
            else:
                writer.write(ConnackPacket.build(0, NOT_AUTHORIZED).to_bytes())
                if offer.username:
                    logger.warning("Refused the login %.80r.", offer.username)
        except (EOFError, OSError):
            pass
        except (AMQTTError, CodecError, MQTTError, NoDataError) as error:
            logger.warning("Closed a connection: %.200s", error)
        finally:
            writer.close()

    async def _serve(
        self, offer: Session, login: Login, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        client = await self._admit(offer, login)
        writer.write(ConnackPacket.build(int(client.session is not offer), CONNECTION_ACCEPTED).to_bytes())
        client.mailbox.attach(writer.transport)
        will = offer.will_flag and Letter(
            offer.will_topic, offer.will_message, offer.will_qos, offer.will_retain
        )
        try:
            while True:
                async with asyncio.timeout(offer.keep_alive * KEEP_ALIVE_GRACE or None):
                    header, body = await _read(reader)
                    if client.mailbox.transport is not writer.transport:
                        return
                    packet = await packet_class(header).from_stream(BufferReader(body), header)
                    if isinstance(packet, DisconnectPacket):
                        will = None
                        return
                    await self._answer(client, packet, writer)
                    await writer.drain()
        finally:
            # Otherwise a newer connection has the session, or the login was withdrawn.
            if client.mailbox.transport is writer.transport:
                client.mailbox.transport = None
                if offer.clean_session:
                    await self._forget(client)
                if will:
                    await self._route(client.login, will)

    async def _admit(self, offer: Session, login: Login) -> Client:
        # Each login has ids of its own, so none can reach another's session.
        offer.client_id = f"{login.username} {offer.client_id!r}"
        if known := self._clients.get(offer.client_id):
            if not (offer.clean_session or known.session.clean_session):
                known.mailbox.hang_up()
                return known
            await self._forget(known)
        offline = [
            each for each in self._clients.values() if each.login == login and not each.mailbox.transport
        ]
        for client in offline[:-MAX_OFFLINE_SESSIONS]:
            await self._forget(client)
        client = self._clients[offer.client_id] = Client(offer, login, Mailbox(offer.client_id))
        return client

    async def _forget(self, client: Client) -> None:
        client.mailbox.hang_up()
        del self._clients[client.session.client_id]
        await self._del_all_subscriptions(client.session)

    async def _answer(self, client: Client, packet: object, writer: asyncio.StreamWriter) -> None:
        match packet:
            case PublishPacket(qos=0 | 1 | 2 as qos, packet_id=packet_id):
                if packet_id not in client.unreleased:
                    await self._route(
                        client.login, Letter(packet.topic_name, packet.data, qos, packet.retain_flag)
                    )
                if qos == 2:
                    client.unreleased.add(packet_id)
                if qos:
                    writer.write((PubackPacket if qos == 1 else PubrecPacket).build(packet_id).to_bytes())
            case PubackPacket():
                client.mailbox.acknowledge(packet.packet_id)
            case PubrelPacket():
                client.unreleased.discard(packet.packet_id)
                writer.write(PubcompPacket.build(packet.packet_id).to_bytes())
            case PingReqPacket():
                writer.write(PingRespPacket.build().to_bytes())
            case SubscribePacket():
                await self._subscribe(client, packet, writer)
            case UnsubscribePacket():
                for topic_filter in packet.payload.topics:
                    self._del_subscription(topic_filter, client.session)
                writer.write(UnsubackPacket.build(packet.variable_header.packet_id).to_bytes())
            case _:
                raise MQTTError(f"{client.session.client_id} sent an unexpected {type(packet).__name__}")

    async def _subscribe(self, client: Client, packet: SubscribePacket, writer: asyncio.StreamWriter) -> None:
        """As in Mosquitto, any filter is granted, and access is checked for each message."""
        grants = []
        for topic_filter, qos in packet.payload.topics:
            self._del_subscription(topic_filter, client.session)
            grants.append(await self.add_subscription((topic_filter, min(qos, 1)), client.session))
        writer.write(SubackPacket.build(packet.variable_header.packet_id, grants).to_bytes())
        for (topic_filter, _), qos in zip(packet.payload.topics, grants, strict=True):
            for topic, kept in self.retained_messages.items():
                if self._matches(topic, topic_filter):
                    self._deliver(client, Letter(topic, kept.data, min(qos, kept.qos), retain=True))

    async def _route(self, login: Login, letter: Letter) -> None:
        if {"+", "#"} & set(letter.topic) or not self._covers(login.publish, letter.topic):
            logger.warning("%s may not publish on %.200r.", login.username, letter.topic)
            return
        if letter.retain:
            await self.retain_message(None, letter.topic, letter.payload, letter.qos)
        qos_by_client: dict[str, int] = {}
        for topic_filter, subscribers in self.subscriptions.items():
            if self._matches(letter.topic, topic_filter):
                for session, qos in subscribers:
                    qos_by_client[session.client_id] = max(qos, qos_by_client.get(session.client_id, 0))
        for client_id, qos in qos_by_client.items():
            self._deliver(
                self._clients[client_id], Letter(letter.topic, letter.payload, min(qos, letter.qos))
            )

    def _deliver(self, client: Client, letter: Letter) -> None:
        if self._covers(client.login.subscribe, letter.topic):
            client.mailbox.post(letter)

    def _covers(self, filters: Iterable[str], topic: str) -> bool:
        return any(self._matches(topic, topic_filter) for topic_filter in filters)


async def _read(reader: asyncio.StreamReader) -> tuple[MQTTFixedHeader, bytes]:
    header = await MQTTFixedHeader.from_stream(StreamReaderAdapter(reader))
    if header is None:
        raise EOFError
    if header.remaining_length > MAX_PACKET_BYTES:
        raise MQTTError(f"a packet of {header.remaining_length} bytes; the limit is {MAX_PACKET_BYTES}")
    return header, await reader.readexactly(header.remaining_length)
