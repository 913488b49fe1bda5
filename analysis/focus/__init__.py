"""Focal stacks: alignment, all-in-focus fusion and synthetic defocus."""
