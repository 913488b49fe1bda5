"""Shape, illumination and reflectance from shading (Barron and Malik, 2015)."""
