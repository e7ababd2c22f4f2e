"""Early and late distillation."""

from torch import Tensor


def l1_distance(student: Tensor, teacher: Tensor, counted: Tensor) -> Tensor:
    """The mean of |student − teacher| over the rows `counted`; zero, with a gradient, if there is none.

    On the maps it is the paper's loss_ED, and on the features its loss_LD.
    """
    by_row = (student.float() - teacher.float()).abs().flatten(1).mean(1)
    return (by_row * counted).sum() / counted.sum().clamp(min=1)
