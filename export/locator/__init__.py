"""The recipe that trains the locator's two networks, and builds its three embedded graphs."""
