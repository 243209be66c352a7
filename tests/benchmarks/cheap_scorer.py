"""The same judgement as the plain loop in `peers.py`."""


def score(sample):
    return sample.output.rpartition("\\boxed{")[2].partition("}")[0] == sample.target
