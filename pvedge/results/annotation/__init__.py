"""Pictures that show a result on its photo."""

from pvedge.results.annotation.marks import annotate
from pvedge.results.annotation.saving import picture_stems, save_picture, saving_pictures

__all__ = ["annotate", "picture_stems", "save_picture", "saving_pictures"]
