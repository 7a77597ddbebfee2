"""The words that suggest what a column or a cell is. Each function looks for one kind."""

import re
from collections.abc import Callable

from offline_trainer.data.timings.measures import words


def _has(patterns: str, unless: str = "$.") -> Callable[[str], bool]:
    """The patterns are of whole words, joined by "_"; "^" and "$" are the ends of the name."""
    wanted, barred = (re.compile(f"(^|_)({'|'.join(p.split())})(_|$)") for p in (patterns, unless))
    return lambda name: bool(wanted.search(t := "_".join(words(name))) and not barred.search(t))


_SWITCH = "^(use|enable|disable|allow|do|with|skip)_.*"
_IMPLEMENTATION = "algo.* impl.* method strategy kernel backend provider libtype"
implementation = _has(_IMPLEMENTATION)
tunable = _has(
    f"{_SWITCH} .*(thread|block|til(e|ing)|warp|wave|stage|unroll|vec|chunk|sched|split|group).* "
    ".*(swizzle|prefetch|pipelin|worker|grain|cutoff|threshold).* n?(proc.*|cores|streams) "
    "[btw][mnkxyz] [mnk][cr] wgs? ctas? pad.* local leaf simd loop_order kpack nonkdim maxnreg "
    + _IMPLEMENTATION
)
size = _has(
    "^([mnke]|n[xyz])$ size len length rows cols columns batch seq.* heads hidden n?elem.* items "
    "tokens nnz width height dim points"
)
variant = _has("dtype data_?type precision quant causal ^(block_shape|down)$", _SWITCH)
variant_label = _has(r"^(torch_)?(b?f(loat|p)?|u?i(nt)?|tf)(8|16|32|64).* ^(f|b)(or|ack)?w(ar)?d$")
device = _has("^(device|gpu|cpu)_(name|model)$ ^(device|gpu|gfx|arch)$")
remark = _has("^(note|comment|remark|description|reason|message)s?$")
record = _has(
    "^((n|num)_)?(rep|repeat|repetition|run|trial|round|sample|warmup)s?(_?(id|idx|index|no))?$ "
    "^(i|id|idx|index|unnamed_0|iter|iteration|host.*|node|user|project|folder|source|content)$ "
    "^(file.*|path|cmd|command)$ date.* timestamp seed commit sha hash (?<=_)version"
)
calls = _has("(rep|repeat|repetition|run|round|trial|sample|iter|iteration|loop|call)s ^count$")
per_call = _has("per mean avg average med(ian)? min [pq]?50 lat(ency)?", "total")
result = _has(
    "rank best winner iters iterations efficiency occupancy util.* power energy temp.* checksum "
    "score cycles misses spills? err(or)? diff std.* percent"
)
derived = _has(
    "grid blocks tiles total reg(ister)?s smem shared bytes mem(ory)? id name label config per",
    f"{_SWITCH} waves_per_eu",
)

time = _has("(run|wall)?times? timing lat(ency)? elapsed duration cycles")
rate = _has("throughput bandwidth bw speedup")
plain = _has("kernel exec.* run measured perf t in wall total real gpu device")  # no part of a run
value = _has("value score result")
STATISTICS = [_has(each) for each in ("median med [pq]?50", "$.", "mean avg average", "min best")]
STATISTICS.append(_has(r"max worst [pq]?\d\d?"))  # the steadiest first; the second is "none"
other_time = _has(
    "compil.* build jit tun(e|ing) setup init warmup start end .*stamp timeout limit std.* sd "
    "var(iance)? err(or)? ci noise base(line)? ref(erence)? cublas (py)?torch naive predicted peak"
)

failure = _has(
    ".*(fail|error|exception|time_?out|timed_out|crash|invalid|wrong|incorrect|mismatch).* "
    ".*(unsupported|illegal|abort|killed|segfault|diverge|out_?of_?(mem|res)).* oom err bad dnf "
    "^not?_(ok|correct|valid|pass|succe|support|match).*"
)
success = _has(
    "ok(ay)? correct(ness)? valid(at.*|ity)? pass(ed)? succe.* verifi.* match(es|ed)? allclose "
    "good done complete.? finished ^(best|cached|measured)$",
    "not?",
)
unfinished = _has(
    "^(start(ed|ing)?|running|pending|queued|in_progress|skip(ped)?|pruned|cancell?ed)(_.*)?$ "
    "^(is_)?(interrupted|incomplete|unfinished|discarded|outlier|not_(run|started|finished))$"
)
unchecked = _has("(not_|un)(verified|checked|tested) ^unknown$")
status = _has("status state outcome verdict ^result$")
error = _has("err(or)? diff")
amount = _has("max mean abs rel diff norm l2")
_code = _has("rc errno (exit|return)_?(code|status)? ^skipped$ ^(is_)?outlier$ has_nan")
_is_switch = _has(f"{_SWITCH} ^no_.* .*_(ok|free|check)$")


def fault(name: str) -> bool:
    """Of a column in which anything but an empty cell, 0 or false is a failure."""
    return (failure(name) or _code(name)) and not _is_switch(name)


def check(name: str) -> bool:
    """Of a column in which false is a failure."""
    return success(name) and not (fault(name) or tunable(name) or result(name))
