#!/usr/bin/env python3
"""Refits the constants of the FFT's cost model.

`measure` needs a GPU and the Python package, and writes the time of each candidate of inlay.tune.
`fit` needs the checkout with its build folder. It fits to half of the lengths, and reports on the
others. With --write it edits codegen/fft/cost.cpp; measure again after that, since the constants
also choose the radices.
"""

import argparse
import csv
import ctypes
import itertools
import math
import random
import re
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
MODEL = ROOT / "codegen/fft/cost.cpp"
CONSTANT = re.compile(r"^constexpr double (\w+) =\s+([\d.]+);", re.M)
ENTRY = """
#include "codegen/fft/plan.hpp"
extern "C" double predict(bool is_double, int size, bool on_chip, int slots, int transforms) {
  using namespace inlay;
  return codegen::fft::plan({.size = size,
                             .precision = is_double ? Precision::f64 : Precision::f32,
                             .elements_per_thread = slots,
                             .ffts_per_block = transforms,
                             .plan_for = on_chip ? PlanFor::on_chip : PlanFor::streaming},
                            Target("sm_90")).time;
}
"""


class Trial(NamedTuple):
    is_double: int
    size: int
    on_chip: int
    elements_per_thread: int
    ffts_per_block: int
    seconds: float


Group = list[Trial]  # The candidates of one request.


def measure(path: Path, count: int, seed: int) -> None:
    import inlay

    numbers = random.Random(seed)
    smooth = [n for n in range(6, 8193) if 30030**13 % n == 0]
    lengths = sorted(smooth, key=lambda n: numbers.expovariate(n**-0.7))[:count]  # Short ones more.
    with path.open("w", newline="", buffering=1) as file:
        table = csv.writer(file)
        table.writerow(Trial._fields)
        for size, is_double, on_chip in itertools.product(lengths, (0, 1), (0, 1)):
            work = "on_chip" if on_chip else "streaming"
            request = inlay.function(
                "fft", size=size, precision="f64" if is_double else "f32", plan_for=work
            )
            for each in inlay.tune(request, work=work, most_candidates=12).trials:
                if each.seconds is not None:
                    traits = request.replace(**each.fields).traits
                    settings = traits["elements_per_thread"], traits["ffts_per_block"]
                    table.writerow([is_double, size, on_chip, *settings, each.seconds])


def adjustable_model(folder: Path) -> ctypes.CDLL:
    """The planner, with a variable of the same name for each of the model's constants."""
    variables = "".join(f"double {n} = {v};\n" for n, v in CONSTANT.findall(MODEL.read_text()))
    source = f'extern "C" {{\n{variables}}}\n{CONSTANT.sub("", MODEL.read_text())}{ENTRY}'
    others = "".join(f'#include "{each}"\n' for each in MODEL.parent.glob("*.cpp") if each != MODEL)
    (folder / "model.cpp").write_text(others + source)
    archives = [*ROOT.glob("build/codegen/**/*.a"), ROOT / "build/base/libbase.a"]
    flags = ["-std=c++20", "-O2", "-shared", "-fPIC", f"-I{ROOT}", f"-I{ROOT / 'include'}"]
    libraries = [
        "-Wl,-Bsymbolic,--allow-multiple-definition,--start-group",
        *map(str, archives),
        "-Wl,--end-group",
        "-lfmt",
        "-lxxhash",
    ]
    subprocess.run(
        ["c++", *flags, "model.cpp", *libraries, "-o", "model.so"], cwd=folder, check=True
    )
    library = ctypes.CDLL(str(folder / "model.so"))
    library.predict.restype = ctypes.c_double
    return library


def misfit(model: ctypes.CDLL, groups: list[Group]) -> float:
    """Only ratios within a request matter, and most of all among its fastest candidates."""
    total = 0.0
    for group in groups:
        errors = [math.log(model.predict(*each[:-1]) / each.seconds) for each in group]
        best = min(each.seconds for each in group)
        weights = [(best / each.seconds) ** 4 for each in group]
        pairs = list(zip(weights, errors, strict=True))
        mean = sum(weight * error for weight, error in pairs) / sum(weights)
        total += sum(weight * (error - mean) ** 2 for weight, error in pairs) / sum(weights)
    return total / len(groups)


def report(model: ctypes.CDLL, groups: list[Group]) -> str:
    shares = [
        min(each.seconds for each in group)
        / min(group, key=lambda each: model.predict(*each[:-1])).seconds
        for group in groups
    ]
    return (
        f"its choice has {statistics.geometric_mean(shares):.3f} of the best speed, at worst "
        f"{min(shares):.3f}; misfit {misfit(model, groups):.5f}"
    )


def descend(model: ctypes.CDLL, constants: dict[str, ctypes.c_double], groups: list[Group]) -> None:
    """One constant at a time, by shrinking factors: the model has steps, and so no gradient."""
    least = misfit(model, groups)
    for step, constant in itertools.product((1.4, 1.2, 1.2, 1.1, 1.05), constants.values()):
        start = best = constant.value
        for factor in (step, 1 / step):
            constant.value = float(f"{start * factor:.3g}")
            if (found := misfit(model, groups)) < 0.995 * least:
                least, best = found, constant.value
        constant.value = best


def fit(path: Path, writes: bool) -> None:
    with path.open(newline="") as file:
        _, *rows = csv.reader(file)
    trials = sorted(Trial._make([*map(int, row[:-1]), float(row[-1])]) for row in rows)
    groups = [list(each) for _, each in itertools.groupby(trials, lambda trial: trial[:3])]
    kept = set(sorted({each.size for each in trials})[1::2])
    unseen, seen = (
        [g for g in groups if (g[0].size in kept) == is_kept] for is_kept in (True, False)
    )
    with tempfile.TemporaryDirectory() as folder:
        model = adjustable_model(Path(folder))
    names = [name for name, _ in CONSTANT.findall(MODEL.read_text())]
    constants = {name: ctypes.c_double.in_dll(model, name) for name in names}
    print(f"Before, on the lengths that are kept out: {report(model, unseen)}")
    descend(model, constants, seen)
    print(f"After: {report(model, unseen)}")
    print(*(f"{name} = {each.value:g}" for name, each in constants.items()), sep="\n")
    if writes:
        line = "constexpr double {} = {:g};".format
        MODEL.write_text(
            CONSTANT.sub(lambda m: line(m[1], constants[m[1]].value), MODEL.read_text())
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["measure", "fit"])
    parser.add_argument("times", type=Path, help="a CSV file")
    parser.add_argument("--lengths", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    if options.step == "measure":
        measure(options.times, options.lengths, options.seed)
    else:
        fit(options.times, options.write)
