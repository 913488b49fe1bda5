"""PTP over TCP on the loopback interface: packets, data phases and PTP's data types."""

import socket
import struct
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

OK = 0x2001
_HELLO, _HELLO_ACK, _EVENT_HELLO, _EVENT_HELLO_ACK, _REQUEST, _RESPONSE = 1, 2, 3, 4, 6, 7
_DATA_START, _DATA, _DATA_END = 9, 10, 12
_DATA_FOLLOWS = 2
_PIECE_BYTES = 1 << 19


@dataclass(frozen=True)
class Answer:
    code: int = OK
    data: bytes | None = None
    bytes_per_s: float = float("inf")
    breaks_off: bool = False
    """The link drops before the data's end."""


Operate = Callable[[int, Sequence[int], bytes], Answer]
"""From an operation's code, parameters and data to its answer."""


def text(value: str) -> bytes:
    return bytes([len(value) + 1]) + (value + "\0").encode("utf-16-le") if value else b"\0"


def array(kind: str, values: Sequence[int]) -> bytes:
    return struct.pack(f"<I{len(values)}{kind}", len(values), *values)


def listen(operate: Operate) -> int:
    """Serve in the background, and return the port."""
    server = socket.create_server(("127.0.0.1", 0))

    def accept() -> None:
        while True:
            threading.Thread(target=_Peer(server.accept()[0], operate).serve, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return int(server.getsockname()[1])


class _Peer:
    def __init__(self, link: socket.socket, operate: Operate) -> None:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._link = link
        self._operate = operate

    def serve(self) -> None:
        with self._link, suppress(ConnectionError):
            while True:
                kind, body = self._receive()
                if kind == _HELLO:
                    name = "D300\0".encode("utf-16-le")
                    self._send(_HELLO_ACK, struct.pack("<I16x", 1) + name + struct.pack("<I", 0x10000))
                elif kind == _EVENT_HELLO:
                    self._send(_EVENT_HELLO_ACK, b"")
                elif kind == _REQUEST:
                    self._transact(body)

    def _transact(self, request: bytes) -> None:
        phase, operation, transaction, *parameters = struct.unpack(f"<IH{len(request) // 4 - 1}I", request)
        data, kind = b"", _DATA_START
        while phase == _DATA_FOLLOWS and kind != _DATA_END:
            kind, body = self._receive()
            data += b"" if kind == _DATA_START else body[4:]
        answer = self._operate(operation, parameters, data)
        if answer.data is not None:
            self._send_data(transaction, memoryview(answer.data), answer)
        self._send(_RESPONSE, struct.pack("<HI", answer.code, transaction))

    def _send_data(self, transaction: int, data: memoryview, answer: Answer) -> None:
        self._send(_DATA_START, struct.pack("<IQ", transaction, len(data)))
        started_s = time.monotonic()
        for start in range(0, len(data), _PIECE_BYTES):
            end = min(start + _PIECE_BYTES, len(data))
            if answer.breaks_off and end == len(data):
                raise ConnectionResetError
            if (early_s := started_s + end / answer.bytes_per_s - time.monotonic()) > 0:
                time.sleep(early_s)
            self._send(
                _DATA_END if end == len(data) else _DATA, struct.pack("<I", transaction) + data[start:end]
            )

    def _send(self, kind: int, body: bytes) -> None:
        self._link.sendall(struct.pack("<II", 8 + len(body), kind) + body)

    def _receive(self) -> tuple[int, bytes]:
        length, kind = struct.unpack("<II", self._read(8))
        return kind, self._read(length - 8)

    def _read(self, size: int) -> bytes:
        # The client writes a packet in pieces; a delayed acknowledgement would stall each for 40 ms.
        self._link.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, True)
        data = self._link.recv(size, socket.MSG_WAITALL) if size else b""
        if len(data) < size:
            raise ConnectionResetError
        return data
