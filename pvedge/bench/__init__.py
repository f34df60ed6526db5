"""Latency by the PharmaVision protocol."""

from pvedge.bench.protocol import Latency, TimingOptions, time_interleaved
from pvedge.bench.results import Benchmark, Timing

__all__ = ["Benchmark", "Latency", "Timing", "TimingOptions", "time_interleaved"]
