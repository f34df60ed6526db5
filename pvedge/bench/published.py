"""The PharmaVision paper's efficiency table: eager torch in FP32 on an RTX 3060.

From Mahmood et al., Pharmaceutics 2026, 18(10), 1287.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class PaperFigures:
    params_m: float
    gflops: float
    median_ms: float
    iqr_ms: float
    fps: float


RTX_3060 = {
    "alexnet": PaperFigures(57.01, 1.42, 1.66, 0.23, 602.41),
    "vgg19": PaperFigures(139.58, 39.26, 6.81, 0.35, 146.84),
    "googlenet": PaperFigures(5.6, 3.02, 15.35, 8.07, 65.15),
    "resnet50": PaperFigures(23.51, 8.26, 12.46, 2.55, 80.26),
    "densenet169": PaperFigures(12.48, 6.87, 40.23, 5.36, 24.86),
    "xception": PaperFigures(20.81, 9.19, 11.86, 2.8, 84.32),
    "dla34": PaperFigures(15.27, 6.18, 7.99, 1.67, 125.16),
    "shufflenet_v2": PaperFigures(1.26, 0.3, 12.54, 3.1, 79.74),
    "mobilenet_v3_small": PaperFigures(1.52, 0.12, 9.26, 1.9, 107.99),
    "efficientnet_v2_s": PaperFigures(20.18, 5.8, 33.68, 4.33, 29.69),
    "vit_b_32": PaperFigures(87.46, 5.9, 10.4, 1.05, 96.15),
    "swin_b": PaperFigures(86.74, 20.44, 41.19, 2.97, 24.28),
}
