"""A hand-written training loop over the plain Dataset, with no Trainer.

python examples/own_loop.py OUT [DATA]

Without DATA it runs on the phantom, whose scores are not clinical results.
"""

import sys

import torch

import bcus_zoo as bz

out, *path = sys.argv[1:]
torch.manual_seed(0)
split = bz.split_cohort(bz.read_cohort(path) if path else bz.make_phantom(40))
small = {"backbone": "test_resnet", "pretrained": False, "image_size": 64}
model = bz.BackboneClassifier(split.cohort.classes, **({} if path else small))
model.to("cuda" if torch.cuda.is_available() else "cpu")

dataset = bz.UltrasoundDataset(split.train, model.input_spec, model.classes, augment=True)
loader = torch.utils.data.DataLoader(dataset, 16, shuffle=True, drop_last=True, collate_fn=dataset.collate)
optimizer = model.configure_optimizers()
for _ in range(3):
    for batch in loader:
        optimizer.zero_grad()
        model.loss(model.placed(batch)).backward()
        optimizer.step()

model.remember(split.train)  # so that no evaluation ever scores these images
model.calibrate(split).save(out)
print(bz.evaluate(model.predict(split.test)))
