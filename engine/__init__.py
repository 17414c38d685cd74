"""The physics behind biastui. Not a public interface: import `biastui` instead.

Lengths are comoving Mpc/h, masses Msun/h and velocities peculiar km/s throughout.
"""
