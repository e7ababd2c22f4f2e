"""From a model to an ONNX file that is known to agree with it."""

import copy
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.errors import InputError, listing
from bcus_zoo.io.files import atomic_write
from bcus_zoo.models.base import UltrasoundModule
from bcus_zoo.models.ensemble import Ensemble
from bcus_zoo.models.inputs import Images, as_cohort
from bcus_zoo.models.zoo_model import ZooModel, load
from bcus_zoo.workflows.reading import tell_problems

log = logging.getLogger("bcus_zoo")

LIBRARIES = ("onnx", "onnxruntime", "onnxscript")
MOST_BYTES = 2_000_000_000
"""Protobuf, and so one ONNX file, ends at 2 GiB."""


@dataclass(frozen=True)
class Exported:
    """A written file, and how it compared with `predict`.

    Attributes:
        path: The file.
        inputs: The names of its inputs.
        outputs: The names of its outputs.
        simulated: On how many simulated images it was checked.
        given: On how many of yours.
        largest_difference: Between a probability of the file's and `predict`'s, over all of those.
    """

    path: Path
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    simulated: int
    given: int
    largest_difference: float

    def __str__(self) -> str:
        yours = f" and {self.given} of yours" if self.given else ""
        return (
            f"Wrote {self.path}. Inputs: {', '.join(self.inputs)}. Outputs: {', '.join(self.outputs)}.\n"
            f"On {self.simulated} simulated images{yours}, its probabilities are within "
            f"{self.largest_difference:.1e} of predict's.\n"
            "It does not find the scan on a whole screen: give it the scan area alone."
        )


def export(
    model: ZooModel | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    check: Images = None,
    reading: Mapping[str, Any] | None = None,
) -> Exported:
    """Write a network, or an ensemble of networks, as one ONNX file that needs only onnxruntime and NumPy.

    Nothing is written unless the file agrees with `predict` on simulated images of several sizes.

    Args:
        model: A model, or what `load` takes. It is left as it is.
        out: A name that ends in `.onnx`. A file of that name is replaced once the check has passed.
        check: Images of your own on which the two must agree as well, in any form that `predict` takes.
        reading: Options of `read_cohort` for those images.
    """
    out = Path(out)
    if out.suffix.lower() != ".onnx" or out.is_dir():
        raise InputError(f"{out}: an export is one file. Give --out a file name that ends in .onnx.")
    if reading and check is None:
        raise InputError(
            "Reading options, such as --crop, apply to the images of --check and never become part of the "
            "file. Give --check, or leave them out."
        )
    if missing := [name for name in LIBRARIES if find_spec(name) is None]:
        raise InputError(f'Export needs {", ".join(missing)}. Run: pip install "bcus-zoo[onnx]"')
    from bcus_zoo.models.exporting.agreement import compare_with_predict
    from bcus_zoo.models.exporting.probes import simulated_cases

    subject = _in_fp32(copy.deepcopy(model) if isinstance(model, ZooModel) else load(model))
    given = Cohort([])
    if check is not None:
        given = as_cohort(check, reading={**subject.reading_options, **(reading or {})})
        tell_problems(given)
    content, session = _converted(subject)
    simulated = compare_with_predict(session, subject, Cohort(simulated_cases()))
    own = compare_with_predict(session, subject, given)
    if faults := simulated.faults + own.faults:
        raise InputError(
            f"{out} was not written, because it would not agree with predict:\n{listing(faults, 5)}\n"
            "Export records one run of `score`. In a subclass, keep all that predict computes there, "
            "in torch, with no random numbers and no Python branch on the image's values."
        )
    with atomic_write(out) as file:
        file.write_bytes(content)
    if own.cut:
        log.warning(
            "predict cuts %d of your %d images to their scan area, and the file was checked on that area. "
            "Cut such images before you give them to it.",
            own.cut,
            own.images,
        )
    inputs, outputs = (tuple(v.name for v in side) for side in (session.get_inputs(), session.get_outputs()))
    largest = max(simulated.largest_difference, own.largest_difference)
    return Exported(out, inputs, outputs, simulated.images, own.images, largest)


def _networks(model: ZooModel) -> list[UltrasoundModule]:
    if isinstance(model, Ensemble):
        return [network for member in model.members for network in _networks(member)]
    if not isinstance(model, UltrasoundModule):
        raise InputError(
            f"{model.name} is no network, so it cannot be exported: ONNX has no operators for the way an SVM "
            "model outlines a lesion and measures it. Deploy it with `bcus predict` or `bz.load`, or export "
            "a network such as lesion-zoom."
        )
    return [model]


def _in_fp32(model: ZooModel) -> ZooModel:
    networks = [network.cpu().float().eval() for network in _networks(model)]
    size = sum(values.nbytes for network in networks for values in network.state_dict().values())
    if size > MOST_BYTES:
        raise InputError(
            f"{model.name} has {size / 1e9:.1f} GB of weights, and one ONNX file holds {MOST_BYTES / 1e9:g} "
            "GB. Export one fold, such as RUN/folds/1, or a smaller backbone."
        )
    return model


def _converted(model: ZooModel) -> tuple[bytes, Any]:
    """The file's bytes, and a session that runs them."""
    import onnx
    import onnxruntime

    from bcus_zoo.models.exporting.graph import as_onnx

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # idle ones spin, and would slow `predict` beside them
    try:
        content = as_onnx(model).SerializeToString()
        onnx.checker.check_model(content)
        return content, onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except InputError:
        raise
    except Exception as error:  # torch, onnx and onnxruntime share no kind of error
        raise InputError(
            f"{model.name} cannot be converted to ONNX: {str(error)[:400]}\n"
            "Choose another backbone, or in a subclass replace that operation."
        ) from error
