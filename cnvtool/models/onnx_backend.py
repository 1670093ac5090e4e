"""ONNX Runtime on the CPU."""

from typing import TYPE_CHECKING

import onnxruntime

from cnvtool.arrays import Floats
from cnvtool.models.registry import StoredModel
from cnvtool.models.runtime import Runtime

if TYPE_CHECKING:
    from cnvtool.models.loading import Network


def open_graph(graph: bytes) -> "Network":
    options = onnxruntime.SessionOptions()
    # One scan per core beats all cores on one scan, and without a pool no thread is ever pinned.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    names = [given.name for given in session.get_inputs()]

    def run(*inputs: Floats) -> list[Floats]:
        return session.run(None, dict(zip(names, inputs, strict=True)))

    return run


def open_network(stored: StoredModel, name: str, runtime: Runtime) -> "Network":
    return open_graph(stored.read(f"{name}.onnx"))
