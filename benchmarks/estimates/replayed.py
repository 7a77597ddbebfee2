"""What a model's picks are worth on the public GPU timings."""

import numpy as np
from sweeps import machine_of

# triton_matmul's names for each set's.
RENAMED = {f"BLOCK_SIZE_{axis}": f"BLOCK_{axis}" for axis in "MNK"}


def for_triton_matmul(table):
    """A Triton set's rows, in the bundled model's terms."""
    square = {"m": table["n"], "k": table["n"], "dtype": "float16"} if "m" not in table else {}
    return table.rename(columns=RENAMED).assign(**square)


def cases_of(table, sizes, tunables):
    """Each case's facts, and its times by configuration. A failure has the slowest time."""
    keys = [name for name in ("machine", "dtype", "a_layout", "b_layout") if name in table]
    for _, rows in table.groupby(list(dict.fromkeys([*keys, *sizes]))):
        if rows["time_ms"].notna().any():
            times = rows["time_ms"].fillna(rows["time_ms"].max())
            configurations = rows[list(tunables)].itertuples(index=False, name=None)
            yield rows.iloc[0], dict(zip(configurations, times, strict=True))


def shares(model, table, count=1, among=None):
    """The share of the optimum of the pick, and of the best of `count`, over `table`'s cases.

    The model may pick what the machine timed in `among`, which is `table` unless it is given.
    """
    among, tuners, found = table if among is None else among, {}, []
    for case, times in cases_of(table, model.sizes, model.tunables):
        variant = {name: case[name] for name in model.variants if name in case}
        key = (case["machine"], *variant.values())
        if key not in tuners:
            timed = among.loc[among["machine"] == case["machine"], list(model.tunables)]
            allow = timed.drop_duplicates().to_dict("records")
            tuners[key] = model.bind(machine_of(case["machine"]), variant, allow)
        picks = tuners[key].top(count, **{name: int(case[name]) for name in model.sizes})
        slowest = max(times.values())
        seconds = [times.get(tuple(pick.tunables.values()), slowest) for pick in picks]
        found.append(min(times.values()) / np.array([seconds[0], min(seconds)]))
    return np.exp(np.log(found).mean(axis=0))
