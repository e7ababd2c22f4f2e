"""Untrained networks whose answers depend on the image, so that a fault in preparing it would show."""

import torch
from torch import nn

import bcus_zoo as bz


def responsive(build, *args, seed=0, **changes):
    torch.manual_seed(seed)
    model = build(*args, **changes)
    cases = bz.make_phantom(6, views=1, size=96)
    with torch.no_grad():
        for name, values in model.named_parameters():
            if not values.any() and name.endswith("weight"):
                values.normal_(0, 0.3)
        for layer in model.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = 1.0
        for layer in model.class_layers():
            layer.weight *= 4
        model.train().score(model.preprocess(cases))
    return model.eval()
