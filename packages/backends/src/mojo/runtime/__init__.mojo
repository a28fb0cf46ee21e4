"""What generated kernels use. A function of `SIMD` values serves scalars too, and gives them the same results."""

from .elementary import *
from .formats import *
from .lanes import *
from .memory import *
from .packing import *
from .products import *
from .random import *
from .sorting import *
from .types import *

# A star does not replace Mojo's own functions of these names.
from .elementary import pow, round
from .lanes import abs, max, min
from .sorting import sort
