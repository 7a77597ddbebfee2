"""Whose timings they are: text that differs between functions, and not between runs."""

import ast
import functools
import hashlib
import inspect
import logging
import os
import textwrap
from collections.abc import Callable, Iterable
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from runtime_plugin.adapters.declared import digest
from runtime_plugin.kernel.literals import literal_of

MAX_OBJECTS = 100_000  # that one description may visit; about a quarter of a second
MAX_TENSOR_ELEMENTS = 4096  # whose values count; a larger tensor is data, and no setting
_PLAIN = (type(None), bool, int, float, complex, str)

Clock = Callable[[], float] | None


def default_version(function: Any, values: Iterable[Any], timer: Clock) -> str:
    """Of a function and the objects among its tunables' values. If it cannot be told, a new one."""
    describe = _Describer(timer).describe
    try:
        return digest(describe(function) + "".join(sorted(map(describe, values))))
    except Exception as error:
        logging.getLogger("seqtune").warning(
            "seqtune: no later run can use the stored timings of %s, since what it captures cannot "
            "be compared (%s). Give it a version.",
            name_of(function),
            error,
        )
        return os.urandom(6).hex()


def fingerprint(value: Any, timer: Clock) -> str:
    """Empty if it cannot be told."""
    try:
        return digest(_Describer(timer).describe(value))[:6]
    except Exception:
        return ""


def name_of(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


class _Describer:
    """It follows what `pickle` would, and a function's cells and defaults, but not its globals."""

    def __init__(self, timer: Clock) -> None:
        cells = getattr(timer, "__closure__", None) or ()
        parts = [timer, getattr(timer, "__self__", None), *cells, *map(_contents, cells)]
        self._clock = set(map(id, parts))  # its state moves, and is not the function's
        self._path: list[int] = []
        self._visited = 0

    def describe(self, value: Any) -> str:
        self._visited += 1
        if self._visited > MAX_OBJECTS:
            raise ValueError(f"it holds more than {MAX_OBJECTS:,} objects")
        if type(value) in _PLAIN:
            return repr(value)
        if id(value) in self._clock:
            return "<clock>"
        if id(value) in self._path:
            return f"<cycle {self._path.index(id(value))}>"
        self._path.append(id(value))
        text = self._inside(value)
        self._path.pop()
        return text

    def _all(self, values: Iterable[Any]) -> str:
        return "".join(f"({self.describe(each)})" for each in values)

    def _inside(self, value: Any) -> str:
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, type):
            return f"{value.__module__}.{value.__qualname__}"
        if isinstance(value, MethodType):
            return self._all([value.__func__, value.__self__])
        if isinstance(value, CellType):
            return self.describe(_contents(value))
        if _is_machinery(value):
            return self._wrapper(value)
        if isinstance(value, FunctionType):
            text, shows_defaults = _code(value.__code__)
            defaults = [] if shows_defaults else [value.__defaults__, value.__kwdefaults__]
            return text + self._all([*defaults, *(value.__closure__ or ())])
        if type(value) in (bytes, bytearray):
            return hashlib.sha256(value).hexdigest()
        if type(value) in (list, tuple):
            return self._all(value)
        if type(value) is dict:
            return self._all(value.items())
        if isinstance(value, set | frozenset):
            return self._all(sorted(map(self.describe, value)))
        if hasattr(type(value), "data_ptr"):  # PyTorch's tensor pickles its address
            is_small = value.is_cpu and value.numel() <= MAX_TENSOR_ELEMENTS
            return f"{value.dtype}{value.shape}{value.device.type}{is_small and value.tolist()}"
        return self._pickled(value)

    def _wrapper(self, wrapper: Any) -> str:
        """Its caches differ from run to run, so only the literals among its attributes count."""
        items = vars(wrapper).items()
        plain = [item for item in items if not item[0].startswith("__") and literal_of(item[1])]
        return self.describe(wrapper.__wrapped__) + self._all(plain)

    def _pickled(self, value: Any) -> str:
        reduced = value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return f"{getattr(value, '__module__', '')}.{reduced}"
        maker, *parts = reduced
        parts[2:4] = [list(items or ()) for items in parts[2:4]]
        call = inspect.getattr_static(type(value), "__call__", None)
        return name_of(maker) + self._all([*parts, isinstance(call, FunctionType) and call])


def _is_machinery(value: Any) -> bool:
    """A tuned function, or an object that wraps a function, such as Numba's."""
    attributes = getattr(value, "__dict__", {})
    is_own = "settle" in attributes or not isinstance(value, FunctionType | functools.partial)
    return "__wrapped__" in attributes and is_own


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # its variable has no value yet
        return None


def _code(code: CodeType) -> tuple[str, bool]:
    """Text that ignores comments, layout and decorators, and whether it shows every default."""
    try:
        (tree,) = ast.parse(textwrap.dedent(inspect.getsource(code))).body
    except (OSError, SyntaxError, ValueError):  # typed at a prompt, or not a whole statement
        return _bytecode(code), False
    if not isinstance(tree, ast.FunctionDef) or tree.name != code.co_name:  # a lambda's line
        return _bytecode(code), False
    tree.decorator_list = []
    defaults = filter(None, [*tree.args.defaults, *tree.args.kw_defaults])
    return ast.unparse(tree), all(isinstance(each, ast.Constant) for each in defaults)


def _bytecode(code: CodeType) -> str:
    constants = [
        _bytecode(each) if isinstance(each, CodeType) else _Describer(None).describe(each)
        for each in code.co_consts
    ]
    return repr((code.co_code, code.co_names, constants))
