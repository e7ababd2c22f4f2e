"""The Lightning module under every network."""

import copy
import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import lightning as L
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.lr_scheduler import LambdaLR
from torchmetrics import MeanMetric, MetricCollection

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.datamodules.batch import Batch, as_item, check_batch, check_pictures, collate
from bcus_zoo.datamodules.dataset import checked_cohorts
from bcus_zoo.datamodules.samples import prepare
from bcus_zoo.datamodules.spec import ImageSize, InputSpec, height_and_width
from bcus_zoo.errors import InputError
from bcus_zoo.models.arguments import for_restoring, restoring
from bcus_zoo.models.distributed import is_handing_back, is_padding
from bcus_zoo.models.epoch_metrics import epoch_metrics
from bcus_zoo.models.gradcam import grad_cam, layers_to_explain
from bcus_zoo.models.gradients import fast_gradients
from bcus_zoo.models.heap import give_memory_back, keep_memory
from bcus_zoo.models.inference import Scores, score_cohort
from bcus_zoo.models.inputs import Images, as_cohort
from bcus_zoo.models.layers import Dense
from bcus_zoo.models.optimisers import Optimisation
from bcus_zoo.models.saving import Arrays
from bcus_zoo.models.transfer import started_from
from bcus_zoo.models.zoo_model import RawOutput, ZooModel

CHECKPOINT_KEY = "bcus_zoo"


class UltrasoundModule(ZooModel, L.LightningModule):
    """The base of every network. It trains under any `Trainer`, or in a loop of your own.

    A subclass overrides one hook: `build_network`, `loss`, `build_metrics` or `build_optimizer`. It sets the
    attributes that its `build_network` reads before it calls this constructor.

    Args:
        classes: Two or more of benign, malignant and normal, in the order of the outputs.
        image_size: One side of a square, or (height, width).
        keep_aspect: Scale evenly and pad, rather than stretch.
        optimizer: `sgd` (with momentum 0.9), `adam` or `adamw`.
        lr: The learning rate; with a schedule, its peak.
        weight_decay: The optimiser's weight decay.
        schedule: `constant`, `one-cycle`, or `decay` (exponential, to a hundredth).
    """

    def __init__(
        self,
        classes: Sequence[str] = ("benign", "malignant"),
        *,
        image_size: ImageSize = 224,
        keep_aspect: bool = True,
        optimizer: str = "adamw",
        lr: float = 1e-3,
        weight_decay: float = 0.05,
        schedule: str = "one-cycle",
    ) -> None:
        super().__init__(classes)
        self.image_size, self.keep_aspect = height_and_width(image_size), keep_aspect
        self.optimisation = Optimisation(optimizer, lr, weight_decay, schedule)
        # Lightning's learning-rate finder sets this attribute. A subclass may have set it already.
        self.lr: float = getattr(self, "lr", lr)
        self.network: Any = self.build_network()
        self.val_metrics = self.build_metrics().clone(prefix="val_")
        self.test_metrics = self.build_metrics().clone(prefix="test_")
        # Lightning's own mean over processes rounds the number of rows down.
        self.mean_losses: Any = nn.ModuleDict({stage: MeanMetric("disable") for stage in ("val", "test")})
        self.last_terms: dict[str, Tensor] = {}
        self.save_hyperparameters()

    # Hooks

    def build_network(self) -> nn.Module:
        """A plain torch module from B×3×H×W images (0–1) to B×classes logits."""
        raise NotImplementedError(f"{self.name} must override build_network().")

    def loss(self, batch: Batch) -> Tensor:
        """The loss of a batch: the weighted sum of `loss_terms`, which are kept in `last_terms`."""
        check_batch(batch, labelled=True)
        with fast_gradients():
            terms = self.loss_terms(batch)
        if self._trainer is None or "index" not in batch:  # a Trainer has had our datasets checked
            self._warn_of_another_size(batch["image"])
        self.last_terms = {name: value.detach() for name, value in terms.items()}
        return self._clearing_calibration(self.weighted(terms))

    def loss_terms(self, batch: Batch) -> dict[str, Tensor]:
        """The unweighted parts of the loss, each logged under its name."""
        return {"cross_entropy": cross_entropy(self.logits(batch), self.targets(batch))}

    def loss_weights(self) -> Mapping[str, float]:
        """The weight of each term; 1 for a term not named."""
        return {}

    def build_metrics(self) -> MetricCollection:
        """Metrics for each epoch, updated with fp32 probabilities and labels."""
        return epoch_metrics(len(self.classes))

    def build_optimizer(self) -> torch.optim.Optimizer:
        optimisation = replace(self.optimisation, lr=self.lr)
        return optimisation.build(self.parameters(), fused=self.may_fuse_optimizer)

    def cam_layers(self) -> list[tuple[nn.Module, Any]]:
        """For Grad-CAM: layers, each with a function that turns its output into B×C×H×W."""
        return layers_to_explain(self.network)

    def class_layers(self) -> list[nn.Module]:
        """For `adapted`: the layers that have an output for each class."""
        linear = [layer for layer in self.network.modules() if isinstance(layer, nn.Linear)]
        return [layer for layer in linear if isinstance(layer, Dense)] or [*linear[-1:]]

    # Fine-tuning

    def adapted(self, classes: Sequence[str] | None = None, **changes: Any) -> Self:
        """A copy to train further, with other classes or constructor arguments, such as `lr`.

        It keeps the weights and remembers the images seen, but is not calibrated. With a new class or
        another input it does not predict until it has been trained.
        """
        return type(self).started_from(self, classes, **changes)

    @classmethod
    def started_from(
        cls, source: "UltrasoundModule", classes: Sequence[str] | None = None, **changes: Any
    ) -> Self:
        """As `source.adapted`, but of this class: your subclass can start from the zoo's weights."""
        return started_from(cls, source, source.classes if classes is None else tuple(classes), changes)

    def arguments_for(self, classes: Sequence[str], changes: Mapping[str, Any]) -> dict[str, Any]:
        """The constructor's arguments for a model like this one."""
        return self.arguments() | ({} if classes == self.classes else {"classes": classes}) | dict(changes)

    # Input and output

    @property
    def input_spec(self) -> InputSpec:
        """What training batches hold."""
        return InputSpec(self.image_size, self.keep_aspect)

    @property
    def prediction_spec(self) -> InputSpec:
        """What `predict` reads, where that is less than training does."""
        return self.input_spec

    def forward(self, image: Tensor, *others: Tensor, **named: Tensor) -> Tensor:
        """Uncalibrated B×classes logits, from B×3×H×W images that run from 0 to 1."""
        check_pictures(image)
        logits = self.network(image, *others, **named)
        return self._clearing_calibration(logits) if self.training else logits

    def logits(self, batch: Batch) -> Tensor:
        """`forward` on whatever entries of a batch the network takes."""
        return self(batch["image"])

    def score(self, batch: Batch) -> Scores:
        """All that the model says of a batch."""
        return Scores(self.logits(batch))

    def targets(self, batch: Batch) -> Tensor:
        """The labels, with −1 for each row that neither loss nor metrics should count."""
        return torch.as_tensor(batch["label"], device=batch["image"].device).long()

    def preprocess(self, images: Images, **others: Any) -> dict[str, Any]:
        """Paths or arrays as a batch on the model's device, exactly as `predict` prepares them.

        It takes `masks=` and `elastograms=` as `predict` does. `model(batch["image"])` gives the logits.
        """
        spec = self.prediction_spec
        items = [as_item(prepare(case, spec), spec, self.classes) for case in as_cohort(images, **others)]
        return self.placed(collate(items))

    def placed(self, batch: dict[str, Any]) -> dict[str, Any]:
        """The batch on the model's device, with its pictures in the model's precision."""
        pictures = {
            name: batch[name].to(self.dtype) for name in ("image", "mask", "elastogram") if name in batch
        }
        return self.transfer_batch_to_device({**batch, **pictures}, self.device, 0)

    def raw_output(self, cohort: Cohort, batch_size: int) -> RawOutput:
        return score_cohort(self, cohort, batch_size)

    def grad_cam(
        self, image: Images, *, target: str | None = None, branch: str = "image", **others: Any
    ) -> NDArray[np.float32]:
        """Where one image speaks for a class: values from 0 to 1 over the original's pixels.

        Args:
            image: A path, array or `Case`.
            target: The class to explain; by default the predicted one.
            branch: `image`, or `elastogram` for a map over the elastogram.
            others: `masks=` or `elastograms=`, as for `predict`.
        """
        cohort = as_cohort(image, **others)
        if len(cohort) != 1:
            raise InputError(f"grad_cam takes one image, and got {len(cohort)}. Call it once for each.")
        case: Case = self.usable_part(cohort)[0]
        return grad_cam(self, case, target, branch)

    def weighted(self, terms: Mapping[str, Tensor]) -> Tensor:
        weights = self.loss_weights()
        return torch.stack([weights.get(name, 1.0) * value.float() for name, value in terms.items()]).sum()

    def _warn_of_another_size(self, image: Tensor) -> None:
        # No error, because growing the images during training is a method of its own.
        if (size := tuple(image.shape[2:])) != self.image_size:
            warnings.warn(
                f"{self.name} is learning from images of {size}, but `predict` resizes to {self.image_size}. "
                f"Build it with image_size={size}, or resize as `model.preprocess` does.",
                stacklevel=1,
            )

    def _clearing_calibration(self, output: Tensor) -> Tensor:
        # A gradient passing through is the one sign of training that a hand-written loop gives.
        if (self.calibration is not None or self.unready) and output.requires_grad:
            output.register_hook(lambda gradient: self._note_training())
        return output

    def _note_training(self) -> None:
        self.calibration = self.unready = None

    # Lightning

    def training_step(self, batch: Batch, batch_idx: int = 0) -> Tensor:
        self.last_terms = {}
        loss = self.loss(batch)
        size = len(batch["image"])
        self.log(
            "train_loss", loss, on_step=False, on_epoch=True, prog_bar=True, batch_size=size, sync_dist=True
        )
        if len(self.last_terms) > 1:
            terms = {f"train_{name}": value for name, value in self.last_terms.items()}
            self.log_dict(terms, on_step=False, on_epoch=True, batch_size=size, sync_dist=True)
        return loss

    def validation_step(self, batch: Batch, batch_idx: int = 0) -> Tensor:
        return self._evaluation_step(batch, batch_idx, "val", self.val_metrics)

    def test_step(self, batch: Batch, batch_idx: int = 0) -> Tensor:
        return self._evaluation_step(batch, batch_idx, "test", self.test_metrics)

    def predict_step(self, batch: Batch, batch_idx: int = 0, dataloader_idx: int = 0) -> Tensor:
        """Calibrated B×classes probabilities."""
        check_batch(batch)
        return self._probabilities(self.logits(batch))

    def _evaluation_step(self, batch: Batch, batch_idx: int, stage: str, metrics: MetricCollection) -> Tensor:
        check_batch(batch, labelled=True)
        scores, targets = self.score(batch), self.targets(batch)
        loader = getattr(self._trainer, f"{stage}_dataloaders", None)
        targets = targets.masked_fill(is_padding(loader, batch_idx, len(targets)).to(targets.device), -1)
        probabilities, counted = self._probabilities(scores.logits), targets >= 0
        mean_loss = self.mean_losses[stage]
        if counted.any():
            metrics.update(probabilities[counted], targets[counted])
            loss = cross_entropy(scores.logits, targets) if scores.loss is None else scores.loss
            mean_loss.update(loss.detach().expand(int(counted.sum())))  # it ignores weights when it keeps NaN
        # A process that logged nothing would leave the others waiting for it at the epoch's end.
        if counted.any() or (self._trainer is not None and self.trainer.world_size > 1):
            self.log(f"{stage}_loss", mean_loss, prog_bar=True, batch_size=len(targets))
            self.log_dict(metrics, prog_bar=True, batch_size=len(targets))
        return probabilities

    def _probabilities(self, logits: Tensor) -> Tensor:
        probabilities = logits.float().softmax(1)
        if self.calibration is None:
            return probabilities
        return probabilities.new_tensor(self.calibrated(probabilities.detach().cpu().numpy()))

    @property
    def may_fuse_optimizer(self) -> bool:
        """Fused optimisers are faster, but refuse gradient clipping under mixed precision."""
        trainer = self._trainer
        return trainer is not None and not trainer.gradient_clip_val and self.device.type in ("cpu", "cuda")

    def configure_optimizers(self) -> Any:
        """The optimiser: with its schedule under a `Trainer`, and alone without one."""
        optimizer = self.build_optimizer()
        if self._trainer is None:
            return optimizer
        steps = self.trainer.estimated_stepping_batches
        if not 0 < steps < math.inf:
            return optimizer  # training without a known end has no schedule to follow
        scheduler = {
            "scheduler": LambdaLR(optimizer, partial(self.optimisation.factor, steps=steps)),
            "interval": "step",
        }
        return {"optimizer": optimizer, "lr_scheduler": scheduler}

    def setup(self, stage: str) -> None:
        # Lightning keeps a module's mode, and a loaded model comes in eval mode.
        if stage == "fit" and not self.training:
            self.train()

    def on_train_start(self) -> None:
        self._note_training()
        self._take_in_training_data()
        if self.device.type == "cpu":
            keep_memory(self)

    def on_train_end(self) -> None:
        give_memory_back(self)

    def on_train_epoch_start(self) -> None:
        if self.trainer.reload_dataloaders_every_n_epochs:  # type: ignore[attr-defined]
            self._take_in_training_data()

    def on_validation_start(self) -> None:
        # Lightning makes the validation loader only when it first needs it, which may be epochs in.
        for cohort in checked_cohorts(self.trainer.val_dataloaders, self.classes, self.input_spec):
            if self.trainer.state.fn == "fit":
                self.remember(cohort, trained=False)

    def on_test_start(self) -> None:
        checked_cohorts(self.trainer.test_dataloaders, self.classes, self.input_spec)

    def _take_in_training_data(self) -> None:
        for cohort in checked_cohorts(self.trainer.train_dataloader, self.classes, self.input_spec):
            self.remember(cohort)

    # Saving

    def weights(self) -> Arrays:
        # NumPy has no bf16, and fp32 holds it exactly.
        return {
            name: (value.float() if value.dtype == torch.bfloat16 else value).cpu().contiguous().numpy()
            for name, value in self.state_dict().items()
            if name != CHECKPOINT_KEY
        }

    def set_weights(self, weights: Arrays) -> None:
        try:
            self.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        except RuntimeError as error:
            raise InputError(
                f"The saved weights do not fit {self.name} as it is now defined: {str(error)[:300]}\n"
                "Load them with the class, and the timm version, that saved them."
            ) from error
        self.eval()

    def save_hyperparameters(self, *args: Any, **kwargs: Any) -> None:
        """Arguments are recorded for every subclass, as plain values, so there is no need to call this."""
        # Lightning's own compares the constructors' arguments with ==, which fails on arrays.
        self.hparams.update(for_restoring(self.arguments(strict=False)))
        self._hparams_initial = copy.deepcopy(self.hparams)
        self._log_hyperparams = kwargs.get("logger", True)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[CHECKPOINT_KEY] = as_checkpoint_entry(self.config(strict=False), self.hashes())

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.restore_history(*from_checkpoint_entry(checkpoint[CHECKPOINT_KEY]))

    # Under `ddp_spawn` and in notebooks, the caller's model gets only a state dict from the one that
    # trained. Without the rest it would forget the images that it saw, and keep a stale calibration.

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if is_handing_back(self._trainer):
            destination[prefix + CHECKPOINT_KEY] = as_checkpoint_entry(self.config(False), self.hashes())

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any, **kwargs: Any) -> None:
        if (history := state_dict.pop(prefix + CHECKPOINT_KEY, None)) is not None:
            self.restore_history(*from_checkpoint_entry(history))
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)

    @classmethod
    def load_from_checkpoint(cls, *args: Any, **kwargs: Any) -> Self:
        """As Lightning's, but it downloads no starting weights, and unpickles nothing unless told to."""
        with restoring():
            return super().load_from_checkpoint(*args, **{"weights_only": True, **kwargs}).eval()


def check_targets(targets: Tensor, classes: int) -> None:
    if len(targets) and int(targets.max()) >= classes:
        raise InputError(
            f"The batch has label {int(targets.max())}, but the model has {classes} classes. "
            "Labels are positions in `model.classes`."
        )


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """The mean over rows whose target is not −1; zero, with a gradient, if there is none."""
    check_targets(targets, logits.shape[1])
    total = F.cross_entropy(logits.float(), targets, ignore_index=-1, reduction="sum")
    return total / (targets >= 0).sum().clamp(min=1)


def as_checkpoint_entry(config: Mapping[str, Any], arrays: Arrays) -> dict[str, Any]:
    return {"config": dict(config), "arrays": {name: torch.tensor(array) for name, array in arrays.items()}}


def from_checkpoint_entry(entry: Mapping[str, Any]) -> tuple[dict[str, Any], Arrays]:
    return entry["config"], {name: tensor.cpu().numpy() for name, tensor in entry["arrays"].items()}
