import numpy as np
import pytest

from bcus_zoo.visuals.plots import net_benefit


def test_net_benefit_matches_hand_worked_values():
    scores, positive = np.array([0.1, 0.2, 0.6, 0.9, 0.15]), np.array([0, 0, 0, 1, 1], dtype=bool)
    assert net_benefit(scores, positive, np.array([0.2, 0.75])) == pytest.approx([(1 - 2 * 0.25) / 5, 1 / 5])
