package org.pvedge.model;

/** How a located tablet becomes the graph's input. */
public record Geometry(int width, int height, Framing framing, double margin, double squareness, double rim) {
    public enum Framing {
        /** The tablet's box, as a person would crop it. */
        UPRIGHT,
        /** The long axis laid level, filling the crop. */
        STRETCHED,
        /** Level too, with its proportions kept and black outside the outline. */
        FITTED
    }
}
