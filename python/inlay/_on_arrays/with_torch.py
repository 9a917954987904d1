"""PyTorch's tensors, through the operator inlay::call."""

import functools
import sys
from typing import Any

import torch
from torch.autograd import forward_ad

from inlay._arch import arch_of
from inlay._on_arrays import derivatives
from inlay._on_arrays.call import Call, Form, call_for, own_ranks

xp = torch
common_type = torch.promote_types
_functorch = torch._C._functorch


def astype(tensor: Any, kind: Any) -> Any:
    return tensor if tensor.dtype == kind else tensor.to(kind)


def zeros(shape: tuple[int, ...], like: Any) -> Any:
    return like.new_zeros(shape)


def _type_name(kind: Any) -> str:
    return str(kind).removeprefix("torch.")


@functools.cache
def _arch(device: int) -> str:
    return arch_of(torch.cuda.get_device_capability(device))


def _place(device: Any) -> tuple[int, str, int, bool]:
    """The GPU, its arch, its current stream, and whether that one is being captured."""
    if device.type != "cuda":
        raise ValueError(f"the tensors are on the device {device}; they must be on a GPU")
    stream = torch._C._cuda_getCurrentRawStream(device.index)
    return device.index, _arch(device.index), stream, torch.cuda.is_current_stream_capturing()


@functools.lru_cache(maxsize=1024)
def _planned(function: str, arch: str, *forms: Any) -> tuple[Call, list[Any]]:
    """From each input's dtype, shape and strides: the call, and the forms to allocate."""
    call = Call(function, arch, tuple(Form(_type_name(kind), *rest) for kind, *rest in forms))
    needed = call.results if call.results[-1].shape[0] else call.results[:-1]
    return call, [(each.shape, getattr(torch, each.type)) for each in needed]


def _run(function: str, check: bool, inputs: list[Any]) -> list[Any]:
    first = inputs[0]
    device = first.device
    if len(inputs) > 1 and any(each.device != device for each in inputs):
        raise ValueError(
            f"the tensors are on {[str(each.device) for each in inputs]}; they must be on one GPU"
        )
    index, arch, stream, is_captured = _place(device)
    call, forms = _planned(function, arch, *[(x.dtype, x.shape, x.stride()) for x in inputs])
    outputs = [first.new_empty(shape, dtype=kind) for shape, kind in forms]
    addresses = [each.data_ptr() for each in inputs + outputs]
    *results, info = outputs[: len(call.results) - 1]
    if call.run(addresses, stream, index, check and not is_captured):
        raise call.failure(info.cpu().numpy())
    return results


_operator = torch.library.custom_op(
    "inlay::call",
    _run,
    mutates_args=(),
    schema="(str function, bool check, Tensor[] inputs) -> Tensor[]",
)


@_operator.register_fake
def _shapes(function: str, check: bool, inputs: list[Any]) -> list[Any]:
    """The batch may be symbolic. The results' own shapes are the same on every arch."""
    pairs = list(zip(inputs, own_ranks(function), strict=False))
    forms = (
        Form(_type_name(each.dtype), tuple(map(int, each.shape[-rank:]))) for each, rank in pairs
    )
    results = call_for(function, "sm_90", tuple(forms)).results[:-2]
    batch = torch.broadcast_shapes(*(each.shape[:-rank] for each, rank in pairs))
    return [
        inputs[0].new_empty((*batch, *each.shape), dtype=getattr(torch, each.type))
        for each in results
    ]


@_operator.register_vmap
def _batched(_info: Any, axes: Any, function: str, check: bool, inputs: list[Any]) -> Any:
    moved = [
        each[None] if axis is None else each.movedim(axis, 0)
        for each, axis in zip(inputs, axes[2], strict=True)
    ]
    results = _operator(function, check, moved)
    return results, [0] * len(results)


def fusing_arch(gradients: list[Any]) -> str | None:
    """Their GPU's, unless what is made of them is traced, mapped by autograd or differentiated."""
    if torch.is_grad_enabled() or forward_ad._current_level >= 0 or torch.compiler.is_compiling():
        return None
    for x in gradients:
        if type(x) is not torch.Tensor or x.is_meta or _functorch.is_legacy_batchedtensor(x):
            return None
    return _place(gradients[0].device)[1]


def _remember(ctx: Any, inputs: Any, output: list[Any]) -> None:
    ctx.function, _, given = inputs
    ctx.count = len(given)
    ctx.save_for_backward(*given, *output)


def _backward(ctx: Any, gradients: list[Any]) -> Any:
    saved = ctx.saved_tensors
    inputs, results = saved[: ctx.count], saved[ctx.count :]
    return (
        None,
        None,
        derivatives.pull_back(sys.modules[__name__], ctx.function, inputs, results, gradients),
    )


_operator.register_autograd(_backward, setup_context=_remember)


class _Differentiable(torch.autograd.Function):  # type: ignore[misc]
    """The operator's own rule does not serve torch.func, and gives a forward derivative of zero."""

    generate_vmap_rule = True

    @staticmethod
    def forward(function: str, check: bool, *inputs: Any) -> Any:
        return tuple(_values(function, check, list(inputs)))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        _remember(ctx, (*inputs[:2], inputs[2:]), output)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        return None, None, *_backward(ctx, list(gradients))[2]

    @staticmethod
    def jvp(ctx: Any, *_: Any) -> Any:
        raise _no_forward_mode(ctx.function)


def _no_forward_mode(function: str) -> NotImplementedError:
    return NotImplementedError(f"{function.split()[0]} has a derivative only in reverse mode")


def _values(function: str, check: bool, inputs: list[Any]) -> Any:
    """The dispatcher takes longer than a small batch's kernel, so plain tensors go around it."""
    is_watched = (
        torch._C._are_functorch_transforms_active()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._len_torch_function_stack()
        or torch._C._is_tracing()
    )
    if any(map(_functorch.is_legacy_batchedtensor, inputs)):
        raise NotImplementedError(
            f"{function.split()[0]} does not work under autograd's is_grads_batched or vectorize; "
            "use torch.vmap or torch.func.jacrev"
        )
    # What torch.func.vjp saved is still wrapped when its transform has ended.
    inputs = list(map(_functorch.unwrap_if_dead, inputs))
    for x in inputs:
        is_lazy = x.is_conj() or x.is_neg() or x._is_zerotensor()
        if is_watched or type(x) is not torch.Tensor or is_lazy or x.is_meta:
            return _operator(function, check, inputs)
    return _run(function, check, inputs)


def apply(function: str, check: bool, inputs: list[Any]) -> Any:
    has_tangents = forward_ad._current_level >= 0
    if torch.compiler.is_compiling():
        if has_tangents:
            raise _no_forward_mode(function)
        return _operator(function, False, inputs)
    if (
        has_tangents
        or torch._C._are_functorch_transforms_active()
        or (torch.is_grad_enabled() and any(each.requires_grad for each in inputs))
    ):
        return _Differentiable.apply(function, check, *inputs)
    return _values(function, check, inputs)
