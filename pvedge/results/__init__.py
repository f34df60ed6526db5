"""From scores to verdicts: the decision, the result types, and pictures of them."""
