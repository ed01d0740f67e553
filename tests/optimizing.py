"""A small problem for the tests of optimizers."""

import torch

NAMES = ["SGD", "Adam", "AdamW", "Adagrad", "RMSprop", "LBFGS"]
# So that each has a state, and is still on its way after twenty steps.
STATEFUL = {"SGD": {"lr": 0.05, "momentum": 0.9}, "LBFGS": {"lr": 0.05, "max_iter": 2}}


def weights():
    values = torch.linspace(-1, 2, 9, dtype=torch.float64)
    return [values[:6].reshape(2, 3).clone().requires_grad_(), values[6:].clone().requires_grad_()]


def train(optimizer, parameters, steps=20):
    def closure():
        optimizer.zero_grad()
        matrix, vector = parameters
        loss = (matrix @ vector - 1).square().mean() + matrix.cosh().sum() / 9 + vector.square()[0]
        loss.backward()
        return loss

    return [optimizer.step(closure) for _ in range(steps)]


def stateful(optim, name, parameters):
    return getattr(optim, name)(parameters, **STATEFUL.get(name, {}))
