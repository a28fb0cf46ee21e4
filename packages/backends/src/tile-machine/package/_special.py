"""Elementwise functions for a tile language with no library of them, built on what its module `_language` offers.

The polynomials are Chebyshev fits, highest power first, good to the last place of `f32` and of `f64`. A float
that `f32` cannot hold must go through `exactly`.
"""

from ._language import Tile, constant, convert, exactly, floor, function, lang, polynomial, sin

# erf(x) / x in x^2, up to 1.
ERF_32 = constant((7.87587506e-05, -0.000801686429, 0.00518908742, -0.026854212, 0.112835947, -0.376126267, 1.12837917))
ERF_64 = constant((
    -7.795898827002142e-10, 1.3720064546777686e-08, -1.6208483801871705e-07, 1.6447424703317362e-06,
    -1.492473690741966e-05, 0.00012055294904839707, -0.0008548325975389692, 0.0052239776071164225,
    -0.02686617064323777, 0.11283791670945006, -0.3761263890318354, 1.1283791670955126,
))  # fmt: skip
# erfc(x) * exp(x^2) * (x + 2) in (x - 2) / (x + 2), from 0 to where erfc underflows.
TAIL_32 = constant((
    -6.03375962e-05, -0.000540732005, -0.000705752807, 0.00305921236, 0.00642534003, -0.0215094033, -0.0364341124,
    0.279472324, -0.68716102, 1.0215827,
))  # fmt: skip
TAIL_64 = constant((
    -5.7753489680780315e-09, -1.9551417973064506e-10, 7.074237672381252e-08, 8.893848490950943e-08,
    -2.389770601976202e-07, -6.596354310310845e-07, -9.593878978185127e-08, 2.056274728753791e-06,
    3.713161823362477e-06, -1.14751906025224e-06, -1.615280054339017e-05, -2.1690406076667383e-05,
    3.41585062724864e-05, 0.00014446976960919326, 3.43695712923308e-05, -0.000663073407343741,
    -0.0008372958406147732, 0.0030906120541000187, 0.006479185053020643, -0.021510661889387925,
    -0.036442231506426864, 0.27947209255605493, -0.6871606844138147, 1.021582705242023,
))  # fmt: skip
# lgamma(1 + t) / t, within 1/16 of 0.
NEAR_ROOT = constant((
    0.10091790836590497, -0.11222727947281803, 0.12550686722923887, -0.14404683924666706, 0.16955718090990102,
    -0.20738555529746464, 0.27058080842587345, -0.4006856343844463, 0.8224670334241133, -0.577215664901533,
))  # fmt: skip
STIRLING = constant((1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12))
PI = constant(3.141592653589793)
LOG_PI = constant(1.1447298858494002)
STIRLING_OFFSET = constant(0.4189385332046727)
LOWEST = constant(-(2**63))
HIGHEST = constant(2**63 - 1)


@function
def sigmoid(x: Tile) -> Tile:
    return 1.0 / (1.0 + lang.exp(-x))


@function
def expm1(x: Tile) -> Tile:
    """Near 0, the rounding of the power cancels between `power - 1` and its logarithm."""
    power = lang.exp(x)
    near = lang.where(power == 1.0, x, (power - 1.0) * x / lang.log(power))
    return lang.where(lang.abs(x) < 1.0, near, power - 1.0)


@function
def log1p(x: Tile) -> Tile:
    total = 1.0 + x
    near = lang.where(total == 1.0, x, lang.log(total) * x / (total - 1.0))
    return lang.where(lang.abs(x) < 0.5, near, lang.log(total))


@function
def rint(x: Tile) -> Tile:
    below = floor(x)
    odd = below - 2.0 * floor(below * 0.5) == 1.0
    whole = lang.where((x - below > 0.5) | ((x - below == 0.5) & odd), below + 1.0, below)
    return lang.where(whole == 0.0, x * 0.0, whole)


@function
def _scaled_tail(size: Tile) -> Tile:
    """erfc(size) * exp(size^2)."""
    inverse = 1.0 / (size + 2.0)
    if size.dtype == lang.float32:
        scaled = polynomial(1.0 - 4.0 * inverse, TAIL_32)
    else:
        scaled = polynomial(1.0 - 4.0 * inverse, TAIL_64)
    return scaled * inverse


@function
def erf(x: Tile) -> Tile:
    if x.dtype == lang.float32:
        near = x * polynomial(x * x, ERF_32)
    else:
        near = x * polynomial(x * x, ERF_64)
    far = 1.0 - _scaled_tail(lang.abs(x)) * lang.exp(-(x * x))
    return lang.where(lang.abs(x) < 1.0, near, lang.where(x < 0.0, -far, far))


@function
def erfc(x: Tile) -> Tile:
    """The square is taken in two parts, the first of them exact."""
    size = lang.where(lang.abs(x) > 30.0, 30.0, lang.abs(x))
    coarse = floor(size * 64.0) * 0.015625
    tail = _scaled_tail(size) * lang.exp((coarse - size) * (coarse + size)) * lang.exp(-(coarse * coarse))
    return lang.where(x < 0.0, 2.0 - tail, tail)


@function
def lgamma(given: Tile) -> Tile:
    """Stirling's series in `f64`, after stepping up to 10 and, below 0, reflecting. A fit serves near 1 and 2."""
    x = convert(given, lang.float64)
    z = lang.where(x < 0.0, 1.0 - x, x)
    steps = lang.where(z < 10.0, z, 1.0)
    z = lang.where(z < 10.0, z + 1.0, z)
    for _ in range(9):
        steps = lang.where(z < 10.0, steps * z, steps)
        z = lang.where(z < 10.0, z + 1.0, z)
    series = polynomial(1.0 / (z * z), STIRLING) / z
    positive = (z - 0.5) * (lang.log(z) - 1.0) + exactly(STIRLING_OFFSET, x.dtype) + series - lang.log(steps)
    mirror = exactly(LOG_PI, x.dtype) - lang.log(lang.abs(sin((x - rint(x)) * exactly(PI, x.dtype))))
    result = lang.where(x < 0.0, mirror - positive, positive)
    gap = lang.where(x < 1.5, x - 1.0, x - 2.0)
    near = gap * polynomial(gap, NEAR_ROOT) + lang.where(x < 1.5, 0.0, log1p(gap))
    result = lang.where(lang.abs(gap) < 0.0625, near, result)
    return convert(lang.where(lang.abs(x) == float("inf"), float("inf"), result), given.dtype)


@function
def to_i64(x: Tile) -> Tile:
    """Truncates and saturates, with NaN as 0."""
    whole = convert(lang.where(lang.abs(x) < 9223372036854775808.0, x, 0.0), lang.int64)
    return lang.where(x >= 9223372036854775808.0, HIGHEST, lang.where(x <= -9223372036854775808.0, LOWEST, whole))


@function
def _word(x: Tile) -> Tile:
    return convert(x, lang.uint32)


@function
def uniform(seed: Tile, position: Tile) -> Tile:
    """Philox4x32-10."""
    zero = _word(seed ^ position) & 0
    first, second, third, fourth = _word(position >> 2) | zero, _word(position >> 34) | zero, zero, zero
    low_key, high_key = _word(seed), _word(seed >> 32)
    for _ in range(10):
        left, right = convert(first, lang.uint64) * 0xD2511F53, convert(third, lang.uint64) * 0xCD9E8D57
        first, third = _word(right >> 32) ^ second ^ low_key, _word(left >> 32) ^ fourth ^ high_key
        second, fourth = _word(right), _word(left)
        low_key, high_key = low_key + 0x9E3779B9, high_key + 0xBB67AE85
    odd = (position & 1) != 0
    word = lang.where((position & 2) != 0, lang.where(odd, fourth, third), lang.where(odd, second, first))
    return convert(word >> 8, lang.float32) * 5.9604644775390625e-08
