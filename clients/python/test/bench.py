"""bench SECONDS: IDs a second from Client.next, beside uuid.uuid4 in the same run."""

import json
import sys
import time
import uuid

import idgen

ROUND = 1000


def per_second(run_round, seconds):
    start, rounds = time.monotonic(), 0
    while (elapsed := time.monotonic() - start) < seconds:
        run_round()
        rounds += 1
    return round(rounds * ROUND / elapsed)


def main(seconds):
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
    print(json.dumps(rates))


if __name__ == "__main__":
    main(float(sys.argv[1]))
