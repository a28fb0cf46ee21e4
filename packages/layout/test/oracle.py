"""Evaluates one expression a line with the package tensor-layouts, and prints the result as we do."""

import sys

import tensor_layouts as tl

NAMES = {
    **vars(tl),
    "composition": tl.compose,
    "crd2idx": lambda coordinate, layout: layout(coordinate),
    "idx2crd": lambda index, layout: tl.idx2crd(index, layout.shape),
    "swizzle": lambda bits, base, shift, offset: tl.Swizzle(bits, base, shift)(offset),
    "slice": lambda layout, coordinate: tl.slice_and_offset(coordinate, layout)[0],
}


def text(value):
    if isinstance(value, tl.Layout):
        return f"{text(value.shape)}:{text(value.stride)}"
    return f"({','.join(map(text, value))})" if isinstance(value, tuple) else str(value)


for line in sys.stdin:
    try:
        print(text(eval(line, NAMES)))
    except ValueError:
        print("refused")
