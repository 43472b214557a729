"""The benchmark program that daemon/test/conformance/README.md describes."""

import json
import statistics
import sys
import time
import uuid

import bson
import nanoid
import uuid_utils

import idgen

ROUND = 1000

# For each kind of work, the client's call and its peer.
WORK = {
    "id": ("next", uuid_utils.uuid4),
    "uuid4": ("uuid4", uuid_utils.uuid4),
    "uuid7": ("uuid7", uuid_utils.uuid7),
    "objectid": ("object_id", bson.ObjectId),
    "token": ("token", nanoid.generate),
}


def per_second(run_round, seconds):
    start, rounds = time.monotonic(), 0
    while (elapsed := time.monotonic() - start) < seconds:
        run_round()
        rounds += 1
    return round(rounds * ROUND / elapsed)


def flat_out(seconds):
    client = idgen.Client()
    last = -1

    def ids():
        nonlocal last
        for _ in range(ROUND):
            id = client.next()
            if id <= last:
                sys.exit(f"{id} came after {last}")
            last = id

    def uuids():
        for _ in range(ROUND):
            uuid.uuid4()

    rates = {}
    for name, run_round in ("per_second", ids), ("baseline_per_second", uuids):
        per_second(run_round, min(seconds, 0.2))
        rates[name] = per_second(run_round, seconds)
    return rates


def time_burst(call, burst, pause):
    """Sleep, then return the nanoseconds for each call of a burst, and the calls' values."""
    values = [None] * burst
    places = range(burst)
    time.sleep(pause)
    start = time.perf_counter_ns()
    for place in places:
        values[place] = call()
    return (time.perf_counter_ns() - start) / burst, values


def paced(warm_seconds, seconds, interval_ms, burst, work="id"):
    name, peer = WORK[work]
    call = getattr(idgen.Client(), name)
    samples = {"idgen": [], "uuid": []}
    last = -1
    warm_at = time.monotonic() + warm_seconds
    while time.monotonic() < warm_at + seconds or not samples["idgen"]:
        idgen_ns, ids = time_burst(call, int(burst), interval_ms / 2000)
        uuid_ns, _ = time_burst(peer, int(burst), interval_ms / 2000)
        for id in ids if work == "id" else []:
            if id <= last:
                sys.exit(f"{id} came after {last}")
            last = id
        if time.monotonic() >= warm_at:
            samples["idgen"].append(idgen_ns)
            samples["uuid"].append(uuid_ns)
    return {
        f"{name}_{average.__name__}_ns": round(average(times))
        for name, times in samples.items()
        for average in (statistics.median, statistics.mean)
    }


if __name__ == "__main__":
    if sys.argv[1] == "paced":
        print(json.dumps(paced(*map(float, sys.argv[2:6]), *sys.argv[6:])))
    else:
        print(json.dumps(flat_out(float(sys.argv[1]))))
