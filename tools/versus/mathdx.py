"""Has MathDx compile each descriptor of a file, with its suggested settings and those around them.

For entry I of the file, the folder gets I.json and a file I-J.ltoir for each setting J that
compiles. Entries that are there already are left alone. Needs no GPU.
"""

import argparse
import json
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from cuda.bindings import nvrtc
from nvmath import device
from nvmath.device import cusolverdx, cusolverdx_backend

Fields = dict[str, Any]
TYPES = {
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
    "int8": np.int8,
    "int32": np.int32,
}


@dataclass
class Setting:
    traits: Fields  # What a caller needs, under the names of Inlay's manifest.
    compile: Callable[[Any], tuple[Any, str]]  # From a code type to the code and its symbol.


def matmul_settings(case: Fields, sm: Any) -> Iterator[Callable[[], Setting]]:
    precisions = [TYPES[name] for name in case["precision"].split(",")]
    make = partial(
        device.Matmul,
        tuple(case["size"]),
        tuple(precisions) if len(precisions) == 3 else precisions[0],
        case.get("data_type", "real"),
        sm=sm,
        arrangement=case.get("arrangement", "row_major,col_major,col_major").split(","),
        alignment=(16, 16, 16),
    )
    own = make(block_dim="suggested", leading_dimension="suggested")

    def setting(threads: int, leading: Any) -> Setting:
        mm = make(block_size=threads, leading_dimension=leading)
        return Setting(
            {"block_dim": [threads, 1, 1], "leading_dimension": list(mm.leading_dimension)},
            lambda kind: device.compile_blas_execute(mm, kind, "static_leading_dimensions"),
        )

    threads = own.block_size
    yield partial(setting, threads, own.leading_dimension)
    for other in (threads * 2, threads // 2, threads * 4, threads // 4):
        if 1 <= other <= 1024:
            yield partial(setting, other, own.leading_dimension)
    yield partial(setting, threads, None)


def fft_settings(case: Fields, sm: Any) -> Iterator[Callable[[], Setting]]:
    kind = case.get("fft_type", "c2c")
    layout = {
        "complex_layout": case.get("complex_layout", "natural"),
        "real_mode": case.get("real_mode", "normal"),
    }
    make = partial(
        device.FFT,
        case["size"],
        TYPES[case["precision"]],
        kind,
        "Block",
        sm=sm,
        direction=case.get("direction", "inverse" if kind == "c2r" else "forward"),
        real_fft_options=None if kind == "c2c" else layout,
    )

    def setting(elements: int, transforms: int | str) -> Setting:
        fft = make(elements_per_thread=elements, ffts_per_block=transforms)
        names = ("shared_memory_size", "storage_size", "stride", "ffts_per_block")
        traits = {name: getattr(fft, name) for name in (*names, "elements_per_thread")}
        return Setting(
            {"block_dim": list(fft.block_dim), **traits},
            lambda kind: device.compile_fft_execute(fft, kind, "register_memory"),
        )

    own = make(elements_per_thread="suggested", ffts_per_block="suggested")
    elements, rows, batching = own.elements_per_thread, own.block_dim[1], own.implicit_type_batching
    valid = {count for (count,) in make().valid("elements_per_thread")} - {elements}
    shares = sorted(valid, key=lambda count: max(count / elements, elements / count))
    yield partial(setting, elements, rows * batching)
    yield from (partial(setting, count, "suggested") for count in shares[:2])
    for other in dict.fromkeys((rows // 2, rows * 2, rows // 4, rows * 4, rows * 3)):
        if other >= 1 and other * own.block_dim[0] <= 1024:
            yield partial(setting, elements, other * batching)


def solver_settings(case: Fields, sm: Any) -> Iterator[Callable[[], Setting]]:
    function = case["function"]
    needs = {
        "fill_mode": (cusolverdx_backend.FILL_MODE_SUPPORTED_FUNCTIONS, "lower"),
        "side": (cusolverdx_backend.SIDE_SUPPORTED_FUNCTIONS, "left"),
        "diag": (cusolverdx_backend.DIAG_SUPPORTED_FUNCTIONS, "non_unit"),
        "job": (cusolverdx_backend.JOB_SUPPORTED_FUNCTIONS, "no_vectors"),
    }
    make = partial(
        device.Solver,
        function,
        tuple(case["size"]),
        TYPES[case["precision"]],
        "Block",
        sm=sm,
        data_type=case.get("data_type", "real"),
        **{name: case.get(name, usual) for name, (who, usual) in needs.items() if function in who},
    )
    own = make(batches_per_block="suggested")
    batches = own.batches_per_block
    threads = make(batches_per_block=batches, block_dim="suggested").block_size
    dense = [length for length in own.leading_dimensions if length > 0]

    def setting(batches: int, threads: int, leading: list[int]) -> Setting:
        solver = make(batches_per_block=batches, block_dim=(threads,), leading_dimensions=leading)
        traits = {
            "block_dim": [threads, 1, 1],
            "batches_per_block": batches,
            "leading_dimensions": leading,
            "workspace_size": solver.workspace_size if function == "heev" else 0,
        }
        return Setting(
            traits, lambda kind: device.compile_solver_execute(solver, kind, "compiled_leading_dim")
        )

    padded = [length | 1 for length in dense]
    shapes = [
        (batches, threads, dense),
        (batches, threads, padded),
        (batches, threads * 2, padded),
        (batches, threads // 2, padded),
        (batches * 2, threads * 2, padded),
        (batches * 2, threads, padded),
        (batches // 2, threads, padded),
    ]
    for i, shape in enumerate(shapes):
        if shape not in shapes[:i] and shape[0] >= 1 and 32 <= shape[1] <= 1024 or i == 0:
            yield partial(setting, *shape)


def prepare_process() -> None:
    os.environ["CUDA_CACHE_DISABLE"] = "1"  # NVRTC's own cache would make a compile warm.
    # nvmath asks the driver for the third part of this number, and there may be no driver.
    cusolverdx.get_nvrtc_version = lambda: (*nvrtc.nvrtcVersion()[1:], 0)


def compile_case(folder: Path, capability: int, settings: int, index: int, case: Fields) -> None:
    manifest = folder / f"{index}.json"
    about = {
        "version": version("nvidia-libmathdx-cu13"),
        "capability": capability,
        "descriptor": case,
        "most_settings": settings,
    }
    if manifest.exists() and about.items() <= json.loads(manifest.read_text()).items():
        return
    sm = device.ComputeCapability(capability // 10, capability % 10)
    family = {"matmul": matmul_settings, "fft": fft_settings, "solver": solver_settings}[case["op"]]
    made: list[Fields] = []
    for make in family(case, sm):
        try:
            setting = make()
            start = time.process_time()
            code, symbol = setting.compile(device.CodeType("lto", sm))
        except Exception as error:  # MathDx refuses some settings only when it compiles them.
            if not made:
                raise
            print(f"{index}: a setting is refused: {type(error).__name__}", flush=True)
            continue
        seconds = time.process_time() - start
        name = f"{index}-{len(made)}.ltoir"
        (folder / name).write_bytes(code.data)
        made.append({"file": name, "symbol": symbol, "seconds": seconds, "traits": setting.traits})
        if len(made) == settings:
            break
    manifest.write_text(json.dumps({**about, "settings": made}, indent=1))
    print(f"{index}: {made[0]['seconds']:.1f} s for {json.dumps(case)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="a descriptor file")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--capability", type=int, default=90)
    parser.add_argument("--settings", type=int, default=5, help="of a case, for each side")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    (options.folder / "solver.fatbin").write_bytes(cusolverdx_backend.get_universal_fatbin().data)
    work = partial(compile_case, options.folder, options.capability, options.settings)
    with ProcessPoolExecutor(options.jobs, initializer=prepare_process) as pool:
        for job in [
            pool.submit(work, *each) for each in enumerate(json.loads(options.cases.read_text()))
        ]:
            job.result()


if __name__ == "__main__":
    main()
