"""The paper's DCNN, and its three ways to combine B-mode and elastogram (its Fig. 3)."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bcus_zoo.errors import InputError
from bcus_zoo.models.layers import Dense, Encoder, Normalise

# Finite, so that a row with no picture at all gives even odds and no NaN.
LOG_OF_ZERO = -1e4


class Pictures(NamedTuple):
    """One modality of a batch: B×3×H×W pixels from 0 to 1, and which rows really have it."""

    pixels: Tensor
    present: Tensor


Modalities = Mapping[str, Pictures]


class PaperEncoder(nn.Module):
    """Convolutions with ReLU, max-pooling and batch norm, flattened into a dense layer."""

    def __init__(self, size: tuple[int, int], widths: Sequence[int], dense: int, dropout: float) -> None:
        super().__init__()
        if not widths or min(*widths, dense) < 1:
            raise InputError(
                f"widths={list(widths)} and dense={dense} are not usable. Give positive numbers."
            )
        shrink = 2 ** len(widths)
        if min(size) < shrink:
            raise InputError(f"{len(widths)} poolings need images of {shrink} px or more. Give fewer widths.")
        self.normalise = Normalise([0.5] * 3, [0.5] * 3)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(before, after, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.BatchNorm2d(after)
            )
            for before, after in zip([3, *widths], widths, strict=False)
        )
        flat = widths[-1] * (size[0] // shrink) * (size[1] // shrink)
        # Dropout comes after the last batch norm: before one, it would skew the running statistics.
        self.dense = nn.Sequential(
            nn.Flatten(), nn.Dropout(dropout), nn.Linear(flat, dense), nn.ReLU(), nn.Dropout(dropout)
        )
        self.size, self.width = size, dense

    def forward(self, image: Tensor) -> Tensor:
        if not torch.jit.is_tracing() and image.shape[2:] != self.size:
            raise InputError(
                f"The paper's network is built for {self.size} images, not {tuple(image.shape[2:])}. "
                "Resize them, or build it with that image_size."
            )
        features = self.normalise(image)
        for block in self.blocks:
            features = block(features)
        return self.dense(features)

    @property
    def cam_layer(self) -> nn.Module:
        """The last ReLU of the convolutions."""
        return self.blocks.get_submodule(f"{len(self.blocks) - 1}.1")

    @staticmethod
    def as_map(values: Tensor) -> Tensor:
        return values


MakeEncoder = Callable[[], PaperEncoder | Encoder]


class Classifier(nn.Module):
    """The paper's one sigmoid unit; for three classes, a unit for each."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.is_binary = classes == 2
        self.dense = Dense(width, 1 if self.is_binary else classes)

    def forward(self, features: Tensor) -> Tensor:
        logits = self.dense(features)
        # softmax(0, z) is sigmoid(z), so the cross-entropy of these logits is binary cross-entropy.
        return F.pad(logits, (1, 0)) if self.is_binary else logits


class DCNN(nn.Module):
    def __init__(self, encoder: PaperEncoder | Encoder, classes: int) -> None:
        super().__init__()
        self.encoder, self.classifier, self.classes = encoder, Classifier(encoder.width, classes), classes

    def forward(self, pixels: Tensor, present: Tensor) -> Tensor:
        """B×classes logits. Those of absent rows mean nothing."""
        if not self.training or present.all():
            return self.classifier(self.encoder(pixels))
        # Blank stand-ins would enter batch norm's statistics.
        logits = pixels.new_zeros(len(pixels), self.classes, dtype=self.classifier.dense.weight.dtype)
        if present.any():
            return logits.index_put((present,), self.classifier(self.encoder(pixels[present])))
        # DDP waits for a gradient of every parameter.
        return logits + 0 * sum(parameter.sum() for parameter in self.parameters())


class Averaged(nn.Module):
    """Classifies each picture by itself, and averages the probabilities of those that are present."""

    def separately(self, modalities: Modalities) -> dict[str, Tensor]:
        """Each modality's own logits."""
        raise NotImplementedError

    def forward(self, modalities: Modalities) -> Tensor:
        """The logarithm of the mean probabilities, which serves as logits."""
        logits = self.separately(modalities)
        present = torch.stack([modalities[name].present for name in logits])[..., None]
        logs = torch.stack(list(logits.values())).log_softmax(2)
        return torch.where(present, logs, LOG_OF_ZERO).logsumexp(0).log_softmax(1)


class Generalized(Averaged):
    """Fig. 3a: one network for both modalities."""

    def __init__(self, make_encoder: MakeEncoder, classes: int) -> None:
        super().__init__()
        self.shared = DCNN(make_encoder(), classes)

    def separately(self, modalities: Modalities) -> dict[str, Tensor]:
        if not self.training:
            return {name: self.shared(*pictures) for name, pictures in modalities.items()}
        # As one batch: batch norm must train on the mixed statistics that it will predict with.
        mixed = self.shared(*(torch.cat(parts) for parts in zip(*modalities.values(), strict=True)))
        return dict(zip(modalities, mixed.chunk(len(modalities)), strict=True))


class Ensembled(Averaged):
    """Fig. 3b: a network for each modality. With one modality, it is that modality's baseline."""

    def __init__(self, make_encoder: MakeEncoder, classes: int, modalities: Sequence[str]) -> None:
        super().__init__()
        self.branches = nn.ModuleDict({name: DCNN(make_encoder(), classes) for name in modalities})

    def separately(self, modalities: Modalities) -> dict[str, Tensor]:
        return {name: branch(*modalities[name]) for name, branch in self.branches.items()}


class Parallel(nn.Module):
    """Fig. 3c: two networks without a classification layer, whose joined features feed one."""

    def __init__(self, make_encoder: MakeEncoder, classes: int, modalities: Sequence[str]) -> None:
        super().__init__()
        encoders = {name: make_encoder() for name in modalities}
        self.encoders = nn.ModuleDict(encoders)
        self.classifier = Classifier(sum(encoder.width for encoder in encoders.values()), classes)

    def forward(self, modalities: Modalities) -> Tensor:
        features = [encoder(modalities[name].pixels) for name, encoder in self.encoders.items()]
        return self.classifier(torch.cat(features, 1))
