"""Watch a player, predict their next action, then play like them.

`__init__.pyi` lists the public names. Each module is imported when one of its names is first used, which
keeps start-up short.
"""

import lazy_loader

from . import _bridge, _core

__version__ = _core.VERSION
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ += ["__version__"]

_core.connect(_bridge)


def __dir__() -> list[str]:
    return __all__
