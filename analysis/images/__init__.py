"""The one reader and writer of image files: pictures, masks and depth maps, as people save them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
