"""Hullsong's hand-written ONNX graphs against torch.onnx.export with stock dynamic quantisation.

Usage: python -m benchmarks.onnx_graphs

The stock exporter needs `pip install onnxscript`. Each build runs in a process of its own, and is
kept in build/onnx_graphs with its cost: delete that folder to measure the builds again. Times are
CPU time on one thread, and the engines take turns on each input. Linux only.
"""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hullsong.clapp.card import WEIGHTS_FILE
from hullsong.clapp.catalogue import STARTER, Catalogue
from hullsong.clapp.encoder import mean_direction
from hullsong.clapp.onnx.sessions import open_session
from hullsong.clapp.onnx.weights import Weights
from hullsong.clapp.wording import wordings
from hullsong.learning.folders import read_weights

WORK = Path("build/onnx_graphs")
MODEL = Catalogue().find(STARTER)
# Each stock engine's arguments for quantize_dynamic. "tuned" rounds weights as Hullsong does.
QUANTISATIONS: dict[str, dict[str, Any]] = {
    "defaults": {},
    "tuned": {"op_types_to_quantize": ["MatMul"], "per_channel": True, "reduce_range": True},
}
_CLIPS = 25

# It maps one clip's windows, or one phrase's wordings, to a row of features for each.
Engine = Callable[[Any], np.ndarray]


def our_engine(tower: str) -> Engine:
    weights = Weights(read_weights(MODEL.folder / WEIGHTS_FILE))
    if tower == "text":
        from hullsong.clapp.onnx.text_tower import TextTower

        return TextTower(weights).run
    from hullsong.clapp.onnx.audio_tower import AudioTower

    audio_tower = AudioTower(weights)
    return lambda windows: audio_tower.run(windows)[1]


def stock_engine(tower: str, variant: str, tokenize: Callable[[Sequence[str]], Any]) -> Engine:
    session = open_session(graph_file(tower, variant).read_bytes())
    prepare = (lambda texts: tokenize(texts).numpy()) if tower == "text" else np.asarray
    return lambda given: session.run(None, {"inputs": prepare(given)})[0]


def graph_file(tower: str, variant: str) -> Path:
    return WORK / f"{tower}-{variant}.onnx"


def export(tower: str) -> None:
    import torch

    from hullsong.clapp.backbones.base import run_steps

    backbone = MODEL.load().cpu()

    class Tower(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.layers = getattr(backbone, tower)

        def forward(self, inputs: torch.Tensor) -> torch.Tensor:
            return run_steps(getattr(backbone, f"{tower}_steps"), inputs)

    example, shapes = torch.zeros(1, 1024, 64), None
    if tower == "text":
        example, shapes = backbone.tokenize(wordings("rain")), ({0: "texts", 1: "tokens"},)
    torch.onnx.export(
        Tower().eval(),
        (example,),
        graph_file(tower, "float32"),
        input_names=["inputs"],
        dynamic_shapes=shapes,
        external_data=False,
        verbose=False,
    )


def quantise(tower: str, variant: str) -> None:
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    model = onnx.load(graph_file(tower, "float32"))
    # The quantiser transposes some weights, and then rejects the shapes that the exporter noted.
    del model.graph.value_info[:]
    quantize_dynamic(model, graph_file(tower, variant), **QUANTISATIONS[variant])
    open_session(graph_file(tower, variant).read_bytes())


def build_here(tower: str, variant: str) -> None:
    """Do one build, and note what the whole process cost, imports included."""
    if variant == "ours":
        our_engine(tower)
    elif variant == "float32":
        export(tower)
    else:
        quantise(tower, variant)
    # Unlike ru_maxrss, this does not inherit the peak of the parent process.
    peak_kb = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    usage = resource.getrusage(resource.RUSAGE_SELF)
    cost = {
        "cpu_s": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_gb": round(peak_kb * 1024 / 1e9, 2),
        "imports_torch": "torch" in sys.modules,
    }
    (WORK / f"{tower}-{variant}.json").write_text(json.dumps(cost))


def show_build_costs(tower: str) -> None:
    for variant in ("ours", "float32", *QUANTISATIONS):
        if not (cost := WORK / f"{tower}-{variant}.json").exists():
            subprocess.run([sys.executable, "-m", __spec__.name, tower, variant], check=True)
        after = " (after the float32 export)" if variant in QUANTISATIONS else ""
        print(f"Building {tower}, {variant}{after}: {cost.read_text()}", flush=True)


def compare(tower: str, inputs: Sequence[Any], backbone: Any) -> None:
    import torch

    from hullsong.clapp.backbones.base import run_steps

    @torch.inference_mode()
    def in_torch(given: Any) -> np.ndarray:
        if tower == "text":
            return backbone.encode_text(given).numpy()
        return run_steps(backbone.audio_steps, torch.from_numpy(given)).numpy()

    engines = {"torch, float32": in_torch, "ours": our_engine(tower)}
    for variant in ("float32", *QUANTISATIONS):
        engines[f"stock, {variant}"] = stock_engine(tower, variant, backbone.tokenize)
    times_ms: dict[str, list[float]] = {name: [] for name in engines}
    vectors: dict[str, list[np.ndarray]] = {name: [] for name in engines}
    for given in inputs:
        for name, engine in engines.items():
            began_s = time.process_time()
            vectors[name].append(mean_direction(engine(given)))
            times_ms[name].append(1000 * (time.process_time() - began_s))
    print(f"{tower}, {len(inputs)} inputs: median ms, then the mean and least cosine to torch")
    for name in engines:
        cosines = np.vecdot(vectors[name], vectors["torch, float32"])
        figures = f"{np.median(times_ms[name]):.0f}, {cosines.mean():.4f}, {cosines.min():.4f}"
        print(f"  {name}: {figures}", flush=True)


def main() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    for tower in ("audio", "text"):
        show_build_costs(tower)

    import torch

    from benchmarks.real_sounds import NINE_KINDS, first_corpus

    torch.set_num_threads(1)
    backbone, examples = MODEL.load().cpu(), first_corpus()
    chosen = examples[:: len(examples) // _CLIPS][:_CLIPS]
    compare("audio", [backbone.front_end(each.load()).numpy() for each in chosen], backbone)
    compare(
        "text", [wordings(each) for queries in NINE_KINDS.values() for each in queries], backbone
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        build_here(*sys.argv[1:])
    else:
        main()
