"""Latency by the PharmaVision protocol."""

from pvedge.bench.forward import Benchmark, Timing, benchmark
from pvedge.bench.protocol import Latency, time_interleaved

__all__ = ["Benchmark", "Latency", "Timing", "benchmark", "time_interleaved"]
