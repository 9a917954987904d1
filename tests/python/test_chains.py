import warnings

import numpy as np
import pytest

import inlay
from inlay.device import DevicePipeline, Matmul, TileSource, copy, copy_wait, make_tensor
from inlay.device.cublasdx_numba import pipeline_extensions
from numbers_for_tests import assert_close, random_array, widened

ROW, COL = "row_major", "col_major"
MIXED = (np.float16, np.float16, np.float32)


def test_a_plain_tile_meets_a_ring_of_suggested_ones(cuda):
    mm = Matmul(
        (32, 64, 64), MIXED, "real", arrangement=(ROW, COL, ROW), block_size=64, pipeline_depth=1
    )
    scratch_bytes = 1024

    @cuda.jit(extensions=pipeline_extensions)
    def kernel(a, source, c):
        shared = cuda.shared.array(0, np.float16, alignment=1024)
        ring = source.open(shared)
        scratch = shared[source.buffer_size // 2 :]
        tile = make_tensor(scratch[scratch_bytes // 2 :], mm.get_layout_smem_a())
        ring.load(0, 0, 0)
        copy(make_tensor(a, mm.get_layout_gmem_a()), tile)
        copy_wait()
        sums = mm.suggest_accumulator()
        mm.issue(tile, ring.wait(0), sums)
        sums.wait()
        ring.close()
        highest = cuda.local.array(sums.column_slots, np.float32)
        sums.column_max(highest, scratch)
        wide = sums.broadcast_columns(highest)
        for i in range(sums.size()):
            sums[i] -= wide[i]
        sums.partition_and_store(make_tensor(c, mm.get_layout_gmem_c()), 30, columns=50)

    a, b = random_array((32, 64), np.float16, "C", 0), random_array((60, 50), np.float16, "F", 1)
    source = TileSource(mm, b=cuda.to_device(np.asfortranarray(np.pad(b, ((0, 4), (0, 0))))))
    c = cuda.to_device(np.zeros((32, 64), np.float32))
    kernel[1, mm.block_dim, 0, source.buffer_size + scratch_bytes + 2 * mm.a_size](
        cuda.to_device(a), source, c
    )
    product = widened(a)[:, :60] @ b
    assert_close(c.copy_to_host(), np.pad((product - product.max(0))[:30], ((0, 2), (0, 14))), 3e-6)


SCALED = Matmul(
    (64, 64, 128),
    ("e4m3", "e4m3", "f32"),
    "real",
    arrangement=(ROW, COL, ROW),
    with_pipeline=True,
    scaling="block",
    sm=90,
)


def test_a_pipeline_scales_each_batch_by_its_own_scales(cuda):
    @cuda.jit(extensions=pipeline_extensions, launch_bounds=SCALED.block_size)
    def kernel(pipeline, c):
        shared = cuda.shared.array(0, np.uint8, alignment=16)
        tiles = pipeline.get_tile(shared, (0, 1), (cuda.blockIdx.x, 0))
        sums = tiles.get_accumulator()
        tiles.execute(sums)
        tiles._del()
        sums.partition_and_store(
            make_tensor(c[:, cuda.blockIdx.x * 64 :], SCALED.get_layout_gmem_c())
        )

    one = 0x38
    a = np.full((2, 64, 256), one, np.uint8)
    b = np.full((256, 192), one, np.uint8, "F")
    a_scales = np.arange(256, dtype=np.float32).reshape(2, 64, 2)
    b_scales = np.array([[1, 2], [3, 4]], np.float32, order="F")
    pipeline = DevicePipeline(
        SCALED,
        2,
        cuda.with_batch_last(a),
        cuda.to_device(b),
        a_scales=cuda.with_batch_last(a_scales),
        b_scales=cuda.to_device(b_scales),
    )
    c = cuda.device_array((64, 192), np.float32)
    kernel[3, pipeline.block_dim, 0, pipeline.buffer_size](pipeline, c)
    assert_close(c.copy_to_host(), 128 * (a_scales[1] @ b_scales).repeat(128, 1)[:, :192], 0)


def test_scales_of_the_wrong_shape_are_refused(offline):
    a, b = (offline.to_device(np.zeros((256, 256), np.uint8, order)) for order in "CF")
    scales = offline.device_array((256, 3), np.float32)
    with pytest.raises(ValueError, match="give a_scales"):
        DevicePipeline(SCALED, 2, a, b)
    with pytest.raises(ValueError, match=r"a_scales is \(256, 3\).* dense, and \(256, 2\)"):
        DevicePipeline(SCALED, 2, a, b, a_scales=scales, b_scales=scales)


FIRST = Matmul((64, 64, 64), np.float16, "real", fragment_rows="warp", sm=90)
SECOND = Matmul((64, 64, 32), np.float16, "real", a_memory="registers", sm=90)
PATCHES = Matmul((64, 64, 64), np.float16, "real", pipeline_depth=2, sm=90)
MISFITS = {
    "a is inlay_operand_f16_64x64_.* takes inlay_operand_f16_64x32_": lambda x: SECOND.issue(
        FIRST.suggest_accumulator().to_operand(),
        make_tensor(x, SECOND.suggest_layout_smem_b()),
        SECOND.suggest_accumulator(),
    ),
    "b is col_major inlay_tile_f16_64x32_.* takes col_major inlay_tile_f16_64x64_": lambda x: (
        FIRST.issue(
            make_tensor(x, FIRST.suggest_layout_smem_a()),
            make_tensor(x, SECOND.suggest_layout_smem_b()),
            FIRST.suggest_accumulator(),
        )
    ),
    "c is .* patches .* takes .* bands": lambda x: FIRST.issue(
        make_tensor(x, FIRST.suggest_layout_smem_a()),
        make_tensor(x, FIRST.suggest_layout_smem_b()),
        PATCHES.suggest_accumulator(),
    ),
    "c is for mma.* this product is wgmma": lambda x: FIRST.issue(
        make_tensor(x, FIRST.suggest_layout_smem_a()),
        make_tensor(x, FIRST.suggest_layout_smem_b()),
        FIRST.get_accumulator(),
    ),
    "fragment_rows must be warp": lambda x: PATCHES.suggest_accumulator().to_operand(),
    "a column spans warps": lambda x: FIRST.suggest_accumulator().column_sum(x.view(np.float32)),
}


@pytest.mark.parametrize("message", MISFITS)
def test_roles_that_do_not_fit_are_refused_with_both_sides(offline, message):
    with pytest.raises(Exception, match=message) as caught:
        offline.jit(MISFITS[message])[1, 1](offline.device_array(64, np.float16))
    assert caught.type.__name__ == "TypingError"


def test_an_unset_arch_takes_the_fast_road_or_says_that_there_is_one():
    tile = {"size": (64, 64, 64), "precision": "f16", "execute_api": "pipeline", "symbol": "tile"}
    plain = inlay.function("matmul", **tile)
    if plain.arch != "sm_90":
        pytest.skip("only sm_90 has a faster arch")
    assert inlay.function("matmul", **tile, fragment_rows="warp").arch == "sm_90a"
    with pytest.warns(UserWarning, match="with arch sm_90a it is up to twice as fast"):
        plain.ltoir()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        inlay.function("matmul", arch="sm_90", **tile).ltoir()
        source = f"static_assert(tile_traits::block_dim[0] == {plain.traits['block_dim'][0]});"
        kernel = inlay.compile_kernel(source + "__global__ void kernel() {}", [plain])
    assert b"sm_90a" in kernel.cubin
