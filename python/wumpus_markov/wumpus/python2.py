"""Recognition of the errors that Python 2 source raises. Many agents of both courses predate Python 3."""

import re

PYTHON2_HINT = "this is Python 2 code, so convert it to Python 3"

# The interpreter's messages for the `print` and `exec` statements, and for an octal literal.
_SYNTAX_MESSAGE = re.compile(r"Missing parentheses in call to|leading zeros in decimal")
# The `<>` operator, backticks, `raise Error, "text"`, a tuple as a parameter, and a long integer literal.
_SYNTAX_LINE = re.compile(r"<>|`.+`|^\s*raise +\w+ *,|^\s*def +\w+ *\((\w+, *)*\(|\blambda *\(|\b\d+L\b")
_REMOVED_BUILTINS = {"basestring", "cmp", "execfile", "long", "raw_input", "unichr", "unicode", "xrange"}
_REMOVED_ATTRIBUTES = {"has_key", "iteritems", "iterkeys", "itervalues", "izip", "maxint"}
_REMOVED_MODULES = {"ConfigParser", "Queue", "StringIO", "Tkinter", "cPickle", "cStringIO", "sets"}


def is_python2_error(error: BaseException) -> bool:
    """Returns whether `error` comes from syntax or a name that Python 2 has and Python 3 lacks."""
    match error:
        case TabError():
            return True
        case SyntaxError():
            return bool(_SYNTAX_MESSAGE.match(str(error.msg)) or _SYNTAX_LINE.search(error.text or ""))
        case NameError():
            return error.name in _REMOVED_BUILTINS
        case AttributeError():
            return error.name in _REMOVED_ATTRIBUTES
        case ModuleNotFoundError():
            return error.name in _REMOVED_MODULES
        case _:
            return False
