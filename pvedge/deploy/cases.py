"""The name under which `benchmarks/fitted.py` imports `TabletSet`."""

from pvedge.deploy.tablets import TabletSet

Cases = TabletSet
