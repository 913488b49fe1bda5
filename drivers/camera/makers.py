"""The makers whose bodies the driver knows."""

import re
from collections.abc import Collection

from drivers.camera.canon import CANON
from drivers.camera.description import Maker
from drivers.camera.nikon import NIKON
from drivers.camera.sony import SONY

MAKERS = (NIKON, CANON, SONY)
_STILL_IMAGING = "06"


def maker_named_in(text: str) -> Maker | None:
    return next((maker for maker in MAKERS if maker.name.lower() in text.lower()), None)


def maker_on_usb(vendor: str, product: str, interface_classes: Collection[str]) -> Maker | None:
    """None for anything but a camera: the same vendors make printers and game pads."""
    for maker in MAKERS:
        if vendor == maker.usb_vendor and (
            _STILL_IMAGING in interface_classes or re.search(maker.usb_products, product)
        ):
            return maker
    return None
