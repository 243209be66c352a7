"""Hands Inspect's events to a thread, so that its loop never waits for the ledger."""

from functools import partial
from logging import getLogger

from anyio import to_thread
from inspect_ai.hooks import Hooks, SampleEnd, TaskEnd, TaskStart, hooks
from inspect_ai.log import EvalSample, condense_sample
from pydantic import BaseModel

from ..codec import decode
from ..errors import LedgerError
from .inspect_hook import switch
from .inspect_run import LiveRun

_logger = getLogger(__name__)


@hooks(name="record", description="Records each sample in an evalledger ledger.")
class Recorder(Hooks):
    def __init__(self) -> None:
        self._runs: dict[str, LiveRun] = {}

    def enabled(self) -> bool:
        return switch() is not None

    async def on_task_start(self, data: TaskStart) -> None:
        log = {"eval": decode(_json(data.spec)), "plan": decode(_json(data.plan))}
        self._runs[data.eval_id] = LiveRun(switch() or None, log)

    async def on_sample_end(self, data: SampleEnd) -> None:
        if run := self._runs.get(data.eval_id):
            run.add(partial(_as_logged, data.sample))
            if trouble := run.new_trouble():
                _logger.warning(f"evalledger will try again when the task ends: {trouble}")

    async def on_task_end(self, data: TaskEnd) -> None:
        if run := self._runs.pop(data.eval_id, None):
            try:
                await to_thread.run_sync(run.finish(data.log.location).result)
            except (LedgerError, OSError) as error:
                _logger.warning(
                    f"evalledger has not recorded all of this task: {error} "
                    f"Complete it with `evalledger import {data.log.location}`."
                )


def _as_logged(sample: EvalSample) -> bytes:
    return _json(condense_sample(sample))


def _json(model: BaseModel) -> bytes:
    """As Inspect writes its logs, so that both give the same header and samples."""
    return model.model_dump_json(exclude_none=True, fallback=lambda _: None).encode()
