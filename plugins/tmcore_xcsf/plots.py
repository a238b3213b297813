"""Pictures of learning and of rules. Each function returns a matplotlib figure."""

from typing import Any

import numpy as np

from tmcore import DataError
from tmcore_xcsf.learner import RuleLearner

_GRID = 200


def _figure(width: float) -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(width, 4), layout="constrained")


def plot_history(learner: RuleLearner) -> Any:
    """The loss, for an agent its return and steps, and the number of rules, over the course of training."""
    history = learner.history_
    if history.empty:
        raise DataError("The history is empty. Train for longer, or lower report_every.")
    clock, history = history.columns[0], history.dropna(axis=1, how="all")
    groups = {
        "mean return": ["mean_return", "validation_return"],
        "mean steps": ["mean_steps"],
        "loss": ["train_loss", "validation_loss"],
        "rules": ["rules", "match_set"],
    }
    shown = {
        label: [c for c in columns if c in history]
        for label, columns in groups.items()
        if columns[0] in history
    }
    figure = _figure(4.2 * len(shown))
    for axes, (label, columns) in zip(figure.subplots(1, len(shown)), shown.items(), strict=True):
        for column in columns:
            axes.plot(history[clock], history[column], label=column.replace("_", " "))
        axes.set(xlabel=clock, ylabel=label)
        axes.locator_params(axis="x", nbins=5)
        if len(columns) > 1:
            axes.legend()
    return figure


def plot_rules(learner: RuleLearner, top: int = 12) -> Any:
    """For two inputs: the outlines of the fittest rules, over the first output or the chosen class or action."""
    from matplotlib import colormaps

    model = learner._fitted()
    population, inputs, outputs = model.population, model.space.inputs, model.space.outputs
    if len(inputs) != 2:
        raise DataError(f"Rules can be drawn for two inputs, but the model has {len(inputs)}.")
    across, up = np.meshgrid(*inputs.to_user(np.linspace([0, 0], [1, 1], _GRID)).T)
    points = np.column_stack([across.ravel(), up.ravel()])
    fittest = population.fittest(top)
    values, matched = model.predict(points, np.nan).reshape(len(points), -1), model.matches(points, fittest)
    figure = _figure(5.4)
    axes = figure.subplots()
    if "classes" in learner._labels or model.space.actions > 1:
        first = learner._labels.get("first_action")
        names = (
            outputs.names if first is None else [f"action {first + a}" for a in range(model.space.actions)]
        )
        best = np.where(
            np.isnan(values).all(axis=1), np.nan, np.nan_to_num(values, nan=-np.inf).argmax(axis=1)
        )
        colours = colormaps["viridis"].resampled(len(names))
        mesh = axes.pcolormesh(
            across, up, best.reshape(up.shape), cmap=colours, vmin=-0.5, vmax=len(names) - 0.5
        )
        figure.colorbar(mesh).set_ticks(range(len(names)), labels=names, parse_math=False)
    else:
        mesh = axes.pcolormesh(across, up, outputs.to_user(values)[:, 0].reshape(up.shape))
        figure.colorbar(mesh).set_label(outputs.names[0], parse_math=False)
    for inside in matched.T:
        if 0 < inside.sum() < len(inside):
            axes.contour(across, up, inside.reshape(up.shape), [0.5], colors="crimson", linewidths=1)
    axes.set_xlabel(inputs.names[0], parse_math=False)
    axes.set_ylabel(inputs.names[1], parse_math=False)
    axes.set_title(f"The {len(fittest)} fittest of {population.count} rules")
    return figure
