"""The `run` that takes the place of that of Triton's `Autotuner`."""

import sys
from collections.abc import Sequence
from typing import Any

from runtime_plugin.adapters.triton.autotuned_call import Key, launch
from runtime_plugin.adapters.triton.gpus import device_getter
from runtime_plugin.adapters.triton.launches import is_launch_failure
from runtime_plugin.adapters.triton.tuning import Tuning

_LEFT_OUT = object()


class _Answers:
    """`known` has Triton's key, its Config and that one's options, by a cheaper key."""

    def __init__(self, autotuner: Any) -> None:
        self.known: dict[Key, tuple[Key, Any, dict[str, Any]]] = {}
        self.device = device_getter()  # not before the first call, so that a process may still fork
        self.keys_read = list(autotuner.keys)
        self.places = [each for each in enumerate(autotuner.arg_names) if each[1] in autotuner.keys]


def run(self: Any, *args: Any, **kwargs: Any) -> Any:
    """A key's first call tunes it. The later ones cost a look-up, and a check of `cache`."""
    if len(self.configs) == 1:
        return launch(self, self.configs[0], args, kwargs)
    try:
        answers = self._seqtune_answers
    except AttributeError:
        answers = self._seqtune_answers = _Answers(self)
    quick = [answers.device()]
    count = len(args)
    for place, name in answers.places:
        quick.append(args[place] if place < count else kwargs.get(name, _LEFT_OUT))
    for each in args:
        if type(each) is not int:
            quick.append(getattr(each, "dtype", None))
    if len(kwargs) > 2:  # more than `grid` and `warmup`
        for each in kwargs.values():
            if type(each) is not int:
                quick.append(getattr(each, "dtype", None))
    try:
        key, config, options = answers.known[(*quick,)]
        is_settled = self.cache[key] is config
    except KeyError:
        is_settled = False
    if is_settled:
        try:
            if config.pre_hook is not None:
                return launch(self, config, args, kwargs)
            self.best_config = config
            return self.fn.run(*args, **kwargs, **options)
        except Exception as error:
            if not is_launch_failure(error):
                raise
    # After a graph break, torch.compile would trace each function of tuning, and of the compiler.
    untraced = getattr(sys.modules.get("torch._dynamo"), "disable", lambda function: function)
    return untraced(_run_slowly)(self, (*quick,), args, kwargs)


def _run_slowly(autotuner: Any, quick: Key, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Launches the key's Config, or if that cannot launch, the next best."""
    tuning, answers = Tuning.of(autotuner), autotuner._seqtune_answers
    call = tuning.call(autotuner, quick[0], args, kwargs)
    config, result = tuning.launch(call)
    if answers.keys_read == list(autotuner.keys):
        answers.known[quick] = call.key, config, config.all_kwargs()
    else:
        autotuner._seqtune_answers = _Answers(autotuner)
    return result
