"""Writes a simulated Inspect log of many samples, from a short eval on Inspect's mock model."""

import sys
import tempfile

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import write_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes


def main(file, count):
    output = ModelOutput.from_content("mockllm/model", "Working it through. " * 50 + "\\boxed{42}")
    output.usage = ModelUsage(input_tokens=140, output_tokens=250, total_tokens=390)
    task = Task([Sample("What is six times seven? " * 20, target="42")], scorer=includes())
    with tempfile.TemporaryDirectory() as folder:
        model = get_model("mockllm/model", custom_outputs=[output])
        [log] = eval(task, model=model, log_dir=folder, display="none")
        first = log.samples[0]
        log.samples = [
            first.model_copy(update={"id": n, "uuid": f"u{n}"}) for n in range(1, count + 1)
        ]
        log.eval.dataset.samples, log.eval.dataset.sample_ids = count, list(range(1, count + 1))
        log.results.total_samples = log.results.completed_samples = count
        write_eval_log(log, file)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
