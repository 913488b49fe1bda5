"""One simulated rig: scene, lamps, lens, sensor and depth camera. It knows the exact answer."""
