"""An audit of timm/resnet18.a1_in1k on eight photographs, from an audit file.

Usage: python benchmarks/images.py [FOLDER], which keeps the audit file and report in FOLDER.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from PIL import Image
from resnet18 import class_names
from skimage import data
from sklearn.datasets import load_sample_image

# The boxes are model-labelled: left, top, right and bottom of the main subject, as shares.
PHOTOGRAPHS = {
    "cat": (data.chelsea, 0.05, 0.0, 0.87, 1.0),
    "coffee": (data.coffee, 0.28, 0.04, 0.69, 0.78),
    "rocket": (data.rocket, 0.47, 0.29, 0.54, 0.96),
    "motorcycle": (lambda: data.stereo_motorcycle()[0], 0.12, 0.15, 0.93, 0.9),
    "flower": (lambda: load_sample_image("flower.jpg"), 0.26, 0.2, 0.7, 0.85),
    "tower": (lambda: load_sample_image("china.jpg"), 0.08, 0.07, 0.6, 0.92),
    "astronaut": (data.astronaut, 0.04, 0.03, 0.95, 1.0),
    "tripod": (data.camera, 0.45, 0.27, 0.78, 1.0),
}
BOX = ["left", "top", "right", "bottom"]
FAST = ["gradient", "guided_backprop", "grad_cam"]
ALL = ["lime", "smoothgrad_squared", *FAST]
RULES = {
    "anchors.certified_share": {"at_least": 0.9},
    "lime.r2": {"at_least": 0.2},
    "explanation.aopc": {"at_least": 0.1, "explainers": ALL},
    "explanation.deletion": {"at_most": 0.2, "explainers": ALL},
    "explanation.insertion": {"at_least": 0.5, "explainers": ALL},
    "explanation.pointing_game": {"at_least": 0.7, "explainers": ALL},
    "explanation.iou": {"at_least": 0.3, "explainers": ALL},
    "explanation.top_layer_randomization": {"at_most": 0.8, "explainers": FAST},
    "explanation.model_randomization": {"at_most": 0.5, "explainers": FAST},
    "manipulation.saliency_moved": {"at_most": 0.5, "explainers": ALL},
    "manipulation.reasons_displaced": {"at_most": 0.5, "explainers": ["gradient"]},
    "manipulation.reasons_displaced_softplus": {"at_most": 0.5, "explainers": ["gradient"]},
}


def write_inputs(folder):
    rows = []
    for name, (load, *box) in PHOTOGRAPHS.items():
        Image.fromarray(load()).save(folder / f"{name}.png")
        rows.append([name, f"{name}.png", *box])
    pd.DataFrame(rows, columns=["name", "file", *BOX]).to_csv(folder / "photos.csv", index=False)
    shutil.copy(Path(__file__).with_name("resnet18.py"), folder)
    names = class_names()
    audit = {
        "title": "ResNet-18 on eight photographs",
        "kind": "image",
        "data": {"path": "photos.csv", "id": "name", "features": "file", "image_size": [160, 160]},
        "model": {"python": "resnet18:model", "classes": names},
        "favourable": names[967],
        "policy": "policy.yaml",
        "anchors": {"rows": 2, "precision": 0.9},
        "lime": {"rows": 2},
        "image": {
            "superpixels": 16,
            "lime_samples": 100,
            "boxes": BOX,
            "drawn_on": [1, 1],
            "attack_rows": 3,
            "attack_steps": 15,
        },
    }
    policy = {"rules": {name: {"measure": name, **rule} for name, rule in RULES.items()}}
    (folder / "audit.yaml").write_text(json.dumps(audit, indent=1))
    (folder / "policy.yaml").write_text(json.dumps(policy, indent=1))


def show(record):
    values = {(m["measure"], m["slice"].get("explainer")): m for m in record["measurements"]}
    columns = [*ALL, "random"]
    print("| Measure |", " | ".join(columns), "|\n|---|" + "---|" * len(columns))
    for name in (name for name, rule in RULES.items() if "explainers" in rule):
        cells = [values.get((name, column), {}).get("value") for column in columns]
        print(f"| `{name}` |", " | ".join("" if v is None else f"{v:.2f}" for v in cells), "|")
    checks = {check["name"]: check for check in record["checks"]}
    print("\nPointing by chance:", round(checks["image_localisation"]["details"]["chance"], 2))
    print("Attack:", checks["image_attack"]["details"]["explainers"])
    for name in ("anchors.certified_share", "lime.r2"):
        print(f"{name}: {values[name, None]['value']:.2f} on {values[name, None]['n']} images")
    print("Outcome:", record["outcome"])


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    write_inputs(folder)
    command = ["-m", "auditkit", "run", folder / "audit.yaml", "--out", folder / "report"]
    subprocess.run([sys.executable, *command], stdout=sys.stderr, check=False)
    record = folder / "report" / "audit.json"
    show(json.loads(record.read_text()))
    print(f"audit.json: {record.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
