"""The recipe for the two embedded networks that locate tablets. docs/locating.md says how to run it."""
