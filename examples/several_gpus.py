"""Training on every GPU of this machine, or in two CPU processes where it has fewer than two.

python examples/several_gpus.py OUT [DATA]

Without DATA it runs on the phantom, whose scores are not clinical results.
"""

import sys

import torch

import bcus_zoo as bz

SMALL = {"backbone": "test_resnet", "pretrained": False, "image_size": 32, "epochs": 1, "batch_size": 8}

if __name__ == "__main__":  # on Windows and macOS, each loader worker imports the script
    out, *path = sys.argv[1:]
    data, model = (path, {}) if path else (bz.make_phantom(24, size=96), SMALL)
    gpus = torch.cuda.device_count()
    hardware = {"device": "cuda", "devices": gpus} if gpus > 1 else {"device": "cpu", "devices": 2}

    # `train` starts the other processes itself, and ends them. They do not run this script.
    run = bz.train("rpf-eld", data, out, **hardware, **model)
    if run is not None:  # torchrun and srun do run it in every process, and only the first gets the result
        print(run)
