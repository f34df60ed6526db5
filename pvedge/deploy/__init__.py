"""Putting a model on a device: export targets, reduced precision, the gate, `optimize` and `benchmark`."""
