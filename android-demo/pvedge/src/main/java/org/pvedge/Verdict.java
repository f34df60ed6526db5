package org.pvedge;

/** The four verdicts, worst first. Only {@link #NORMAL} passes. */
public enum Verdict {
    /** The score reaches the threshold. */
    DEFECTIVE,
    /** The photo cannot be trusted; the reason says how to take a better one. */
    RETAKE,
    /** Just under the threshold, a broken piece, or unlike the good tablets: for a person to look at. */
    REVIEW,
    NORMAL
}
