"""A tunable package for a CPU tunes itself. Times come from a formula, so that the outcome is certain."""

import importlib
import json
import sys

import numpy as np
import ops

rng = np.random.default_rng(0)
x, w = rng.standard_normal((2, 50, 200), "float32"), rng.standard_normal((200, 300), "float32")
total = np.zeros((2, 50, 300), "float32")
ops.accumulate(x, w, total)
operator = sys.modules["ops._tunable_accumulate"].run.__self__
kernels, codes = operator.kernels, []
(variant,) = (variant for types, variant in operator.variants.items() if types == ("float32",))
WRONG, BEST = {"product.rows": -1}, {"product.depth": -1}


def spied(tensors, params):
    codes.append(params[-1])
    kernels(tensors, params)
    if params[-1] == variant.code(WRONG):
        tensors[2][0, 0, 0] += 5


def code_for(rows, **params):
    total = np.zeros((rows, 300), "float32")
    ops.accumulate(x.reshape(100, 200)[:rows], w, total, **params)
    assert np.allclose(abs(total), abs(x.reshape(100, 200)[:rows] @ w), atol=1e-3)
    return codes[-1]


operator.kernels = spied
if sys.argv[1] == "tune":
    trials = importlib.import_module("ops._trials").Trials
    assert trials(lambda tensors, _: kernels(tuple(tensors), (None, None)), [x, w, total], [2]).time({}) > 0
    trials.time = lambda _, settings: 0.1 if settings == WRONG else 0.5 if settings == BEST else 1.0
    assert code_for(100) is None
    (found,) = ops.tune(ops.accumulate, x, w, total, seconds=100)
    assert (found.settings, found.seconds) == (BEST, 0.5), found
    assert found.rejected == [(WRONG, "Its result 1 differs from the untuned one.")], found
    assert np.allclose(total, 2 * x @ w, atol=1e-3), "candidates ran on the caller's tensor"
    assert json.loads(found.record.read_text())["bucket"] == [128, 256, 512, 0]
assert [code_for(65), code_for(64), code_for(65, negate=True)] == [variant.code(BEST), None, None]
try:
    ops.accumulate([1.0], w, total)
except ValueError as error:
    print(error)
