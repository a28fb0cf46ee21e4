"""All that kernels call as `ek`."""

from ._combining import *  # noqa: F403
from ._eight_bits import *  # noqa: F403
from ._language import floor, sin  # noqa: F401
from ._maths import *  # noqa: F403
from ._special import *  # noqa: F403
from ._tiles import *  # noqa: F403
