"""Prints how many one-step workflows DBOS completes in a second: workflows.py DATABASE_URL WORKFLOWS AT_ONCE."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS


@DBOS.step()
def step(number: int) -> int:
    return number


@DBOS.workflow()
def workflow(number: int) -> int:
    return step(number)


def main(url: str, workflows: int, at_once: int) -> None:
    url = url.replace("postgres://", "postgresql://")
    DBOS(config={"name": "bench", "system_database_url": url, "sys_db_pool_size": at_once + 5, "log_level": "ERROR"})
    DBOS.launch()
    with ThreadPoolExecutor(at_once) as threads:
        # Starts the threads and opens their connections.
        list(threads.map(workflow, range(2 * at_once)))
        start = time.perf_counter()
        results = list(threads.map(workflow, range(workflows)))
        seconds = time.perf_counter() - start
    assert results == list(range(workflows))
    DBOS.destroy()
    print(workflows / seconds)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
