"""Putting a model on a device: export targets, reduced precision, the gate, and `optimize`."""
