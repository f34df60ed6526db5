package org.pvedge;

/**
 * Why a tablet or a photo is not normal, for programs to act on. These are the causes of {@code pvedge/errors.py} that
 * a phone can give. Up to {@link #FRAGMENT} they are the tablet's, and the verdict is defective or review. The others
 * are the picture's, and the verdict is retake.
 */
public enum Cause {
    /** A chip, a crack, a stain or the like, in one place. */
    DAMAGE,
    /** Rounder or more slender than the good tablets. */
    SHAPE,
    /** Longer or shorter than the tablets beside it. */
    SIZE,
    /** Another shade or tint than the good tablets. */
    COLOUR,
    /** Unlike the good tablets as a whole. */
    OTHER_PRODUCT,
    /** A broken piece. */
    FRAGMENT,
    /** The file is missing, damaged, too large, of an unknown kind, or has several pages. */
    UNREADABLE,
    /** Nothing in view looks like a tablet. */
    NO_TABLET,
    /** Something unclear is in view. */
    UNEXPLAINED_OBJECT,
    /** The tablet runs past the photo's edge. */
    CUT,
    /** The tablet lies on or under another object. */
    OVERLAP,
    /** Too dark, too bright, tinted, or without colour. */
    LIGHT,
    /** Blurred, noisy or too strongly compressed. */
    FOCUS,
    /** The tablet has too few pixels, or too many. */
    SCALE,
    /** Too many objects are in view. */
    COUNT,
    /** A graph gave numbers that are not finite. */
    FAULT
}
