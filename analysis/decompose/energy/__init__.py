"""Terms of the quadratic energy on log shading that RGBF and Jeon's method share."""
