"""Runs cases against C libraries in another process, so that a crash or a hang costs only its case."""

import multiprocessing

from tests.conformance import drivers

SECONDS_PER_CASE = 120  # a first call may compile kernels


def _serve(pipe, position, space, paths):
    try:
        driver = drivers.Native(space, paths)
    except OSError as error:
        return pipe.send(str(error))
    pipe.send(None)
    while True:
        pipe.send(drivers.run(driver, pipe.recv(), lambda at: setattr(position, "value", at)))


class Worker:
    def __init__(self, space, paths):
        self.settings, self.process = (space, paths), None

    def start(self):
        context = multiprocessing.get_context("spawn")
        self.position, (self.pipe, theirs) = context.RawValue("i"), context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, self.position, *self.settings), daemon=True)
        self.process.start()
        theirs.close()
        if problem := self.pipe.recv():
            self.stop()
            raise OSError(problem)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.join()
        self.process = None

    def run(self, case):
        """As `drivers.run`."""
        if not self.process:
            self.start()
        self.pipe.send(case)
        try:
            answered = self.pipe.poll(SECONDS_PER_CASE)
            ending = self.pipe.recv() if answered else (self.position.value, "crash", "did not return")
        except (EOFError, ConnectionError):
            self.process.join()
            ending = self.position.value, "crash", f"ended the process with code {self.process.exitcode}"
        if ending and ending[1] == "crash":
            self.stop()  # a CUDA context does not recover from a fault
        return ending
