from .layer import OVERVIEW_COLUMNS, Layer
from .overlays import RAW_STOPS, Histogram
from .picture import WHOLE, Box, Picture
from .session import Comparison, Controls, LiveFrame, LiveView, Look, RawShot, Seated, Source

__all__ = [
    "OVERVIEW_COLUMNS",
    "RAW_STOPS",
    "WHOLE",
    "Box",
    "Comparison",
    "Controls",
    "Histogram",
    "Layer",
    "LiveFrame",
    "LiveView",
    "Look",
    "Picture",
    "RawShot",
    "Seated",
    "Source",
]
