package org.pvedge;

/** A cause, and the same in a technician's words. */
public record Problem(Cause cause, String reason) {}
