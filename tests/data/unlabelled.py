"""Folders without a known name for defects, for the commands that take photos as all good."""

from PIL import Image

CLASS_LIKE = [
    "positive,negative",
    "0,1",
    "class_0,class_1,class_2,class_3",
    "gut,schlecht",
    "good,skol",
    ".,ausschuss",
    "train/yes,train/no,val/yes,val/no",
    "lot1/a,lot1/b",
    "lot1,lot1 returns",
]
ALL_GOOD = [
    ".",
    "aspirin",
    "lot 7,Lot_B12,batch-a",
    "2026-01-02,20260103",
    "tablet_1/front,tablet_1/back,tablet_2/front",
    "DCIM/100APPLE,DCIM/101APPLE",
    "train/images,val/images",
    "train/aspirin,val/aspirin",
    "good/anna,good/ben,good/chloe",
    "seoul/normal,busan/normal",
]


def in_folders(parent, folders):
    """A folder with a different picture in each of the comma-separated subfolders."""
    for level, name in enumerate(folders.split(",")):
        (folder := parent / "photos" / name).mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), level).save(folder / "a.png")
    return parent / "photos"
