"""Inspect pharmaceutical tablets on edge devices."""
