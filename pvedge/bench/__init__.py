"""Latency by the PharmaVision protocol."""

from pvedge.bench.protocol import Latency, Protocol, time_interleaved
from pvedge.bench.results import Benchmark, Timing

__all__ = ["Benchmark", "Latency", "Protocol", "Timing", "time_interleaved"]
