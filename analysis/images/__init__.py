"""The one reader and writer of image files: pictures, masks and depth maps, as people save them."""

from analysis.folders import PICTURE_SUFFIXES, RAW_SUFFIXES, TIFF_SUFFIXES, is_raw, list_images
from analysis.images.colour import finite, quantize, to_linear, unit_range
from analysis.images.depth import read_depth
from analysis.images.masks import read_drawn_mask, read_mask
from analysis.images.picture import MAX_MEGAPIXELS, Page, Picture
from analysis.images.read import list_pages, read_image, read_picture, read_stored, require_memory
from analysis.images.write import (
    encode,
    output_suffix,
    refuse_overwriting,
    write_bands,
    write_image,
    write_mask,
)

__all__ = [
    "MAX_MEGAPIXELS",
    "PICTURE_SUFFIXES",
    "RAW_SUFFIXES",
    "TIFF_SUFFIXES",
    "Page",
    "Picture",
    "encode",
    "finite",
    "is_raw",
    "list_images",
    "list_pages",
    "output_suffix",
    "quantize",
    "read_depth",
    "read_drawn_mask",
    "read_image",
    "read_mask",
    "read_picture",
    "read_stored",
    "refuse_overwriting",
    "require_memory",
    "to_linear",
    "unit_range",
    "write_bands",
    "write_image",
    "write_mask",
]
