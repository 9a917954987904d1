"""Prints the tables of docs/versus.md from a results.json of inlay-versus, and draws its plot."""

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import matplotlib.pyplot as plt

Row = dict[str, Any]
FAMILIES = ("matmul", "fft", "solver")
COLUMNS = [(work, best) for work in ("streaming", "on_chip") for best in (False, True)]
HEADINGS = "Streaming | Best of each | On chip | Best of each"


@dataclass
class Case:
    descriptor: dict[str, str]
    kernels: list[Row]

    @property
    def name(self) -> str:
        fields = dict(self.descriptor)
        del fields["op"]
        size = fields.pop("size").split(",")
        if self.descriptor["op"] == "solver" and size[2] == "1":
            size = size[:1] if size[0] == size[1] else size[:2]
        precision = ",".join(dict.fromkeys(fields.pop("precision").split(",")))
        words = [fields.pop("function", ""), precision, "x".join(size), *fields.values()]
        return " ".join(word for word in words if word).replace("_major", "")

    def suggested(self, side: str, work: str = "streaming") -> Row:
        return next(row for row in self.kernels if (row["side"], row["work"]) == (side, work))

    def seconds(self, side: str, work: str, best: bool) -> float | None:
        rows = self.kernels if best else [self.suggested(side, work)]
        times = [row.get("seconds") for row in rows if (row["side"], row["work"]) == (side, work)]
        return min(filter(None, times), default=None)

    def speed(self, work: str, best: bool) -> float | None:
        """Inlay's over MathDx's. None if MathDx has no right result."""
        own, peer = (self.seconds(side, work, best) for side in ("inlay", "mathdx"))
        if own is None:
            raise SystemExit(f"Inlay has no result for {self.name}")
        return peer and peer / own

    def both(self, value: Callable[[Row], object]) -> str:
        return " / ".join(str(value(self.suggested(side))) for side in ("inlay", "mathdx"))


def table(heading: str, rows: list[list[str]]) -> None:
    print(f"| {heading} |\n" + "|---" * len(rows[0]) + "|")
    print("".join(f"| {' | '.join(row)} |\n" for row in rows))


def figure(value: float | None) -> str:
    return "fails" if value is None else f"{value:.{2 if value < 10 else 0}f}"


def to_ltoir(row: Row) -> float:
    return float(row["compile_seconds"])


def to_cubin(row: Row) -> float:
    return float(row["compile_seconds"] + row["link_seconds"])


def speed_cell(cases: list[Case], work: str, best: bool) -> str:
    speeds = [speed for case in cases if (speed := case.speed(work, best))]
    return f"{figure(geometric_mean(speeds))} ({figure(min(speeds))})"


def build_cells(cases: list[Case], seconds: Callable[[Row], float]) -> list[str]:
    own, peer = ([seconds(case.suggested(side)) for case in cases] for side in ("inlay", "mathdx"))
    medians = f"{median(own) * 1e3:.0f} / {median(peer) * 1e3:.0f}"
    return [medians, figure(geometric_mean(peer) / geometric_mean(own))]


def print_tables(families: dict[str, list[Case]]) -> None:
    table(
        f"Family | {HEADINGS}",
        [
            [name, *(speed_cell(cases, *each) for each in COLUMNS)]
            for name, cases in families.items()
        ],
    )
    groups = {**families, "all": [case for cases in families.values() for case in cases]}
    table(
        "Family | To LTO-IR, ms | Speed | To a cubin, ms | Speed",
        [
            [name, *build_cells(cases, to_ltoir), *build_cells(cases, to_cubin)]
            for name, cases in groups.items()
        ],
    )

    def kibibytes(row: Row) -> str:
        return f"{(row['shared_bytes'] + row['static_shared_bytes']) / 1024:.0f}"

    for name, cases in families.items():
        rows = [
            [
                case.name,
                *(figure(case.speed(*each)) for each in COLUMNS),
                case.both(lambda row: row["registers"]),
                case.both(kibibytes),
            ]
            for case in cases
        ]
        table(f"{name} | {HEADINGS} | Registers | Shared KiB", rows)


def draw(families: dict[str, list[Case]], path: Path) -> None:
    sheet, plots = plt.subplots(1, len(families), figsize=(15, 6), layout="constrained")
    for plot, (name, cases) in zip(plots, families.items(), strict=True):
        for work, marker in (("streaming", "o"), ("on_chip", "s")):
            speeds = [case.speed(work, False) or float("nan") for case in cases]
            plot.plot(speeds, [case.name for case in cases], marker, label=work.replace("_", " "))
        plot.axvline(1, color="black", linewidth=0.8)
        plot.set(title=name, xscale="log", xlabel="Inlay's speed over MathDx's")
        low, high = plot.get_xlim()
        ticks = [tick for power in range(-3, 8) if low <= (tick := 2**power) <= high]
        plot.set_xticks(ticks, map(str, ticks))
        plot.minorticks_off()
        plot.invert_yaxis()
        plot.grid(alpha=0.3)
    plots[0].legend()
    sheet.savefig(path, dpi=70)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--plot", type=Path, help="a PNG file to write")
    options = parser.parse_args()
    cases = json.loads(options.results.read_text())["cases"]
    families = {
        name: [
            Case(each["descriptor"], each["kernels"])
            for each in cases
            if each["descriptor"]["op"] == name
        ]
        for name in FAMILIES
        if any(each["descriptor"]["op"] == name for each in cases)
    }
    print_tables(families)
    if options.plot:
        draw(families, options.plot)


if __name__ == "__main__":
    main()
