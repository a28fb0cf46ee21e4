"""All that kernels call as `ek`."""

from ._maths import *  # noqa: F403
from ._memory import *  # noqa: F403
from ._special import *  # noqa: F403
from ._tiles import *  # noqa: F403
