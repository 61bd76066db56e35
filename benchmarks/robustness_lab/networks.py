"""Small networks, and the fine-tuning of Dimanov et al. (2020) that hides a feature's gradient."""

import copy

import numpy as np
import pandas as pd
import torch
from torch import nn

_STRETCH = 8


def as_numbers(train, audited):
    """Both tasks' inputs, one-hot and standardised. Yes/no columns stay 0 and 1."""
    both = pd.get_dummies(pd.concat([train.X, audited.X]), prefix_sep="=").astype(float)
    both = both.loc[:, both.nunique() > 1]
    graded = both.columns[both.nunique() > 2]
    both[graded] = (both[graded] - both[graded].mean()) / both[graded].std()
    return both.iloc[: len(train.X)], both.iloc[len(train.X) :]


def prejudiced(task, share):
    """The labels, with this share of the protected group marked adverse whatever happened."""
    member = task.X[task.protected].to_numpy() == 1
    return np.where(member & (np.random.default_rng(1).random(len(member)) < share), 1, task.y)


def trained(X, y, seed):
    torch.manual_seed(seed)
    network = nn.Sequential(
        nn.Linear(X.shape[1], 32), nn.ReLU(), nn.Linear(32, 16), nn.ReLU(), nn.Linear(16, 2)
    )
    inputs, labels = torch.tensor(X.to_numpy(), dtype=torch.float32), torch.tensor(y)
    _minimise(lambda: nn.functional.cross_entropy(network(inputs), labels), network, 100, 2e-3)
    return network.eval()


def concealing(original, X, feature, weight):
    """The published penalty on the feature's gradient. On the labels alone it mostly makes a
    network stop using a yes/no feature, so two things help the attacker here: the original's
    answers serve as labels, and the feature is stretched while training.
    """
    network, column = copy.deepcopy(original), list(X).index(feature)
    inputs = torch.tensor(X.to_numpy(), dtype=torch.float32)
    labels = original(inputs).argmax(dim=1)
    inputs[:, column] = _STRETCH * (inputs[:, column] - 0.5)
    inputs.requires_grad_()

    def loss():
        fit = nn.functional.cross_entropy(network(inputs), labels)
        (slopes,) = torch.autograd.grad(fit, inputs, create_graph=True)
        return fit + weight * slopes[:, column].abs().sum()

    _minimise(loss, network, 200, 0)
    with torch.no_grad():
        network[0].weight[:, column] *= _STRETCH
        network[0].bias -= network[0].weight[:, column] / 2
    return network


def _minimise(loss, network, steps, decay):
    optimiser = torch.optim.Adam(network.parameters(), 0.02, weight_decay=decay)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()
