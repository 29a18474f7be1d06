from farmfork_protocols.base import Message


class ModbusSource(Message):
    pass
