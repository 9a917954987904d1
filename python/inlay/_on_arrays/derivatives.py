"""Each function's gradient, for any framework. A complex one points uphill, as in PyTorch.

A rule takes the inputs, the results and the results' gradients, and is itself differentiable.
Where nothing will differentiate it, some have one kernel in its place.
"""

from collections.abc import Callable, Sequence
from typing import Any

from inlay._on_arrays.call import Form, call_for, own_ranks

Arrays = Sequence[Any]

_MOST_FUSED_SIDES = 8  # On an H100, the frameworks' products are faster from there on.


def _h(x: Any) -> Any:
    return x.mT.conj()


def _times(x: Any, y: Any) -> Any:
    """x @ y. The frameworks' batched products are slow for one column, and for tiny matrices."""
    if x.shape[-1] == 1:
        return x * y
    if max(*x.shape[-2:], y.shape[-1]) <= 4:
        return (x[..., None] * y[..., None, :, :]).sum(-2)
    return x @ y


def _outer(x: Any, y: Any) -> Any:
    return _times(x, _h(y))


class _Rules:
    def __init__(self, framework: Any, function: str, arch: str | None) -> None:
        self._framework, self._xp, self._function = framework, framework.xp, function
        self._options, self._arch = function.split()[1:], arch

    def _fuses(self, function: str, square: Any) -> bool:
        """Beyond shared memory, where it needs a workspace, one kernel is slower than several."""
        if self._arch is None:
            return False
        kind, side = str(square.dtype).rpartition(".")[2], square.shape[-1]
        forms = tuple(Form(kind, (side,) * rank) for rank in own_ranks(function))
        return call_for(function, self._arch, forms).results[-1].shape == (0,)

    def _call(self, function: str, *inputs: Any) -> Any:
        return self._framework.apply(function, False, list(inputs))

    def _lower(self, x: Any, shift: int = 0) -> Any:
        """Where one matrix like those of x has its lower triangle. A mask saves passes over x."""
        return self._xp.tril(self._framework.zeros(tuple(x.shape[-2:]), x) == 0, shift)

    def _hermitian(self, x: Any) -> Any:
        """From its lower triangle."""
        whole = self._xp.where(self._lower(x), x, _h(x))
        return (whole + _h(whole)) / 2 if "complex" in str(x.dtype) else whole

    def _over(self, x: Any, gaps: Any) -> Any:
        """x / gaps, where 0 / 0 is 0: repeated values do no harm if their vectors are not used."""
        return x / self._xp.where((gaps == 0) & (x == 0), 1, gaps)

    def _with_diagonal(self, diagonal: Any, x: Any, gaps: Any) -> Any:
        """x / gaps beside that diagonal."""
        on = self._lower(x) & ~self._lower(x, -1)
        diagonal = self._framework.astype(diagonal, x.dtype)
        return self._xp.where(on, diagonal[..., None], self._over(x, gaps + on))

    def _right_solve(self, x: Any, upper: Any) -> Any:
        """x upper^-H"""
        return _h(self._call("solve_triangular upper", upper, _h(x))[0])

    def cholesky(self, _inputs: Arrays, results: Arrays, given: Arrays) -> Arrays:
        is_upper = "upper" in self._options
        if self._fuses("cholesky_gradient", results[0]):
            lower = [each.mT if is_upper else each for each in (results[0], given[0])]
            (whole,) = self._call("cholesky_gradient", *lower)
            return [whole.mT if is_upper else whole]
        upper, g = (results[0], _h(given[0])) if is_upper else (_h(results[0]), given[0])
        middle = self._right_solve(self._hermitian(_times(upper, self._xp.tril(g))) / 2, upper)
        return self._call("solve_triangular upper", upper, middle)  # type: ignore[no-any-return]

    def cho_solve(self, inputs: Arrays, results: Arrays, given: Arrays) -> Arrays:
        xp, (gb,) = self._xp, self._call(self._function, inputs[0], given[0])
        ga = _outer(-gb, results[0]) - _outer(results[0], gb)
        is_upper = "upper" in self._options
        return xp.triu(xp.triu(inputs[0]) @ ga) if is_upper else xp.tril(
            ga @ xp.tril(inputs[0])
        ), gb

    def solve(self, inputs: Arrays, results: Arrays, given: Arrays) -> Arrays:
        if self._arch is not None and given[0].shape[-1] <= _MOST_FUSED_SIDES:
            gb, ga = self._call("solve_gradient", _h(inputs[0]), given[0], results[0])
            return ga, gb
        (gb,) = self._call("solve", _h(inputs[0]), given[0])
        return _outer(-gb, results[0]), gb

    def solve_triangular(self, inputs: Arrays, results: Arrays, given: Arrays) -> Arrays:
        is_upper, is_unit = "upper" in self._options, "unit" in self._options
        adjoint = "solve_triangular" + " upper" * (not is_upper) + " unit" * is_unit
        (gb,) = self._call(adjoint, _h(inputs[0]), given[0])
        ga = _outer(-gb, results[0])
        return self._xp.triu(ga, int(is_unit)) if is_upper else self._xp.tril(ga, -is_unit), gb

    def inv(self, _inputs: Arrays, results: Arrays, given: Arrays) -> Arrays:
        return [-_h(results[0]) @ given[0] @ _h(results[0])]

    def slogdet(self, inputs: Arrays, results: Arrays, given: Arrays) -> Arrays:
        turn = given[0] * results[0].conj()
        factor = given[1] + (turn - turn.conj()) / 2
        return [factor[..., None, None] * _h(self._call("inv", inputs[0])[0])]

    def qr(self, inputs: Arrays, results: Arrays, given: Arrays) -> Arrays:
        (q, r), (gq, gr), (m, n) = results, given, inputs[0].shape[-2:]
        if q.shape[-1] > n:
            raise NotImplementedError("qr has no gradient in mode complete if m > n")
        gr = self._xp.triu(gr)
        rest = q @ gr[..., m:]  # Of a wide matrix's further columns.
        gq, r, gr = gq + inputs[0][..., m:] @ _h(gr[..., m:]), r[..., :m], gr[..., :m]
        first = self._right_solve(gq + q @ self._hermitian(r @ _h(gr) - _h(gq) @ q), r)
        return [self._xp.concatenate([first, rest], axis=-1)]

    def eigh(self, _inputs: Arrays, results: Arrays, given: Arrays) -> Arrays:
        (w, v), (gw, gv) = results, given
        if self._fuses("eigh_gradient", v):
            values = (self._framework.astype(each, v.dtype) for each in (w, gw))
            return [self._call("eigh_gradient", v, gv, *values)[0]]
        turn, gaps = _times(_h(v), gv), 2 * (w[..., None, :] - w[..., None])
        return [_outer(_times(v, self._with_diagonal(gw, turn - _h(turn), gaps)), v)]

    def eigvalsh(self, inputs: Arrays, _results: Arrays, given: Arrays) -> Arrays:
        _, v = self._call("eigh", inputs[0])
        return [(v * given[0][..., None, :]) @ _h(v)]

    def svd(self, inputs: Arrays, results: Arrays, given: Arrays) -> Arrays:
        s, (m, n) = results[1], inputs[0].shape[-2:]
        least, across, down = s.shape[-1], s[..., None, :], s[..., None]
        u, gu, vh, gvh = (
            results[0][..., :least],
            given[0][..., :least],
            results[2][..., :least, :],
            given[2][..., :least, :],
        )
        left, right = _h(u) @ gu, vh @ _h(gvh)
        first, second = (left - _h(left)) / 2, (right - _h(right)) / 2
        inner = self._with_diagonal(given[1], first + second, across - down)
        ga = u @ (inner + self._over(first - second, across + down)) @ vh
        if m > n:
            return [ga + self._over(gu - u @ left, across) @ vh]
        return [ga + u @ self._over(gvh - _h(right) @ vh, down) if n > m else ga]

    def svdvals(self, inputs: Arrays, _results: Arrays, given: Arrays) -> Arrays:
        u, _, vh = self._call("svd", inputs[0])
        return [(u * given[0][..., None, :]) @ vh]

    def fftconv(self, inputs: Arrays, _results: Arrays, given: Arrays) -> Arrays:
        xp, (x, h), (g,), (mode,) = self._xp, inputs, given, self._options
        n, k = x.shape[-1], h.shape[-1]

        def correlated(signal: Any, taps: Any, how: str) -> Any:
            return self._call(f"fftconv {how}", signal, xp.flip(taps, (-1,)).conj())[0]

        if mode == "circular":
            return xp.roll(correlated(g, h, mode), 1 - k, -1), xp.roll(
                correlated(g, x, mode), 1 - n, -1
            )[..., :k]
        if mode == "causal":
            back, lags = xp.flip(g, (-1,)), min(n, k)
            gx, gh = (
                xp.flip(self._call("fftconv causal", back, each.conj())[0], (-1,))
                for each in (h, x)
            )
            return gx, xp.concatenate(
                [gh[..., :lags], self._framework.zeros((*gh.shape[:-1], k - lags), gh)], axis=-1
            )
        first = {"full": 0, "same": (k - 1) // 2, "valid": min(n, k) - 1}[mode]
        before, after = (
            self._framework.zeros((*g.shape[:-1], count), g)
            for count in (first, n + k - 1 - first - g.shape[-1])
        )
        full = xp.concatenate([before, g, after], axis=-1)
        return correlated(full, h, "valid"), correlated(full, x, "valid")

    def _with_first(self, x: Any, factor: float) -> Any:
        is_plain = "ortho" not in self._options
        return self._xp.concatenate([x[..., :1] * factor, x[..., 1:]], axis=-1) if is_plain else x

    def dct2(self, _inputs: Arrays, _results: Arrays, given: Arrays) -> Arrays:
        return [self._call(self._function.replace("2", "3"), self._with_first(given[0], 2))[0]]

    def dct3(self, _inputs: Arrays, _results: Arrays, given: Arrays) -> Arrays:
        return [self._with_first(self._call(self._function.replace("3", "2"), given[0])[0], 0.5)]


def rule_of(function: str) -> Callable[..., Arrays]:
    name = function.split()[0]
    if not hasattr(_Rules, name):
        raise NotImplementedError(f"Inlay's {name} has no gradient")
    return getattr(_Rules, name)  # type: ignore[no-any-return]


def pull_back(
    framework: Any, function: str, inputs: Arrays, results: Arrays, given: Arrays
) -> list[Any]:
    """The inputs' gradients, summed over the axes along which each was broadcast."""
    rules = _Rules(framework, function, framework.fusing_arch(given))
    pulled = rule_of(function)(rules, inputs, results, given)
    gradients = []
    for array, gradient in zip(inputs, pulled, strict=True):
        axes = tuple(
            axis for axis in range(array.ndim) if array.shape[axis] != gradient.shape[axis]
        )
        gradients.append(gradient.sum(axis=axes, keepdims=True) if axes else gradient)
    return gradients
