"""Stands in for libgphoto2's camera, and passes each call on to a `WidgetBody` in another process.

Canon and Sony speak protocols of their own, so the library's code for them is not run: only names, choices,
the order of events and timing are tested.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import gphoto2 as gp

from drivers.camera.tether import Tether
from drivers.sim.wire.widgets import HANG, Control

_SCHEME = "ptpip:"


def serve(answer_to: Callable[[str, tuple[object, ...]], object], socket: Path) -> str:
    """Answer in the background, and return the port. `socket` lies in a private folder."""
    listener, lock = Listener(str(socket)), threading.Lock()

    def answer(link: Connection) -> None:
        with link, suppress(EOFError, ConnectionError):
            while True:
                method, arguments = link.recv()
                with lock:
                    link.send(answer_to(method, arguments))

    def accept() -> None:
        while True:
            threading.Thread(target=answer, args=(listener.accept(),), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return f"{_SCHEME}{socket}"


class Context:
    def set_error_func(self, function: Callable[..., None], data: object) -> None:
        self.tell: Callable[[str], None] = lambda message: function(self, message, data)


class Camera:
    def set_abilities(self, abilities: object) -> None:
        pass

    def set_port_info(self, port: Any) -> None:
        self._socket = port.get_path().removeprefix(_SCHEME)

    def init(self, context: Context) -> None:
        self._link = Client(self._socket)
        self._files: dict[str, bytes] = {}
        self._ask(context, "connect")

    def exit(self, context: Context) -> None:
        self._link.close()

    def get_single_config(self, name: str, context: Context) -> "_Widget":
        return _Widget(self._ask(context, "control", name))

    def set_single_config(self, name: str, widget: "_Widget", context: Context) -> None:
        self._ask(context, "write", name, widget.text)

    def trigger_capture(self, context: Context) -> None:
        self._ask(context, "trigger")

    def wait_for_event(self, timeout_ms: int, context: Context) -> tuple[int, object]:
        kind, name, data = self._ask(context, "next_event")
        if kind == gp.GP_EVENT_TIMEOUT:
            time.sleep(4e-3 * timeout_ms)  # The library's waits overshoot too.
        if data:
            self._files[name] = data
        return kind, SimpleNamespace(folder="/", name=name)

    def file_get(self, folder: str, name: str, *unused: object) -> object:
        return _file(self._files[name])

    def file_delete(self, folder: str, name: str, context: Context) -> None:
        del self._files[name]

    def capture_preview(self, file: None, context: Context) -> object:
        return _file(self._ask(context, "preview"))

    def _ask(self, context: Context, method: str, *arguments: object) -> Any:
        self._link.send((method, arguments))
        code, result = self._link.recv()
        if code == HANG:
            threading.Event().wait()
        if code:
            if result:
                context.tell(result)
            raise gp.GPhoto2Error(code)
        return result


class StandInTether(Tether):
    """The camera's worker, on this stand-in."""

    def __init__(self) -> None:
        gp.Camera, gp.Context = Camera, Context


class _Widget:
    def __init__(self, control: Control) -> None:
        self._control = control
        self.text = control.value

    def get_type(self) -> int:
        return int(getattr(gp, f"GP_WIDGET_{self._control.kind}"))

    def get_value(self) -> object:
        return {"RANGE": float, "TOGGLE": int}.get(self._control.kind, str)(self.text)

    def set_value(self, value: object) -> None:
        self.text = f"{value:g}" if isinstance(value, float) else str(value)

    def get_choices(self) -> list[str]:
        return list(self._control.choices)

    def get_readonly(self) -> int:
        return not self._control.writable


def _file(data: bytes) -> object:
    return SimpleNamespace(get_data_and_size=lambda: data)
