"""The scoreboard: pvedge's public API on every real set."""
