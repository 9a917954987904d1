"""JAX's arrays, through XLA's foreign function interface."""

import functools
import sys
from typing import Any

import jax
import jax.numpy as jnp

from inlay import _native
from inlay._arch import arch_of
from inlay._on_arrays import derivatives
from inlay._on_arrays.call import Form, call_for

xp = jnp
common_type = jnp.promote_types
astype = jnp.astype

jax.ffi.register_ffi_target(
    "inlay_call", jax.ffi.pycapsule(_native._library.inlay_array_call_xla), platform="CUDA"
)


def zeros(shape: tuple[int, ...], like: Any) -> Any:
    return jnp.zeros(shape, like.dtype)


def fusing_arch(_gradients: list[Any]) -> None:
    """A trace cannot tell whether it will be differentiated again."""


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _call(function: str, inputs: list[Any]) -> Any:
    call = call_for(
        function, arch_of(None), tuple(Form(each.dtype.name, each.shape) for each in inputs)
    )
    results = [jax.ShapeDtypeStruct(each.shape, each.type) for each in call.results]
    return list(
        jax.ffi.ffi_call("inlay_call", results, vmap_method="expand_dims")(
            *inputs, function=function
        )[:-2]
    )


def _forward(function: str, inputs: list[Any]) -> Any:
    results = _call(function, inputs)
    return results, (inputs, results)


def _backward(function: str, saved: Any, gradients: list[Any]) -> Any:
    # JAX's gradients are the conjugates of PyTorch's. By default, its products would be in tf32.
    derivatives.rule_of(function)
    inputs, results = saved
    with jax.default_matmul_precision("highest"):
        pulled = derivatives.pull_back(
            sys.modules[__name__], function, inputs, results, [each.conj() for each in gradients]
        )
    return ([each.conj() for each in pulled],)


_call.defvjp(_forward, _backward)
_compiled = jax.jit(_call, static_argnums=0)


def apply(function: str, _check: bool, inputs: list[Any]) -> Any:
    return _compiled(function, inputs)
