"""What 50 samples cost against one deterministic pass, for a clip of 30 s."""

import timeit
from collections.abc import Callable
from functools import partial

import numpy as np

from hullsong import Training
from hullsong.audio.sound import Sound
from hullsong.bcnn.catalogue import STARTER, Classifiers
from hullsong.bcnn.classifier import Classifier
from hullsong.bcnn.features import features_of
from hullsong.bcnn.networks import build_network
from hullsong.bcnn.torch_sampler import weights_of


def median_ms(call: Callable[[], object], repeats: int) -> float:
    call()
    return 1000 * float(np.median(timeit.repeat(call, number=1, repeat=repeats)))


def main() -> None:
    sound = Sound(np.random.default_rng(0).standard_normal(30 * 32_000, np.float32), 32_000)
    starter = Classifiers().find(STARTER).load()
    state = np.ones(starter.card.trunk.size, np.float16)
    outputs = starter.card.outputs.model_copy(update={"groups": []})
    for name, repeats in (("lines", 300), ("custom", 1)):
        front_end = partial(features_of, sound, Training(network=name))
        print(f"{name}: features {median_ms(front_end, 30):.1f} ms")
        for variant in ("deterministic", "dropout", "flipout"):
            settings = Training(network=name, variant=variant, sampled="all")
            card = starter.card.model_copy(update={"settings": settings, "outputs": outputs})
            weights = weights_of(build_network(settings, len(outputs.classes), len(state)))
            sample = partial(Classifier(card, weights).logits, front_end(), state)
            print(f"  {variant}: {median_ms(sample, repeats):.2f} ms")
    print(f"groups: {median_ms(partial(starter.sample_groups, state), 300):.2f} ms")


if __name__ == "__main__":
    main()
