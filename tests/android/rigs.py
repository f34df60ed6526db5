"""Models of one fixed rig, and photos that take each way through its locator."""

import numpy as np

import pvedge
from tests import rig_photos as rig


def write_rigs(folder):
    """The models, and the photos."""
    frames = [
        rig.frame(100),
        rig.frame(101, gain=0.9),
        rig.frame(102, rig.tablet(102), rig.tablet(102, rig.SECOND)),
        rig.frame(103, rig.tablet(103, angle_deg=90), rig.tablet(103, (224, 160), angle_deg=90)),
        rig.frame(104, rig.tablet(104, scale=0.85)),
        rig.frame(105, rig.tablet(105), rig.piece(105, (230, 70))),
        rig.frame(106, rig.tablet(106), rig.tablet(106, (440, 160), angle_deg=0)),
        rig.frame(107, gain=0.4),
        rig.frame(108)[:, :-16],
        np.concatenate([rig.frame(109)[:240], np.full((80, rig.SIZE[0], 3), 128, np.uint8)]),
        rig.empty_frame(110),
    ]
    photos, good = rig.write_frames(folder, frames), rig.good_frames()
    models = folder / "area.pvedge", folder / "region.pvedge"
    pvedge.teach(good, models[0], rig=True, area=rig.AREA, length_mm=rig.LENGTH_MM)
    pvedge.teach(good, models[1], rig=True, region=rig.REGION)
    return models, photos
