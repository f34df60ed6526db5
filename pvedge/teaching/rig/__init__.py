"""Learning a fixed rig from photos of good tablets: its camera, its background and the tablet's size."""
