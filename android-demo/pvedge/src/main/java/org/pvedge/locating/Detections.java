package org.pvedge.locating;

import java.util.List;

/**
 * What a model's locator makes of a photo.
 *
 * @param light on a fixed rig: how bright the background is, as a multiple of the taught one; otherwise 1
 */
public record Detections(List<Detection> detections, double light) {}
