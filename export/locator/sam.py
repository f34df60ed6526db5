"""Masks from boxes, by SAM 2.1."""

from functools import cache
from typing import Any

import cv2
import numpy as np
import torch
from transformers import Sam2Config, Sam2Model

from export.locator.masks import Box, Image, Mask, solid

SAM = "facebook/sam2.1-hiera-tiny"
SAM_SIDE = 512  # Half of SAM's own input side. Cropping to the boxes wins most of the detail back.


@cache
def load_sam() -> Any:
    config: Any = Sam2Config.from_pretrained(SAM)
    config.prompt_encoder_config.image_size = SAM_SIDE
    config.vision_config.backbone_config.image_size = [SAM_SIDE, SAM_SIDE]
    config.vision_config.backbone_feature_sizes = [[SAM_SIDE // stride] * 2 for stride in (4, 8, 16)]
    model: Any = Sam2Model.from_pretrained(SAM, config=config)
    return model.eval()


def segment(photo: Image, boxes: list[Box]) -> list[tuple[Mask, float]]:
    """SAM's mask and predicted IoU for each box, from one embedding of a crop around all the boxes."""
    if not boxes:
        return []
    corners = np.array(boxes, float).reshape(-1, 2, 2)
    low, high = corners.min((0, 1)), corners.max((0, 1))
    reach = max((high - low).max() / 2 + 0.6 * np.ptp(corners, axis=1).max(), 96)
    left, top = np.maximum((low + high) / 2 - reach, 0).astype(int)
    right, bottom = np.minimum((low + high) / 2 + reach, photo.shape[1::-1]).astype(int)
    size = (int(right - left), int(bottom - top))
    method = cv2.INTER_AREA if min(size) > SAM_SIDE else cv2.INTER_CUBIC
    crop = cv2.resize(photo[top:bottom, left:right], (SAM_SIDE, SAM_SIDE), interpolation=method)
    normalised = (crop / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    prompts = torch.tensor((corners - (left, top)) * SAM_SIDE / size).float().reshape(1, -1, 4)
    sam, found = load_sam(), []
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        embedding = sam.get_image_embeddings(torch.tensor(normalised).float().permute(2, 0, 1)[None])
        for batch in torch.split(prompts, 8, dim=1):
            out = sam(image_embeddings=embedding, input_boxes=batch, multimask_output=False)
            for logits, score in zip(out.pred_masks[0, :, 0], out.iou_scores[0, :, 0], strict=True):
                mask = np.zeros(photo.shape[:2], bool)
                mask[top:bottom, left:right] = cv2.resize(logits.float().numpy(), size) > 0
                found.append((solid(mask), float(score)))
    return found
