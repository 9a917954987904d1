"""inlay.linalg and inlay.signal. `tools/dev arrays` runs these, with or without a GPU."""

import os
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import frameworks
from consumers import EXAMPLES, output_of
from inlay import linalg, signal
from inlay._on_arrays.call import Call, Form

scipy = pytest.importorskip("scipy")


def random(*shape, kind=np.float64):
    parts = np.random.default_rng(sum(shape)).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(kind).kind == "c" else parts[0]).astype(kind)


def h(x):
    return x.mT.conj()


def positive(*shape, kind=np.float64):
    x = random(*shape, shape[-1], kind=kind)
    return x @ h(x) + np.eye(shape[-1], dtype=kind) * shape[-1]


def close(result, expected):
    assert result.shape == expected.shape
    tolerance = 300 * np.finfo(result.dtype).eps * np.abs(expected).max(initial=1e-30)
    np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance)


@pytest.fixture(params=["pytorch", "jax", "cupy"])
def any_framework(request):
    return getattr(frameworks, request.param)()


@pytest.fixture
def pytorch():
    return frameworks.pytorch()


@pytest.fixture
def run(pytorch):
    def call(function, *arrays, **options):
        results = function(*map(pytorch.put, arrays), **options)
        return (
            tuple(map(pytorch.get, results)) if isinstance(results, tuple) else pytorch.get(results)
        )

    return call


# Emulated, each function runs in the first two only. The last needs global memory.
CASES = [(5, np.complex128), (20, np.float32)]
if not frameworks.EMULATED or os.environ.get("INLAY_TEST_ALL"):
    CASES += [
        (1, np.float32),
        (3, np.float32),
        (37, np.complex64),
        (64, np.float64),
        (128, np.float32),
        (180, np.float64),
    ]
every_case = pytest.mark.parametrize(("n", "kind"), CASES)


@every_case
def test_cholesky_and_its_solves(run, n, kind):
    a, b, upper = positive(3, n, kind=kind), random(3, n, 2, kind=kind), n % 2 == 1
    factor = run(linalg.cholesky, np.triu(a) if upper else np.tril(a), upper=upper)
    close(factor, np.linalg.cholesky(a, upper=upper))
    close(run(lambda c, b: linalg.cho_solve((c, not upper), b), factor, b), np.linalg.solve(a, b))
    close(
        run(linalg.solve_triangular, factor, b, trans="C", lower=not upper),
        np.linalg.solve(h(factor), b),
    )


@every_case
def test_lu_and_what_is_built_on_it(run, n, kind):
    a, b = (
        positive(3, n, kind=kind)[:, ::-1] + random(3, n, n, kind=kind),
        random(3, n, 2, kind=kind),
    )
    close(run(linalg.solve, a, b), np.linalg.solve(a, b))
    close(run(linalg.inv, a), np.linalg.inv(a))
    for result, expected in zip(run(linalg.slogdet, a), np.linalg.slogdet(a), strict=True):
        close(result, expected)
    lu, piv = run(linalg.lu_factor, a)
    close(scipy.linalg.lu_solve((lu[1], piv[1]), b[1]), np.linalg.solve(a[1], b[1]))
    close(run(lambda *x: linalg.lu_solve(x[:2], x[2], 2), lu, piv, b), np.linalg.solve(h(a), b))


@every_case
def test_qr_and_svd(run, n, kind):
    m, is_full = n + 3, n % 2 == 1
    for a in (random(2, m, n, kind=kind), random(2, n, m, kind=kind))[
        : 1 + (n < 20 or not frameworks.EMULATED)
    ]:
        mode = "complete" if is_full else "reduced"
        for result, expected in zip(
            run(linalg.qr, a, mode=mode), np.linalg.qr(a, mode), strict=True
        ):
            assert result.shape == expected.shape
            close(result[..., :n, :n], expected[..., :n, :n])
        (u, s, vh), expected = run(linalg.svd, a, full_matrices=is_full), np.linalg.svd(a, is_full)
        assert (u.shape, vh.shape) == (expected.U.shape, expected.Vh.shape)
        close(s, expected.S)
        close(u[..., :n] * s[:, None] @ vh[:, :n], a)
        close((h(u) @ u)[0], np.eye(u.shape[-1]))
    close(run(linalg.svdvals, a), expected.S)


@every_case
def test_eigenvalues(run, n, kind):
    a = positive(2, n, kind=kind)
    w, v = run(linalg.eigh, np.tril(a))
    close(w, np.linalg.eigvalsh(a))
    close(v * w[:, None] @ h(v), a)
    close(run(linalg.eigvalsh, a), w)
    if n <= 64:
        a = random(2, n, n, kind=kind)
        w, v = run(linalg.eig, a)
        close(v * w[:, None], a @ v)
        close(w.sum(-1), np.trace(a, axis1=1, axis2=2))


@every_case
def test_least_squares_of_any_rank(run, n, kind):
    a, b = random(2, 2 * n, n, kind=kind), random(2 * n, kind=kind)
    a[1, :, 0] = a[1, :, -1]
    x, residues, rank, _ = run(linalg.lstsq, a, b, cond=1e-4)
    for i in range(2):
        expected, _, expected_rank, _ = np.linalg.lstsq(a[i], b, 1e-4)
        close(x[i], expected)
        close(residues[i], np.linalg.norm(b - a[i] @ expected) ** 2)
        assert rank[i] == expected_rank


@pytest.mark.parametrize(
    ("n", "k"), [(11, 35), (9, 1), (33, 130), (70, 9), (100, 100)][: len(CASES) - 1]
)
def test_sides_that_threads_share_unevenly_load_by_rows_and_by_columns(pytorch, n, k):
    a = positive(37, n, kind=np.float32)[:, np.random.default_rng(n).permutation(n)]
    b = random(37, n, k, kind=np.float32)
    expected = np.linalg.solve(a.astype(float), b)
    for put in pytorch.put, lambda x: pytorch.put(x.mT.copy()).mT:
        close(pytorch.get(linalg.solve(put(a), put(b))), expected)


def test_a_matrix_that_fits_shared_memory_only_without_padding_needs_no_workspace():
    assert Call("lu_factor", "sm_90", (Form("float32", (240, 240)),)).results[-1].shape == (0,)


def test_a_matrix_beyond_shared_memory_goes_through_the_workspace(run):
    a = positive(2, 180)
    assert Call("cholesky", "sm_90", (Form("float64", a.shape),)).results[-1].shape[0] >= a.nbytes
    close(run(linalg.cholesky, a), np.linalg.cholesky(a))


@pytest.mark.parametrize(
    ("mode", "n", "k", "kind"),
    [
        ("full", 100, 31, np.float32),
        ("same", 20, 51, np.complex128),
        ("valid", 7, 40, np.float64),
        ("full", 1, 1, np.float32),
        ("full", 40000, 30000, np.float32),
    ],
)
def test_fftconv_agrees_with_scipy(run, mode, n, k, kind):
    x, taps = random(2, 1, n, kind=kind), random(1 if n > 100 else 3, k, kind=kind)
    expected = [[scipy.signal.fftconvolve(each[0], own, mode) for own in taps] for each in x]
    close(run(signal.fftconv, x, taps, mode=mode), np.array(expected))


@pytest.mark.parametrize(("kind", "n", "norm"), [(2, 12, None), (3, 7, "ortho"), (2, 1, "forward")])
def test_cosine_transforms_agree_with_scipy(run, kind, n, norm):
    x, options = random(9, 4, kind=np.complex128), {"type": kind, "n": n, "axis": 0, "norm": norm}
    close(run(signal.dct, x, **options), scipy.fft.dct(x, **options))
    close(run(signal.idct, x, **options), scipy.fft.idct(x, **options))


def test_batches_broadcast_with_any_strides_and_inputs_stay(any_framework):
    put, get = any_framework.put, any_framework.get
    a, b = positive(70, 1, 6, kind=np.float32), random(2, 3, 6)
    given = put(a)
    x = linalg.solve(given[::2, :, ::2, ::2], put(b).swapaxes(1, 2)[:, :3, 1:])
    assert type(x) is type(given)
    close(get(x), np.linalg.solve(a[::2, :, ::2, ::2].astype(float), b.swapaxes(1, 2)[:, :3, 1:]))
    np.testing.assert_array_equal(get(given), a)
    assert linalg.solve(given[:0, :, :3, :3], put(b)[0, 0, :3]).shape == (0, 1, 3)


def test_a_bad_matrix_is_named_or_is_nan(any_framework):
    a = positive(2, 3, 4)
    a[1, 2, 2, 2] = -1
    result = any_framework.get(linalg.cholesky(any_framework.put(a), check=False))
    assert np.isnan(result[1, 2]).all()
    close(result[0], np.linalg.cholesky(a[0]))
    if any_framework.module.__name__ != "jax":
        with pytest.raises(
            linalg.LinAlgError, match=r"matrix \[1, 2\]: .*not positive definite.* 3"
        ):
            linalg.cholesky(any_framework.put(a))


def test_each_thread_hears_of_its_own_failures_only(run):
    def failed_place(place):
        a = np.ones((300, 1, 1))
        a[place : place + 1] = -1
        try:
            run(linalg.cholesky, a)
        except linalg.LinAlgError as error:
            return error.index[0]
        return len(a)

    places = [0, 300, 299, 300, 300, 129] * 4
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(failed_place, places)) == places


def test_singular_matrices_and_wild_pivots(run):
    a = np.stack([np.eye(4), np.ones((4, 4))])
    np.testing.assert_array_equal(run(linalg.slogdet, a), [[1, 0], [0, -np.inf]])
    with pytest.raises(linalg.LinAlgError, match=r"matrix \[1\]: it is singular"):
        run(linalg.inv, a)
    with pytest.raises(linalg.LinAlgError, match="the matrix: element 2 .* out of range"):
        run(lambda lu, piv: linalg.lu_solve((lu, piv), lu), a[0], np.array([0, 10**6, 2, 3]))


@pytest.mark.parametrize(
    ("function", "shapes", "message"),
    [
        ("cholesky", [(3, 4)], "3 x 4; it must be square"),
        ("cholesky", [(4,)], "1 axes; it needs at least 2"),
        ("cholesky", [(0, 0)], "only a batch may be empty"),
        ("cholesky", [(2000, 2000)], "2000.*1024"),
        ("cholesky lower", [(2, 2)], "'lower' is unknown; it takes upper"),
        ("eigh_gradient", [(3, 3), (3, 3), (3,), (4,)], "input 4 is 4; it must be 3"),
        ("eig", [(65, 65)], "65.*64"),
        ("solve", [(3, 3), (4, 1)], "as many rows"),
        ("solve", [(2, 3, 3), (5, 3, 1)], r"\(2\) and \(5\) do not broadcast"),
        ("solve", [(2**62, 1, 3, 3), (2**62, 3, 1)], "more than"),
        ("lstsq cond=nan", [(3, 3), (3, 1)], "finite"),
        ("fftconv circular", [(4,), (5,)], "5 taps"),
        ("fftconv full", [(200000,), (200000,)], "399999"),
        ("chol", [(2, 2)], "did you mean cholesky"),
    ],
)
def test_what_cannot_work_is_refused_with_the_limit(function, shapes, message):
    with pytest.raises(ValueError, match=message):
        Call(function, "sm_90", tuple(Form("float32", each) for each in shapes))


def test_other_types_and_arrays_are_refused(pytorch):
    with pytest.raises(ValueError, match="float16"):
        linalg.inv(pytorch.put(np.eye(2, dtype=np.float16)))
    with pytest.raises(TypeError, match="not ndarray"):
        linalg.solve(pytorch.put(np.eye(2)), np.eye(2))


def test_no_framework_is_imported_before_it_is_used():
    program = (
        "import sys, inlay.linalg, inlay.signal; print({'torch', 'jax', 'cupy'} & {*sys.modules})"
    )
    assert output_of(sys.executable, "-c", program) == "set()\n"


def gram(x):
    return x @ h(x)


def projectors(result):
    """Free of the vectors' phases."""
    return result[0], result[1][..., :1] @ h(result[1][..., :1])


def first_term(result):
    return result.S, result.U[..., :1] @ result.Vh[..., :1, :]


SQUARE, TALL, WIDE, SIDES = (2, 3, 3), (3, 2), (2, 3), (3, 2)
SMOOTH = {
    "cholesky": (lambda x: linalg.cholesky(gram(x)), SQUARE),
    "cholesky upper": (lambda x: linalg.cholesky(gram(x), upper=True), SQUARE),
    "cho_solve": (lambda c, b: linalg.cho_solve((c + h(c), True), b), SQUARE, SIDES),
    "cho_solve upper": (lambda c, b: linalg.cho_solve((c + h(c), False), b), SQUARE, SIDES),
    "solve": (linalg.solve, SQUARE, SIDES),
    "solve_triangular": (partial(linalg.solve_triangular, trans=2), SQUARE, SIDES),
    "solve_triangular unit": (partial(linalg.solve_triangular, unit_diagonal=True), SQUARE, SIDES),
    "inv": (linalg.inv, SQUARE),
    "slogdet": (linalg.slogdet, SQUARE),
    "qr tall": (linalg.qr, TALL),
    "qr wide": (linalg.qr, WIDE),
    "eigh": (lambda x: projectors(linalg.eigh(gram(x))), SQUARE),
    "eigvalsh": (lambda x: linalg.eigvalsh(gram(x)), SQUARE),
    "svd tall": (lambda x: first_term(linalg.svd(x)), TALL),
    "svd wide": (lambda x: first_term(linalg.svd(x, full_matrices=False)), WIDE),
    "svdvals": (linalg.svdvals, WIDE),
    **{
        mode: (partial(signal.fftconv, mode=mode), (2, 4), (3,))
        for mode in ("same", "valid", "circular")
    },
    "causal": (partial(signal.fftconv, mode="causal"), (3,), (4,)),
    "dct": (lambda x: (signal.dct(x), signal.idct(x), signal.dct(x, norm="ortho")), (4,)),
}


@pytest.mark.parametrize("name", SMOOTH)
def test_a_gradient_agrees_with_differences(pytorch, name):
    function, *shapes = SMOOTH[name]
    arrays = [pytorch.put(random(*each, kind=complex)).requires_grad_() for each in shapes]
    assert pytorch.module.autograd.gradcheck(function, arrays, fast_mode=True)


@every_case
@pytest.mark.parametrize("name", ["cholesky", "cholesky upper", "solve", "eigh"])
def test_a_gradient_in_one_kernel_agrees_with_one_that_can_be_differentiated(
    pytorch, name, n, kind
):
    arrays = [positive(131 if n < 20 else 3, n, kind=kind), random(n, 3, kind=kind)]
    arrays = [pytorch.put(each).requires_grad_() for each in arrays[: 1 + (name == "solve")]]
    function = getattr(linalg, name.split()[0])
    results = function(*arrays, **dict.fromkeys(name.split()[1:], True))
    results = results if name == "eigh" else [results]
    given = [random(*each.shape, kind=pytorch.get(each).dtype) for each in results]
    if "cholesky" in name:  # As from the logarithm of the factor's zeros.
        given[0][:, pytorch.get(results[0])[0] == 0] = np.inf
    grad = partial(pytorch.module.autograd.grad, results, arrays, list(map(pytorch.put, given)))
    for fused, whole in zip(grad(retain_graph=True), grad(create_graph=True), strict=True):
        assert fused.isfinite().all()
        close(pytorch.get(fused), pytorch.get(whole))


def test_repeated_eigenvalues_have_a_gradient_and_autograd_maps_it(pytorch):
    torch, a = pytorch.module, pytorch.put(np.eye(3)).requires_grad_()
    linalg.eigh(a).eigenvalues.sum().backward()
    torch.testing.assert_close(a.grad, a)
    jacobian = partial(
        torch.autograd.functional.jacobian, lambda x: linalg.eigh(x)[0], pytorch.put(positive(3))
    )
    torch.testing.assert_close(jacobian(vectorize=True), jacobian())
    with pytest.raises(NotImplementedError, match="use torch.vmap or torch.func.jacrev"):
        torch.autograd.functional.jacobian(linalg.cholesky, a, vectorize=True)


@pytest.mark.parametrize("name", ["cholesky", "solve", "inv", "qr tall", "eigh", "svd tall"])
def test_a_gradient_has_a_gradient(pytorch, name):
    function, *shapes = SMOOTH[name]
    arrays = [pytorch.put(random(*each, kind=complex)).requires_grad_() for each in shapes]
    assert pytorch.module.autograd.gradgradcheck(function, arrays, fast_mode=True)


def test_some_functions_have_no_gradient(pytorch):
    x = pytorch.put(random(3, 3)).requires_grad_()
    with pytest.raises(NotImplementedError, match="lu_factor has no gradient"):
        linalg.lu_factor(x)[0].sum().backward()


def test_torch_func_has_the_reverse_mode_and_refuses_the_forward_one(pytorch):
    torch, a = pytorch.module, pytorch.put(positive(2, 3))

    def gradients(inv):
        return torch.vmap(torch.func.grad(lambda x: inv(x).square().sum()))(a)

    torch.testing.assert_close(gradients(linalg.inv), gradients(torch.linalg.inv))
    torch.testing.assert_close(
        *(
            torch.func.vjp(each.cholesky, a)[1](a, create_graph=False)
            for each in (linalg, torch.linalg)
        )
    )
    with pytest.raises(NotImplementedError, match="inv has a derivative only in reverse mode"):
        torch.func.jvp(linalg.inv, (a,), (a,))


def test_jax_compiles_maps_and_differentiates():
    jax = frameworks.jax().module
    a, b = random(4, 3, 3, kind=complex), random(3, 2, kind=complex)

    def gradients(solve):
        loss = jax.grad(lambda a, b: abs(solve(a, b) - 1j).sum(), (0, 1))
        return jax.jit(jax.vmap(loss, (0, None)))(a, b)

    for result, expected in zip(
        gradients(linalg.solve), gradients(jax.numpy.linalg.solve), strict=True
    ):
        close(np.asarray(result), np.asarray(expected))


def test_pytorch_checks_compiles_and_maps_the_operator(pytorch):
    torch, a, b = (
        pytorch.module,
        pytorch.put(positive(2, 3, kind=complex)),
        pytorch.put(random(3, 2, kind=complex)),
    )
    expected = torch.linalg.solve(a, b)
    torch.testing.assert_close(torch.vmap(linalg.solve, (2, None))(a.movedim(0, 2), b), expected)
    torch.library.opcheck(torch.ops.inlay.call, ("solve", True, [a.requires_grad_(), b[None]]))
    backend = "aot_eager" if frameworks.EMULATED else "inductor"
    compiled = torch.compile(lambda a, b: linalg.solve(a, b), fullgraph=True, backend=backend)
    torch.testing.assert_close(compiled(a, b), expected)
    assert compiled(torch.cat([a, 0 * a]), b).isnan().sum() == 2 * b.numel()


def test_a_call_is_captured_and_takes_more_than_2_to_the_31_elements(pytorch):
    if frameworks.EMULATED:
        pytest.skip("there is no GPU")
    torch = pytorch.module
    a, graph = pytorch.put(positive(8, kind=np.float32)), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        factor = linalg.cholesky(a)
    a *= 4
    graph.replay()
    torch.testing.assert_close(factor, torch.linalg.cholesky(a))
    many = a.repeat(2**25 + 3, 1, 1)
    many[-1] *= 4
    torch.testing.assert_close(linalg.cholesky(many)[-2:], torch.stack([factor, 2 * factor]))


def test_a_graph_of_cupy_writes_to_no_later_array():
    cupy = frameworks.cupy().module
    if frameworks.EMULATED:
        pytest.skip("there is no GPU")
    values = positive(5, 8)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        a = cupy.asarray(values)
        linalg.cholesky(a)  # Fills the pool, since capture forbids cudaMalloc.
        stream.begin_capture()
        factor = linalg.cholesky(a)
        graph = stream.end_capture()
        later = [cupy.full(5, 7, np.int32) for _ in range(8)]
        graph.launch()
        assert (cupy.stack(later).get() == 7).all()
        np.testing.assert_allclose(factor.get(), np.linalg.cholesky(values), atol=1e-12)


@pytest.mark.parametrize("name", ["gaussian_process", "point_normals"])
def test_an_example_is_right(pytorch, name, capsys):
    runpy.run_path(str(EXAMPLES / f"arrays/{name}.py"))["main"](
        *(["cpu", True] if frameworks.EMULATED else [])
    )
    assert capsys.readouterr().out.endswith("correct\n")
