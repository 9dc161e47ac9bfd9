"""What a tree stands for: a named value, several values, or a grid of them."""

from dataclasses import replace

from assay.maths.tree import Apply, Chain, Group, Matrix, Node, Symbol, bare, is_apply, is_chain, rewrite, symbols, walk

_EITHER_SIGN = {"plus_minus": ("pos", "neg"), "minus_plus": ("neg", "pos"), "±": ("+", "-"), "∓": ("-", "+")}


def _is_label(node: Node) -> bool:
    """x, AB, f(x), P(2) or (x, y): it names a value and says nothing of it."""
    if isinstance(node, Symbol):
        return bool(symbols(node)) or node.name in ("e", "i")
    if isinstance(node, Group):
        return all(map(_is_label, node.items))
    if is_chain(node, "product") and not any(node.operators):
        first, second, *more = node.operands
        segment = all(isinstance(part, Symbol) and part.name.isupper() for part in node.operands)
        return segment or (
            isinstance(first, Symbol) and isinstance(second, Group) and not more and _is_argument(second)
        )
    return is_apply(node, "call")


def _is_argument(group: Group) -> bool:
    """p(x) names a function, while x(x - 2) is a product."""
    return not any(isinstance(item, Chain) for item in group.items)


def labelled(node: Node) -> tuple[Node | None, Node]:
    """The name and the value of `x = 15/3 = 5`. Working with no variable, such as `2 + 3 = 5`, has only a value."""
    if is_chain(node, "relation") and set(node.operators) == {"="}:
        first, last = node.operands[0], node.operands[-1]
        if _is_label(first) and not (isinstance(first, Symbol) and first.name in symbols(last)):
            return first, last
        if not symbols(node):
            return None, last
    if is_chain(node, "relation") and node.operators == ("∈",) and _is_label(node.operands[0]):
        values = node.operands[1]
        return (node.operands[0], values) if isinstance(values, Group) and values.brackets == "{}" else (None, node)
    return None, node


def _has_either_sign(node: Node) -> bool:
    if isinstance(node, Chain):
        return "±" in node.operators or "∓" in node.operators
    return isinstance(node, Apply) and node.name in _EITHER_SIGN


def _with_sign(node: Node, which: int) -> Node:
    if is_apply(node, "plus_minus", "minus_plus"):
        return Apply(_EITHER_SIGN[node.name][which], node.args)
    if is_chain(node, "sum"):
        return replace(node, operators=tuple(_EITHER_SIGN.get(sign, (sign, sign))[which] for sign in node.operators))
    return node


def members(node: Node) -> list[Node]:
    """The values that a list or set holds, with each ± taken both ways. Anything else holds only itself."""
    if is_chain(node, "list"):
        items = node.operands
    else:
        items = node.items if isinstance(node, Group) and node.brackets == "{}" else (node,)
    found: list[Node] = []
    for item in items:
        if any(map(_has_either_sign, walk(item))):
            found += [rewrite(item, lambda part: _with_sign(part, 0)), rewrite(item, lambda part: _with_sign(part, 1))]
        else:
            found.append(item)
    return found


def grid(node: Node) -> tuple[tuple[Node, ...], ...] | None:
    """The rows of a matrix, whether in LaTeX or as a list of lists."""
    if isinstance(node, Matrix):
        return node.rows
    if isinstance(node, Group) and node.brackets == "[]":
        rows = tuple(row.items for row in node.items if isinstance(row, Group) and row.brackets == "[]")
        return rows if len(rows) == len(node.items) else None
    if is_chain(node, "product") and node.operators in (("",), ("*",)) and (scaled := grid(bare(node.operands[1]))):
        factor = node.operands[0]
        return tuple(tuple(Chain("product", (factor, cell), ("*",)) for cell in row) for row in scaled)
    return None


def sequence(node: Node) -> tuple[Node, ...] | None:
    """The items of a tuple or of a vector, upright or flat."""
    if rows := grid(node):
        return rows[0] if len(rows) == 1 else tuple(row[0] for row in rows) if {*map(len, rows)} == {1} else None
    return node.items if isinstance(node, Group) and node.brackets != "{}" else None
