"""All that kernels call as `ek`."""

from ._boxes import *  # noqa: F403
from ._codes import *  # noqa: F403
from ._combining import *  # noqa: F403
from ._maths import *  # noqa: F403
from ._teams import *  # noqa: F403
from ._tiles import *  # noqa: F403
