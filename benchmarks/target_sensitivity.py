"""How often a threshold chosen for a sensitivity of 0.95 keeps it on new cases.

python benchmarks/target_sensitivity.py
"""

import numpy as np
from scipy import stats
from scipy.special import logit

from bcus_zoo.evaluation.operating_point import threshold_for

TARGET, STUDIES = 0.95, 4000
# The cancers' logits. In the second, some cancers are missed badly.
SHAPES = {"normal": stats.norm(), "long low tail": stats.gumbel_l()}

generator = np.random.default_rng(0)
for shape, logits in SHAPES.items():
    for cancers in (22, 45, 150):
        samples = logits.rvs((STUDIES, cancers), random_state=generator)
        rules = {
            "sample quantile": np.quantile(samples, 1 - TARGET, axis=1, method="inverted_cdf"),
            "bcus": logit([threshold_for(TARGET, sample, cancers).threshold for sample in samples]),
        }
        for rule, thresholds in rules.items():
            kept = logits.sf(thresholds)
            print(
                f"{shape:14}{cancers:4} cancers  {rule:16} reaches 0.95: "
                f"{np.mean(kept >= TARGET):4.0%}  under 0.90: {np.mean(kept < 0.9):4.0%}"
            )
