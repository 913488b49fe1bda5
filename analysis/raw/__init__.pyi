from .burst import Average, average, binned_rgb, develop, normalised

__all__ = ["Average", "average", "binned_rgb", "develop", "normalised"]
