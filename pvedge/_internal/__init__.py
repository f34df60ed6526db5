"""Plumbing that knows nothing of tablets: files, threads and progress bars."""
