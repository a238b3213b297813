"""Draw docs/records.png from the table of records in docs/beyond-the-paper.md: ``python -m benchmarks.beyond.plot``."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[2] / "docs"
ROW = re.compile(r"^\| `([\w-]+)` \| \**([\d.]+)\** \| ([\d.]+) \| ([\d.]+) \|", re.MULTILINE)
PUBLISHED = {
    "CIFAR-10": {"TM Composites": 75.1, "Optimized Toolbox": 82.8},
    "Fashion-MNIST": {"TM Composites": 93.0, "Fuzzy-Pattern": 94.68},
}


def runs():
    records = (DOCS / "beyond-the-paper.md").read_text().split("## Records")[1].split("\n## ")[0]
    return [(name, *map(float, figures)) for name, *figures in ROW.findall(records)]


if __name__ == "__main__":
    figure = Figure((9, 3.8), layout="constrained")
    for axes, (data, published) in zip(figure.subplots(1, 2), PUBLISHED.items(), strict=True):
        for title, accuracy in published.items():
            axes.axhline(accuracy, color="grey", linestyle="--", linewidth=1)
            axes.annotate(
                f"{title}, {accuracy}", (1, accuracy), (3, 3), textcoords="offset points", color="dimgrey"
            )
        own = [run for run in runs() if ("cifar10" in run[0]) == (data == "CIFAR-10")]
        names, refitted, plain, minutes = zip(*own, strict=True)
        axes.vlines(minutes, plain, refitted, color="lightgrey", zorder=1)
        axes.scatter(minutes, refitted, label="joint: weights by gradient descent")
        axes.scatter(minutes, plain, facecolors="white", edgecolors="C1", label="the same members' plain sum")
        for name, x, y in zip(names, minutes, refitted, strict=True):
            axes.annotate(name, (x, y), (0, 7), textcoords="offset points", ha="center")
        axes.set(
            title=data, xscale="log", xlim=(1, 100), xlabel="Minutes on two cores", ylabel="Test accuracy, %"
        )
        axes.set_xticks([1, 3, 10, 30, 90], ["1", "3", "10", "30", "90"])
        axes.margins(y=0.15)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(DOCS / "records.png", dpi=110)
