<?xml version="1.0" encoding="utf-8"?>
<resources>
    <string name="app_name">pvedge</string>
    <string name="back">Back</string>

    <string name="model_loading">Checking the model…</string>
    <string name="model_ready">Self-test passed · %1$s · %2$s</string>
    <string name="model_trained">trained</string>
    <string name="model_taught">taught</string>
    <string name="model_failed">No verdicts</string>
    <string name="model_unusable">The model cannot be used</string>
    <string name="models">Change the model</string>
    <string name="open_model">Open a .pvedge file</string>
    <string name="use_built_in_model">Use the built-in model</string>

    <string name="gallery">Gallery</string>
    <string name="shutter">Take a photo</string>
    <string name="camera_hint">Lay the tablets apart, on a plain surface</string>
    <string name="camera_refused">The camera is not allowed</string>
    <string name="camera_refused_detail">Allow it in the settings, or inspect a photo from the gallery.</string>
    <string name="camera_failed">The camera is not available</string>
    <string name="camera_failed_detail">%1$s. Photos from the gallery still work.</string>
    <string name="open_settings">Open the settings</string>
    <string name="try_again">Try again</string>
    <string name="no_picker">This device has no app to choose a file with.</string>

    <string name="inspecting">Inspecting…</string>
    <string name="no_verdict">No verdict</string>
    <string name="defective">Defective</string>
    <string name="retake">Retake</string>
    <string name="review">Review</string>
    <string name="normal">Normal</string>
    <plurals name="all_normal">
        <item quantity="one">%1$d tablet, with no defect found</item>
        <item quantity="other">%1$d tablets, with no defect found</item>
    </plurals>
    <string name="photo">The photo, with each tablet outlined</string>
    <string name="tap_hint">Tap a tablet for its heat map</string>
    <string name="tap_again_hint">Tap again for the whole photo</string>
    <string name="tablet_title">#%1$d %2$s</string>
    <string name="tablet_score">%1$.3f</string>
    <string name="tablet_passed">No defect found</string>
    <string name="result_facts">%1$s · threshold %2$.3f · %3$d ms</string>
    <string name="next_photo">Next photo</string>

    <string name="benchmark">Benchmark</string>
    <string name="benchmark_protocol">One crop at a time: %1$d warm-up passes, then %2$d timed ones. The providers take turns, so that a warming phone slows both alike.</string>
    <string name="benchmark_setup">%1$s %2$s · Android %3$s · threads: %4$d</string>
    <string name="benchmark_model">%1$s · %2$s · %3$d × %4$d px</string>
    <string name="run">Run</string>
    <string name="stop">Stop</string>
    <string name="median">median ms</string>
    <string name="iqr">IQR ms</string>
    <string name="fps">FPS</string>
    <string name="milliseconds">%1$.2f</string>
    <string name="rate">%1$.1f</string>
    <string name="slowest">p99 %1$.2f ms · slowest %2$.2f ms</string>
</resources>
