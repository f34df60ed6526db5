"""A long-running inspection station: its sources, its log and its outputs."""
