"""Timers: each says how long a decision takes, by a back end, the user's code or the cost model."""

import copy
import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Self

from joblib import Parallel, delayed

from offline_trainer.engine.tree_space import MappingSpace
from offline_trainer.feedback import warn
from offline_trainer.kernels import BUILTIN_KERNELS, Kernel, Value
from offline_trainer.measure.backends import BACKENDS, GPU_BACKENDS, load_backend
from offline_trainer.measure.backends.gpu_host import GpuProgram
from offline_trainer.measure.backends.problem import Problem, is_builtin, steps_of
from offline_trainer.measure.child import Child, Timing, Trial, UnpreparedError, attempt
from offline_trainer.measure.pickling import PickledFunction, pickled
from offline_trainer.measure.trials import ProgramTrial
from offline_trainer.measure.user_trials import CallTrial, CommandTrial
from runtime_plugin import Decision, Machine, SeqtuneError
from runtime_plugin.errors import did_you_mean

Sizes = Mapping[str, int]
Measure = Callable[..., object] | Sequence[str | os.PathLike[str]]

_QUIET_NUMPY = {"OPENBLAS_THREAD_TIMEOUT": "16"}  # or its idle threads spin beside the kernel
_PLACEHOLDER = re.compile(r"\{([A-Za-z_][\w.]*)\}")


class Timer:
    """Close it, or use it in a `with`, to end its child process."""

    name: str
    is_exact = False  # one timing says it all, and it needs no quiet machine

    def __init__(self, kernel: Kernel, variant: Mapping[str, Value], child: Child) -> None:
        self.kernel, self.variant = kernel, variant
        self._child = child

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child.stop()

    def compile(self, sizes: Sizes, decisions: Sequence[Decision]) -> None:
        """Does ahead, and in parallel, what `time` would do for these."""

    def time(self, sizes: Sizes, decision: Decision) -> Timing:
        return self._child.time(self._trial(sizes, decision))

    def without_transfers(self) -> "Timer | None":
        """On a GPU, a timer of the kernel alone. It shares this one's process."""
        return None

    def _trial(self, sizes: Sizes, decision: Decision) -> Trial:
        raise NotImplementedError

    def _values(self, sizes: Sizes, decision: Decision) -> dict[str, Value]:
        return {**sizes, **self.variant, **decision.to_row()}


class BackendTimer(Timer):
    def __init__(
        self,
        kernel: Kernel,
        variant: Mapping[str, Value],
        machine: Machine,
        name: str,
        timeout: float,
    ) -> None:
        self.name, self._machine, self._backend = name, machine, load_backend(name)
        super().__init__(kernel, variant, Child(timeout, _QUIET_NUMPY | self._backend.ENVIRONMENT))
        if not is_builtin(kernel):
            raise SeqtuneError(
                f"the {name} back end has code for the built-in kernels only "
                f"({', '.join(BUILTIN_KERNELS)}), and this {kernel.name} is none of them. "
                "Time it with `seqtune collect` and a command of your own"
                f"{', or use --backend model' if kernel.is_tree else ''}."
            )
        self._trials: dict[tuple[Problem, Decision], ProgramTrial] = {}
        self._skips_transfers = False

    def without_transfers(self) -> Timer | None:
        if self.name not in GPU_BACKENDS:
            return None
        other = copy.copy(self)
        other._skips_transfers = True  # noqa: SLF001
        return other

    def time(self, sizes: Sizes, decision: Decision) -> Timing:
        timing = super().time(sizes, decision)
        if timing.status != "ok":  # after a fault, a GPU's driver fails every later call
            self._child.stop()
        return timing

    def compile(self, sizes: Sizes, decisions: Sequence[Decision]) -> None:
        for decision in decisions[:1]:  # alone, since it may compile what all of them share
            self._trial(sizes, decision)
        jobs = (delayed(self._trial)(sizes, decision) for decision in decisions[1:])
        Parallel(n_jobs=-1, backend="threading")(jobs)

    def _trial(self, sizes: Sizes, decision: Decision) -> Trial:
        values = tuple(int(sizes[name]) for name in self.kernel.sizes)
        problem = Problem(self.kernel.name, values, str(self.variant["dtype"]))
        if (problem, decision) not in self._trials:
            _check_room(problem)
            steps = steps_of(self.kernel, decision)
            program = self._backend.build(problem, self._machine, steps)
            self._trials[problem, decision] = ProgramTrial(problem, program)
        trial = self._trials[problem, decision]
        if self._skips_transfers and isinstance(trial.program, GpuProgram):
            return ProgramTrial(problem, replace(trial.program, counts_transfers=False))
        return trial


class ModelTimer(Timer):
    """Simulated: the cost model's seconds."""

    name = "model"
    is_exact = True

    def __init__(self, kernel: Kernel, variant: Mapping[str, Value], machine: Machine) -> None:
        super().__init__(kernel, variant, Child(0))
        self._space = MappingSpace(kernel, machine, variant)

    def time(self, sizes: Sizes, decision: Decision) -> Timing:
        return Timing("ok", self._space.cost(sizes, decision))


class UserTimer(Timer):
    name = "user"
    _has_reported = False

    def time(self, sizes: Sizes, decision: Decision) -> Timing:
        """Code that reports its time has given up on a configuration where it reports none."""
        timing = self._time(sizes, decision)
        if timing.timer == "whole" and self._has_reported:
            return Timing("failed", cause="it reported no time, as it did for other configurations")
        self._has_reported |= timing.timer == "reported"
        return timing

    def _time(self, sizes: Sizes, decision: Decision) -> Timing:
        return super().time(sizes, decision)


class CallTimer(UserTimer):
    def __init__(
        self,
        kernel: Kernel,
        variant: Mapping[str, Value],
        function: Callable[..., object],
        timeout: float,
    ) -> None:
        super().__init__(kernel, variant, Child(timeout))
        self._function = function
        self._pickled: PickledFunction | None
        try:
            self._pickled = pickled(function)
        except Exception as error:
            self._stay_here(error)

    def _time(self, sizes: Sizes, decision: Decision) -> Timing:
        values = self._values(sizes, decision)
        if self._pickled:
            try:
                return self._child.time(CallTrial(self._pickled, values))
            except UnpreparedError as error:
                self._stay_here(error)
        while not (timing := attempt(CallTrial(self._function, values))):
            pass
        return timing

    def _stay_here(self, error: Exception) -> None:
        self._pickled = None
        warn(
            f"the function cannot be sent to a child process ({error}). It runs in this one, "
            "with no time-out, and a crash ends the collection."
        )


class CommandTimer(UserTimer):
    def __init__(
        self,
        kernel: Kernel,
        variant: Mapping[str, Value],
        command: Sequence[str | os.PathLike[str]],
        timeout: float,
    ) -> None:
        super().__init__(kernel, variant, Child(timeout))
        self._command = [str(argument) for argument in command]
        if not self._command or not shutil.which(self._command[0]):
            raise SeqtuneError(
                f'"{"".join(self._command[:1])}" is not a program. Give the program, such as '
                "./bench, and each of its arguments separately: no shell reads them."
            )

    def _trial(self, sizes: Sizes, decision: Decision) -> Trial:
        values = self._values(sizes, decision)
        program, *arguments = self._command
        names = [name for each in arguments for name in _PLACEHOLDER.findall(each)]
        for name in names:
            if name not in values and (hint := did_you_mean(name, values)):
                raise SeqtuneError(f"the command has {{{name}}}, which nothing sets.{hint}")
        if values.keys().isdisjoint(names):
            arguments += [f"{name}={value}" for name, value in values.items()]
        else:
            arguments = [
                _PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), each)
                for each in arguments
            ]
        return CommandTrial((program, *arguments))


def machine_for(
    backend: str, machine: Machine | str | os.PathLike[str], transfers: bool = True
) -> Machine:
    """`host` is what the back end runs on: the CPUs, the ranks, or the GPU. Without `transfers`,
    a GPU's tree begins at the device."""
    names = (*BACKENDS, "model")
    if backend not in names:
        raise SeqtuneError(f'there is no back end "{backend}"; there are {", ".join(names)}')
    is_own = machine == "host" and backend != "model"
    found = load_backend(backend).default_machine() if is_own else Machine.load(machine)
    if transfers:
        return found
    kinds = [level["kind"] for level in found.levels]
    if "device" not in kinds:
        raise SeqtuneError(f"--no-transfers is for a GPU, and {found.name} has none", "bad_machine")
    return Machine(
        found.levels[kinds.index("device") :], f"{found.name}_device", found.architecture
    )


def make_timer(
    kernel: Kernel,
    variant: Mapping[str, Value],
    machine: Machine,
    backend: str,
    timeout: float,
    measure: Measure | None = None,
) -> Timer:
    if not 0 < timeout <= 1e6:
        raise SeqtuneError(f"the time-out is {timeout}; it must be above 0 s, and at most 1e6 s")
    if isinstance(measure, str | bytes | os.PathLike):
        raise SeqtuneError('give the command as a list, such as ["./bench", "--tile", "{tile}"]')
    if callable(measure):
        return CallTimer(kernel, variant, measure, timeout)
    if measure is not None:
        return CommandTimer(kernel, variant, measure, timeout)
    if not kernel.is_tree:
        raise SeqtuneError(
            f"{kernel.name} is a flat kernel, so only your own code can run it. Give `seqtune "
            "collect` a command after --, or give `collect` a function as `measure`."
        )
    if backend == "model":
        return ModelTimer(kernel, variant, machine)
    return BackendTimer(kernel, variant, machine, backend, timeout)


def _check_room(problem: Problem) -> None:
    need = 3 * problem.bytes  # with the expected result, and NumPy's temporaries
    have = Machine.host().levels[0]["bytes"]  # in a container, its limit
    if have and need > have:
        raise SeqtuneError(
            f"running and checking {problem.kernel} at these sizes takes {need / 2**30:.3g} GiB, "
            f"and this process may use {have / 2**30:.3g} GiB. Use smaller sizes, or "
            "--backend model.",
            "bad_size",
        )
