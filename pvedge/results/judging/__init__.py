"""From a located tablet to its verdict: the scores, the operating range, and the cause."""
