"""Merges concurrent requests and splits their results, by TensorFlow Serving's rules."""

import re
import threading
from concurrent.futures import Future, ThreadPoolExecutor

from grpc import StatusCode


class StatusError(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


class Batcher:
    def __init__(self, run, parameters, threads=2):
        """`parameters` is the text of a bundle's batching_params.pbtxt."""
        self._run = run
        self.max_rows = int(re.search(r"max_batch_size \{ value: (\d+) \}", parameters)[1])
        self._pool, self._lock = ThreadPoolExecutor(threads), threading.Lock()
        self._open = {}  # for each signature, the batch that can still take requests
        self.is_running = threading.Event()  # clear it to make requests queue
        self.is_running.set()
        self.waiting = threading.Semaphore(0)
        self.merged = []  # for each batch, the number of rows from each request

    def call(self, signature, inputs):
        sizes = {len(rows) for rows in inputs.values()}
        if len(sizes) != 1:
            raise StatusError(StatusCode.INVALID_ARGUMENT, "must have equal 0th-dimension size")
        size, result = sizes.pop(), Future()
        if size > self.max_rows:
            message = f"Task size {size} is larger than maximum input batch size {self.max_rows}"
            raise StatusError(StatusCode.INVALID_ARGUMENT, message)
        with self._lock:
            batch = self._open.get(signature)
            if batch is None or sum(rows for rows, _, _ in batch) + size > self.max_rows:
                batch = self._open[signature] = []
                self._pool.submit(self._process, signature, batch)
            batch.append((size, inputs, result))
        self.waiting.release()
        return result.result(timeout=120)

    def _process(self, signature, batch):
        self.is_running.wait()
        with self._lock:
            if self._open.get(signature) is batch:
                del self._open[signature]
        sizes, requests, results = zip(*batch, strict=True)
        self.merged.append(sizes)
        try:
            inputs = {name: [row for r in requests for row in r[name]] for name in requests[0]}
            outputs = self._run(signature, inputs)
            if any(len(rows) != sum(sizes) for rows in outputs.values()):
                raise StatusError(StatusCode.FAILED_PRECONDITION, "0th dimension does not match")
        except Exception as error:  # it goes to every request in the batch
            for result in results:
                result.set_exception(error)
            return
        start = 0
        for size, result in zip(sizes, results, strict=True):
            result.set_result({name: rows[start : start + size] for name, rows in outputs.items()})
            start += size

    def close(self):
        self.is_running.set()
        self._pool.shutdown(wait=False)
