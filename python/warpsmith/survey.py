"""Goes through a graph once: what kernels could compute, what they cannot, and why."""

from __future__ import annotations

import math
import operator
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from torch.fx import Node

from .families.attention import match_attention
from .families.attention_forms import Attention, follows_softmax, read_marker, read_products
from .families.gemm import PRODUCTS, Products, check_product
from .families.gemm_fp8 import SCALED_PRODUCT, match_scaled_product
from .families.grouped import GROUPED_PRODUCT, match_grouped
from .families.masks import Masks
from .families.norms import is_root_of_norm, match_norm, read_norm
from .graph.markers import MARKER
from .graph.match import Match, RefusedError, leaves, nodes_in
from .graph.nodes import aten, is_tensor, is_view, operation, shape
from .graph.sizes import Sizes
from .member import Entry
from .workload import Leftover, Workload

# About what a GPU does in the time that it moves one 16-bit element. It only ranks operators.
_FLOPS_PER_ELEMENT = 400
# And about how many elements it moves in the time that a launch takes.
_ELEMENTS_PER_LAUNCH = 2_000_000


class Survey:
    def __init__(self, graph: Any) -> None:
        self.graph = graph
        self.sizes = Sizes(graph)
        self.refusals: dict[Node, Leftover] = {}
        # A match comes after those whose results it reads.
        self.matches: list[Match] = []

        attentions: dict[Node, Attention] = {}
        products = []
        for node in graph.nodes:
            if operation(node) is MARKER or follows_softmax(node):
                with self._trying(node, "attention"):
                    attentions[node] = read_marker(node) if operation(node) is MARKER else read_products(node)
            elif operation(node) in PRODUCTS:
                with self._trying(node, "product"):
                    check_product(node)
                    self._check_sizes((*shape(node), *shape(node.args[-1])))
                    products.append(node)
            elif operation(node) is GROUPED_PRODUCT:
                with self._trying(node, "product"):
                    self._add(match_grouped(node))
            elif operation(node) is SCALED_PRODUCT:
                with self._trying(node, "product"):
                    self._add(match_scaled_product(node))
            elif operation(node) in (aten.bmm, aten.baddbmm) and shape(node.args[-1])[1] != 1:
                self._refuse(node, "product", "it is batched, and no part of an attention that was matched")

        taken: set[Node] = set()
        folded = Products(products, {each.query for each in attentions.values()}, taken)
        roots = [node for node in graph.nodes if is_root_of_norm(node)]
        norms = []
        for node in roots:
            with suppress(RefusedError):
                norms.append(read_norm(node, taken))
        for match in folded.matches(norms):
            with self._trying(max(match.replaces), "product"):
                self._add(match)
        masks = Masks()
        for node, attention in attentions.items():
            with self._trying(node, "attention"):
                self._add(match_attention(attention, folded.projections, masks))
        for node in roots:
            if node not in taken:
                with self._trying(node, "norm"):
                    self._add(match_norm(read_norm(node, taken), taken))

    def _refuse(self, node: Node, kind: str, why: str) -> None:
        self.refusals[node] = Leftover(f"{kind} [{', '.join(map(str, shape(node)))}]", why)

    @contextmanager
    def _trying(self, node: Node, kind: str) -> Iterator[None]:
        try:
            yield
        except RefusedError as refusal:
            self._refuse(node, kind, str(refusal))

    def _check_sizes(self, sizes: tuple[Any, ...]) -> None:
        if not all(map(self.sizes.knows, sizes)):
            raise RefusedError("a size is not known before the call")
        if 0 in sizes:
            raise RefusedError("it is empty")

    def _add(self, match: Match) -> None:
        self._check_sizes(tuple(match.dims.values()))
        if not all(map(self.sizes.knows, leaves((*match.inputs.values(), *match.replaces.values())))):
            raise RefusedError("a size is not known before the call")
        if not all(isinstance(size, int) or dim in match.varying for dim, size in match.dims.items()):
            raise RefusedError("a size is dynamic that its kernel needs fixed")
        self.matches.append(match)

    def entry(self, match: Match) -> Entry:
        dims = match.dims | match.tuned_at
        return Entry(match.member, tuple((dim, self.sizes.example(size)) for dim, size in dims.items()))

    def work(self) -> Counter[Entry]:
        """A rough measure of the time that each entry takes over all of its calls."""
        work: Counter[Entry] = Counter()
        for match in self.matches:
            read = [value for name, value in match.inputs.items() if name not in match.member.changed]
            tensors = [*nodes_in(*read), *(node for node in match.replaces if operation(node) is not aten.index_put)]
            elements = sum(math.prod(size for size in shape(node) if self.sizes.knows(size)) for node in tensors)
            work[self.entry(match)] += self.sizes.example(
                match.flops + _FLOPS_PER_ELEMENT * (elements + _ELEMENTS_PER_LAUNCH)
            )
        return work

    def _left(self) -> list[Node]:
        """The nodes that would remain if every match became a kernel."""
        reads = {node: nodes_in(*match.inputs.values()) for match in self.matches for node in match.replaces}
        needed = {node for node in self.graph.nodes if not node.users and node.is_impure()}
        left = []
        for node in reversed(self.graph.nodes):
            if node in needed and node in reads:
                needed.update(reads[node])
            elif node in needed:
                left.append(node)
                needed.update(nodes_in(*node.args[1:]) if operation(node) is MARKER else node.all_input_nodes)
        return left[::-1]

    def workload(self) -> Workload:
        """With the entries that take the most time first."""
        calls = Counter(map(self.entry, self.matches))
        workload = Workload(Counter({entry: calls[entry] for entry, _ in self.work().most_common()}))
        for node in self._left():
            if node in self.refusals:
                workload.refused[self.refusals[node]] += 1
            elif operation(node) not in (None, operator.getitem) and not is_view(node) and _computes_tensors(node):
                workload.others[operation(node).__name__] += 1
        return workload


def _computes_tensors(node: Node) -> bool:
    return is_tensor(node) or isinstance(node.meta.get("val"), list | tuple)
