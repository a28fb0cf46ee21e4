"""All that kernels call as `ek`."""

from ._codes import *  # noqa: F403
from ._language import exactly  # noqa: F401
from ._maths import *  # noqa: F403
from ._memory import *  # noqa: F403
from ._scans import *  # noqa: F403
from ._special import *  # noqa: F403
from ._tiles import *  # noqa: F403
