"""Frozen networks on the CPU, as numba kernels in float32.

They need a quarter of the multiplications in 3 × 3 convolutions, keep a plane's maps in
one core's cache, and start without torch. Maps are laid out as ``(n_planes, height,
width, channels)``, and a plane's result never depends on the planes beside it.
"""
