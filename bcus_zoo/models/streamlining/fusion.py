"""Rewrites a tape so that a convolution, its batch norm and its activation are one step."""

from collections import Counter, deque
from dataclasses import replace
from typing import Any

import torch
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_weights

from bcus_zoo.models.streamlining.convolution import ACTIVATIONS, Convolution, Kernel
from bcus_zoo.models.streamlining.tape import Slot, Step, Tape, leaves


def fused(tape: Tape, may_narrow: bool) -> Tape:
    """With `may_narrow`, the wide convolutions run in bf16."""
    uses = Counter([*leaves(tape.result, Slot), *(slot for step in tape.steps for slot in step.inputs)])
    waiting, steps = deque(tape.steps), list[Step]()
    convolutions: dict[Slot, Convolution] = {}
    while waiting:
        step = waiting.popleft()
        if (convolution := _as_convolution(step)) is not None:
            step = _absorbing(step, convolution, waiting, uses)
            convolutions[step.outputs[0]] = convolution
        steps.append(step)
    narrow = {slot for slot, convolution in convolutions.items() if may_narrow and convolution.is_wide}
    return Tape(tape.inputs, _with_kernels(steps, tape.result, convolutions, narrow), tape.result)


def _as_convolution(step: Step) -> Convolution | None:
    """The step, if it is a plain convolution with fixed weights."""
    if step.function is not F.conv2d or len(step.args) != 7 or step.inputs != [step.args[0]]:
        return None
    values, weight, bias, *sizes, groups = step.args
    if not step.outputs[0].is_channels_last or values.dtype != torch.float32:
        return None
    if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in sizes):
        return None
    stride, padding, dilation = sizes
    return Convolution(values.shape, weight, bias, stride, padding, dilation, groups)


def _absorbing(step: Step, convolution: Convolution, waiting: deque[Step], uses: Counter[Slot]) -> Step:
    """Takes in the steps that come at once, where nothing else reads what lies between them."""
    (output,) = step.outputs

    def comes_next(*functions: Any) -> bool:
        is_sole_user = bool(waiting) and uses[output] == 1 and waiting[0].inputs == [output]
        return is_sole_user and waiting[0].function in functions

    if comes_next(F.batch_norm) and not waiting[0].kwargs["training"]:
        norm = waiting.popleft()
        statistics = (*norm.args[1:], *(norm.kwargs[name] for name in ("eps", "weight", "bias")))
        folded = fuse_conv_bn_weights(convolution.weight, convolution.bias, *statistics)
        convolution.weight, convolution.bias = (values.detach() for values in folded)
        (output,) = norm.outputs
    if comes_next(*ACTIVATIONS):
        convolution.activation = waiting[0].function
        (output,) = waiting.popleft().outputs
    return Step(step.function, step.args[:1], {}, [output])


def _with_kernels(
    steps: list[Step], result: Any, convolutions: dict[Slot, Convolution], narrow: set[Slot]
) -> list[Step]:
    """Values stay in bf16 only between narrow convolutions. Every other step, shortcuts too, gets fp32."""
    others = (step for step in steps if step.outputs[0] not in narrow)
    kept = narrow - {*leaves(result, Slot), *(slot for step in others for slot in step.inputs)}

    def kernel(output: Slot) -> Kernel:
        dtype = torch.bfloat16 if output in narrow else torch.float32
        convolve = convolutions[output].kernel(dtype)
        if output not in narrow:
            return convolve
        passed_on = dtype if output in kept else torch.float32
        return lambda values: convolve(values.to(dtype)).to(passed_on)

    return [
        replace(step, function=kernel(step.outputs[0])) if step.outputs[0] in convolutions else step
        for step in steps
    ]
