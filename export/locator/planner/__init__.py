"""The planner: the locator's control flow and post-processing as an ONNX graph, written in ONNX Script.

The locator is a two-stage detector. The finder network makes proposals on a downscaled view of the photo.
The outliner network segments a patch around each proposal, which gives a detection. The planner chooses
the views and the patches, and filters the detections. As it is a graph, Python and Android share it.
"""
