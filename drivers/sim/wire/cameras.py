"""Starts the emulator that a body's table calls for."""

from dataclasses import dataclass
from pathlib import Path

from drivers.camera import gphoto
from drivers.sim.wire import ptpip
from drivers.sim.wire.nikon import Nikon
from drivers.sim.wire.properties import NikonTable, d300
from drivers.sim.wire.stage import Stage
from drivers.sim.wire.widget_bodies import Canon, Sony, WidgetBody
from drivers.sim.wire.widgets import WidgetTable, canon, sony

BodyTable = NikonTable | WidgetTable
BODIES: dict[str, BodyTable] = {"nikon": d300(), "canon": canon(), "sony": sony()}


@dataclass(frozen=True)
class CameraAddress:
    port: str
    model: str
    worker: str = gphoto.WORKER
    """What must run in the camera's process. A Nikon needs no stand-in for the library."""


def serve_camera(stage: Stage, table: BodyTable, socket: Path) -> tuple[Nikon | WidgetBody, CameraAddress]:
    if isinstance(table, NikonTable):
        nikon = Nikon(stage, table)
        port = ptpip.listen(nikon.operate)
        return nikon, CameraAddress(f"ptpip:127.0.0.1:{port}:{port}", table.library_model)
    from drivers.sim.wire import widget_library

    body = {"Canon": Canon, "Sony": Sony}[table.maker](stage, table)
    address = widget_library.serve(body.answer, socket)
    # Any model that libgphoto2 knows will do, since none of its camera code runs.
    return body, CameraAddress(address, "PTP/IP Camera", f"{widget_library.__name__}:StandInTether")
