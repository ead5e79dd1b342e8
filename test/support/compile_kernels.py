"""Compile each Triton kernel that a frame launches for an H100, without one. The interpreter is more forgiving."""

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import JITFunction, mangle_type

from roadscene import Pipeline, gpu
from roadscene.warm_up import warm_up_frame, warm_up_maps

compiled = set()


def compile_only(kernel, *arguments, grid, warmup, num_warps=4, **named):
    values = dict(zip(kernel.arg_names, arguments, strict=False)) | named
    constants = {part.name: values[part.name] for part in kernel.params if part.is_constexpr}
    types = {name: "constexpr" if name in constants else mangle_type(values[name]) for name in kernel.arg_names}
    triton.compile(ASTSource(kernel, types, constants), GPUTarget("cuda", 90, 32), {"num_warps": num_warps})
    compiled.add(kernel.__name__)
    for value in values.values():
        if isinstance(value, torch.Tensor):
            value.zero_()


gpu.DEVICE, JITFunction.run = torch.device("cpu"), compile_only
frame, pipeline = warm_up_frame(), Pipeline(device="cuda")
pipeline._estimator(frame, frame.scan, [])
pipeline._completer(frame.rig, frame.scan, *warm_up_maps(), [])
assert compiled >= {"_describe", "_aggregate", "_refine", "_median", "_join", "_measure", "_cross", "_draw"}, compiled
