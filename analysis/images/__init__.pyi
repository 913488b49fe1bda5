from .camera import develop_to_file
from .colour import finite, quantize, to_linear, unit_range
from .depth import read_depth
from .folders import PICTURE_SUFFIXES, RAW_SUFFIXES, TIFF_SUFFIXES, is_raw, list_images
from .masks import read_drawn_mask, read_mask
from .picture import MAX_MEGAPIXELS, Page, Picture
from .read import list_pages, read_image, read_picture, read_stored, require_memory
from .write import encode, output_suffix, refuse_overwriting, write_bands, write_image, write_mask

__all__ = [
    "MAX_MEGAPIXELS",
    "PICTURE_SUFFIXES",
    "RAW_SUFFIXES",
    "TIFF_SUFFIXES",
    "Page",
    "Picture",
    "develop_to_file",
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
