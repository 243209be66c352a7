"""For timing `mutate`."""


def correct(sample):
    sample.output += "\n\\boxed{wrong}"
    return sample
