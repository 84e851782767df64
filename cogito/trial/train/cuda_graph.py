"""Record a whole training step as a CUDA graph, once for each shape, and replay it."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from cogito.trial.batch import TensorBatch
from cogito.trial.hardware import GraphFault
from cogito.trial.op_counter import tensors

# Steps of a shape that run plainly first, while libraries compile and set up their workspaces.
WARM_STEPS = 2

Step = Callable[[TensorBatch], None]


class CudaGraphs:
    """It keeps no reference to the step. In a cycle its graphs would wait for the garbage
    collector, and freeing a graph spoils any recording that is under way."""

    def __init__(self) -> None:
        self.stream = torch.cuda.Stream()
        self.clear()

    def clear(self) -> None:
        """Free the graphs. Their pool ends with the last of them, so the next need another."""
        self.seen: Counter[tuple[torch.Size, ...]] = Counter()
        self.graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, TensorBatch]] = {}
        # No graph leaves anything for the next, so they can all share their memory.
        self.pool = torch.cuda.graph_pool_handle()

    def __call__(self, step: Step, inputs: TensorBatch) -> None:
        shapes = tuple(x.shape for x in tensors(inputs))
        self.seen[shapes] += 1
        if self.seen[shapes] == WARM_STEPS + 1:
            self._record(step, shapes, inputs)
        if shapes in self.graphs:
            graph, recorded = self.graphs[shapes]
            torch._foreach_copy_(tensors(recorded), tensors(inputs))
            graph.replay()
            return
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            step(inputs)
        torch.cuda.current_stream().wait_stream(self.stream)

    def _record(self, step: Step, shapes: tuple[torch.Size, ...], inputs: TensorBatch) -> None:
        graph, recorded = torch.cuda.CUDAGraph(), tree_map_only(Tensor, Tensor.clone, inputs)
        try:
            with torch.cuda.stream(self.stream), torch.cuda.graph(graph, self.pool, self.stream):
                step(recorded)
        except Exception as error:
            raise GraphFault(f"a step could not be recorded as a CUDA graph: {error}") from None
        self.graphs[shapes] = graph, recorded
