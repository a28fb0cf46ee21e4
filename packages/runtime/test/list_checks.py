"""Calls the package `ops` on lists of as many tensors as the argument says."""

import sys

import ops
import torch

torch.manual_seed(0)
shapes = [[(), (0, 3), (5, 7), (33,), (2, 3, 400)][at % 5] for at in range(int(sys.argv[1]))]
weights = [torch.nn.Parameter(torch.randn(shape)) for shape in shapes]
weights[3] = torch.nn.Parameter(torch.randn(34)[1:])
theirs = [torch.nn.Parameter(weight.detach().clone()) for weight in weights]
optimiser = torch.optim.AdamW(theirs)
means, powers = ([torch.zeros(shape) for shape in shapes] for _ in range(2))
for step in (1, 2):
    for weight in theirs:
        weight.grad = torch.randn(weight.shape)
    optimiser.step()
    with torch.no_grad():
        ops.multi_adamw(weights, means, tuple(powers), [weight.grad for weight in theirs], step=step)
torch.testing.assert_close(weights, theirs)
assert weights[0]._version == 2


def refuses(words, *lists, grad=False):
    try:
        with torch.set_grad_enabled(grad):
            ops.multi_adamw(*lists, step=1)
    except (ValueError, RuntimeError) as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"The call was not refused for: {words}")


grads = [torch.ones(shape) for shape in shapes]
refuses("no gradient", weights, means, powers, grads, grad=True)
refuses("overlaps memory of", weights, means, means, grads)
refuses("overlaps memory of", weights, means, powers, [*grads[:2], means[2], *grads[3:]])
refuses("grads must have", weights, means, powers, grads[:-1])
refuses("as many items", weights, means, powers, [*grads[:2], torch.ones(7, 5), *grads[3:]])
refuses("grads[2] must be contiguous", weights, means, powers, [*grads[:2], torch.ones(7, 5).T, *grads[3:]])
refuses("grads[1] must have the type", weights, means, powers, [grads[0], grads[1].double(), *grads[2:]])
refuses("grads", weights, means, powers, [None, *grads[1:]])
refuses("grads", weights, means, powers, [1.0, *grads[1:]])
refuses("at least one", [], [], [], [])
torch.testing.assert_close(weights, theirs)
print("ok")
