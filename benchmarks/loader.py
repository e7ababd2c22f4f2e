"""Tells whether loading keeps up with a model's training step on the device at hand.

python benchmarks/loader.py ../shared/data/BUSBRA --model backbone

The weights are random, since only time is measured. It exits with 1 if the model would wait for its data.
"""

import argparse
import sys
import time
from itertools import chain, islice, repeat

import torch

import bcus_zoo as bz
from bcus_zoo.datamodules.batch import as_floats
from bcus_zoo.datamodules.eight_bit import EightBitDataModule
from bcus_zoo.workflows.network_fitting import NetworkFitter
from bcus_zoo.workflows.plan import Training, make_plan

ENOUGH = 0.9
WARM_UP = 3


def images_a_second(batches, work, count, device):
    images = 0
    for number, batch in enumerate(islice(batches, WARM_UP + count)):
        work(batch)
        images += len(batch["image"]) * (number >= WARM_UP)
        if number in (WARM_UP - 1, WARM_UP + count - 1) and device != "cpu":
            torch.accelerator.synchronize()
        if number == WARM_UP - 1:
            start = time.perf_counter()
    return images / (time.perf_counter() - start)


def main(data, model, batches, **training):
    split = bz.split_cohort(bz.read_cohort(data))
    fitter = NetworkFitter(make_plan(model, Training(pretrained=False, **training)))
    _, network, recipe = fitter.build(split)[-1]
    hardware = fitter.hardware
    workers = hardware.workers() if training["workers"] is None else training["workers"]
    loader = EightBitDataModule(
        split, recipe.batch_size, spec=network.input_spec, num_workers=workers, cache=fitter.cache
    ).train_dataloader()
    network.to(hardware.device, memory_format=torch.channels_last).train()
    optimizer = network.configure_optimizers()

    def placed(batch):
        return as_floats(network.transfer_batch_to_device(batch, network.device, 0))

    def step(batch):
        optimizer.zero_grad()
        with torch.autocast(hardware.device, torch.bfloat16, enabled=hardware.bf16):
            loss = network.loss(batch)
        loss.backward()
        optimizer.step()

    def rate(source, work):
        return images_a_second(source, work, batches, hardware.device)

    # Workers run ahead during the warm-up, so loading alone is timed over more than they can queue.
    loading = images_a_second(
        chain.from_iterable(repeat(loader)), placed, batches + 20 * workers, hardware.device
    )
    bare = rate(repeat(placed(next(iter(loader)))), step)
    together = rate(chain.from_iterable(repeat(loader)), lambda batch: step(placed(batch)))
    cached = len(loader.dataset.samples.kept)
    print(f"{network.name} on {hardware}, {workers} workers, {cached} of {len(split.train)} images cached")
    print(f"Images a second: loading {loading:.0f}, the bare step {bare:.0f}, both {together:.0f}")
    keeps_up = together >= ENOUGH * bare
    advice = (
        "keeps up" if keeps_up else "does not keep up: raise --workers, or --cache-gb if not all are cached"
    )
    print(f"Training runs at {together / bare:.0%} of the bare step. Loading {advice}.")
    return 0 if keeps_up else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--model", default="backbone")
    parser.add_argument("--batches", type=int, default=50)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--backbone")
    parser.add_argument("--cache-gb", type=float)
    for flag in ("--workers", "--batch-size", "--image-size"):
        parser.add_argument(flag, type=int)
    sys.exit(main(**vars(parser.parse_args())))
