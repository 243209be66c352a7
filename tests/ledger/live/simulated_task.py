"""Tasks for Inspect's mock model, and a script that runs them. Nothing here uses the network."""

import os
from contextlib import ExitStack
from pathlib import Path

import anyio
from inspect_ai import SampleSource, Task, eval, eval_set, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, accuracy, match, mean, scorer
from inspect_ai.solver import solver

from evalledger.ledger import Ledger
from evalledger.projections import runs


def _answering(text):
    output = ModelOutput.from_content("mockllm/model", text)
    output.usage = ModelUsage(input_tokens=3, output_tokens=2, total_tokens=5)
    return get_model("mockllm/model", custom_outputs=[output], memoize=False)


@solver
def answer():
    """Task 1 is right, task 2 is right once, and task 3 raises once until `mended` exists."""

    async def solve(state, generate):
        if (state.sample_id, state.epoch) == (3, 2) and not Path("mended").exists():
            raise RuntimeError("the sandbox is gone")
        right = state.sample_id == 1 or (state.sample_id, state.epoch) == (2, 1)
        state.output = await _answering("4" if right else "45").generate(state.messages)
        state.messages.append(state.output.message)
        return state

    return solve


@scorer(metrics={"right": [accuracy()], "length": [mean()]})
def two_values():
    async def score(state, target):
        text = state.output.completion
        return Score(value={"right": text == target.text, "length": len(text)})

    return score


def _samples():
    return [Sample("2 + 2?", target="4", id=number) for number in (1, 2, 3)]


@task
def sums():
    return Task(_samples(), solver=answer(), scorer=match(), epochs=2)


@solver
def dying():
    """Kills the process at the last task, once the ledger holds the two before it."""

    async def solve(state, generate):
        if state.sample_id == 3 and not Path("mended").exists():
            with anyio.fail_after(20):
                while _held() < 2:
                    await anyio.sleep(0.02)
            os._exit(9)
        return state

    return solve


def _held():
    with Ledger(os.environ["EVALLEDGER_INSPECT"]) as ledger:
        # The hook writes from a thread of its own, and may not have made the ledger yet.
        return ledger.store.exists and sum(run.samples for run in runs(ledger).runs)


@task
def killed():
    return Task(_samples(), solver=[dying(), answer()], scorer=match())


@solver
def flaky():
    failed = []

    async def solve(state, generate):
        if state.sample_id == 2 and not failed:
            failed.append(True)
            raise RuntimeError("try again")
        return state

    return solve


class Growing(SampleSource):
    def initial_samples(self):
        return _samples()[:2]

    async def sample_complete(self, sample):
        return _samples()[2:] if sample.id == 2 else None


def _into(name, run, tasks, **options):
    os.environ["EVALLEDGER_INSPECT"] = f"{name}.db"
    run(tasks, model="mockllm/model", display="plain", **{"log_dir": name, **options})


def _flaky():
    return Task(_samples(), solver=[flaky(), answer()], scorer=match(), name="flaky")


def _miss_the_first_samples():
    from evalledger.ledger import Recording, Unavailable

    add_many = Recording.add_many

    def failing(*_):
        Recording.add_many = add_many
        raise Unavailable("the database is away")

    Recording.add_many = failing


def _while_locked():
    """The ledger is free again only when the last sample has started."""
    with Ledger("locked.db") as ledger, ExitStack() as turn:
        turn.enter_context(ledger.batch())

        @solver
        def freeing():
            async def solve(state, generate):
                if state.sample_id == 3:
                    Path("locked-ran").write_text(str(len(ledger.tracks())))
                    turn.close()
                return state

            return solve

        tasks = Task(_samples(), solver=[freeing(), answer()], scorer=match())
        _into("locked", eval, tasks, max_samples=1)


if __name__ == "__main__":  # Inspect starts slowly, so these share a process.
    late_score = Task(_samples()[1:], solver=[flaky(), answer()], scorer=two_values())
    _into("values", eval, late_score, max_samples=1, fail_on_error=False, log_format="json")
    _into("sample-retry", eval, _flaky(), retry_on_error=1)
    _into("set", eval_set, _flaky(), max_samples=1, retry_wait=0.01, retry_cleanup=False)
    _into("unlogged", eval, sums(), fail_on_error=False, log_samples=False)
    _into("grown", eval, Task(Growing(), solver=answer(), scorer=match()))
    _into("url", eval, sums(), fail_on_error=False, log_dir=Path("url").resolve().as_uri())
    _while_locked()
    Path("unwritable.db").mkdir()
    _into("unwritable", eval, sums(), fail_on_error=False)
    _miss_the_first_samples()
    _into("missed", eval, sums(), fail_on_error=False, max_samples=1)
