"""Removing credentials from URLs before they are shown or logged."""

import re

_SCHEME = re.compile(r"[a-z][a-z0-9+]+:/+", re.IGNORECASE)
_HOST_AND_PATH = re.compile(r"[\w.\-]*(\[[0-9a-fA-F:]+\])?(:\d+(?![^/?]))?(/[\w.\-]*(?![^/?]))*")


def without_credentials(address: str) -> str:
    """`address`, safe to log. A camera's unescaped password may be before the host, in query or path."""
    scheme = match[0] if (match := _SCHEME.match(address)) else ""
    before, _, rest = address[len(scheme) :].rpartition("@")
    # After a `=`, the last `@` may be in the middle of a password.
    shown = None if "=" in before else _HOST_AND_PATH.match(rest)
    return scheme + (shown[0] if shown else "...")
