"""Emulators that speak the devices' wire protocols to the real drivers, on behalf of the simulated rig."""
