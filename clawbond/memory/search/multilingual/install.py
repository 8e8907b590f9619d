"""Installing the multilingual model: fetch its published weights, and convert them for onnxruntime.

The weights are plain numbers (safetensors), so nothing that is downloaded is run. At 8 bits they run faster.
"""

import logging
import shutil
import tempfile
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import snapshot_download
from onnxruntime.quantization import quantize_dynamic
from safetensors import safe_open

from clawbond.errors import ClawbondError
from clawbond.memory.search.multilingual.model import Model
from clawbond.memory.search.multilingual.stored import GRAPH, MODEL, VOCABULARY, WIDTH, WORD_COUNT, WORDS
from clawbond.text import one_line

_WEIGHTS, _TABLE = "model.safetensors", "embeddings.word_embeddings.weight"
_LAYERS, _HEADS = 12, 12
# BERT with mean pooling, for one text at a time, in ONNX's text format. Dots in the weights' names are `_`.
_START = f"""
<ir_version: 9, opset_import: ["": 20]>
embed (float[N, {WIDTH}] words, int64[N] positions) => (float[{WIDTH}] vector)
<int64 zero = {{0}}, int64[1] rows = {{0}}, float scale = {{{(WIDTH // _HEADS) ** -0.5}}},
 int64[3] apart = {{-1, {_HEADS}, {WIDTH // _HEADS}}}, int64[2] joined = {{-1, {WIDTH}}}> {{
    places = Gather(embeddings_position_embeddings_weight, positions)
    segment = Gather(embeddings_token_type_embeddings_weight, zero)
    embedded = Sum(words, places, segment)
    x0 = LayerNormalization<epsilon=1e-12>(embedded, embeddings_LayerNorm_weight, embeddings_LayerNorm_bias)
"""
_END = f"vector = ReduceMean<keepdims=0>(x{_LAYERS}, rows) }}"


def is_installed(folder: Path) -> bool:
    try:
        Model(folder)
    except ClawbondError:
        return False
    return True


def install_model(source: str, folder: Path) -> None:
    """Make the model in `folder` from a folder or a hub's repository. A failure leaves what was there."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
        given, made = _fetch(source, Path(scratch, "download")), Path(scratch, "model")
        if missing := [name for name in (_WEIGHTS, VOCABULARY) if not (given / name).is_file()]:
            raise ClawbondError(f"{source} has no {missing[0]}. Give a whole copy of {MODEL}.")
        made.mkdir()
        shutil.copyfile(given / VOCABULARY, made / VOCABULARY)
        try:
            _convert(given / _WEIGHTS, made)
            Model(made).embed("test")
        except OSError:
            raise
        except Exception as error:  # These libraries' errors share no base class.
            raise ClawbondError(f"{source} is not a whole copy of {MODEL}: {one_line(str(error))}") from None
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        made.rename(folder)


def _fetch(source: str, target: Path) -> Path:
    if (given := Path(source).expanduser()).is_dir():
        return given
    if given.is_absolute() or source.startswith("."):
        raise ClawbondError(f"There is no folder {source}.")
    try:
        return Path(snapshot_download(source, local_dir=target, allow_patterns=[_WEIGHTS, VOCABULARY]))
    except Exception as error:
        cure = "Name a mirror in HF_ENDPOINT, or give a folder with --from."
        raise ClawbondError(f"{source} could not be downloaded: {one_line(str(error))} {cure}") from None


def _convert(weights: Path, folder: Path) -> None:
    model = onnx.parser.parse_model("\n".join([_START, *map(_layer, range(_LAYERS)), _END]))
    with safe_open(weights, "numpy") as tensors:
        # Most of the model is its table of words. Kept apart, only the rows that a text uses are read.
        table = tensors.get_slice(_TABLE)
        if table.get_shape() != [WORD_COUNT, WIDTH]:
            raise ValueError("its weights are another model's.")
        with (folder / WORDS).open("wb") as file:
            for start in range(0, WORD_COUNT, 10_000):
                file.write(table[start : min(start + 10_000, WORD_COUNT)].astype("<f2").tobytes())
        for name in tensors.keys():  # noqa: SIM118 (it is no dict)
            if name.endswith(("weight", "bias")) and not name.startswith(("pooler", _TABLE)):
                values = tensors.get_tensor(name).astype(np.float32)
                tensor = values.T if name.startswith("encoder") else values
                model.graph.initializer.append(onnx.numpy_helper.from_array(tensor, name.replace(".", "_")))
    logging.disable(logging.WARNING)  # Its advice is for developers.
    try:
        # With the whole range, products overflow on processors without VNNI.
        quantize_dynamic(
            model, folder / GRAPH, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
        )
    finally:
        logging.disable(logging.NOTSET)


def _layer(n: int) -> str:
    def dense(result: str, given: str, name: str) -> str:
        stem = f"encoder_layer_{n}_{name}"
        return f"{result}_ = MatMul({given}, {stem}_weight) {result} = Add({result}_, {stem}_bias)"

    def heads(name: str, order: list[int]) -> str:
        whole = dense(f"{name}_whole{n}", f"x{n}", f"attention_self_{name}")
        apart = f"{name}_apart{n} = Reshape({name}_whole{n}, apart)"
        return f"{whole} {apart} {name}{n} = Transpose<perm={order}>({name}_apart{n})"

    def add_and_norm(result: str, given: str, name: str) -> str:
        stem = f"encoder_layer_{n}_{name}_LayerNorm"
        norm = f"LayerNormalization<epsilon=1e-12>({result}_, {stem}_weight, {stem}_bias)"
        return f"{result}_ = Add({given}) {result} = {norm}"

    return f"""
    {heads("query", [1, 0, 2])}
    {heads("key", [1, 2, 0])}
    {heads("value", [1, 0, 2])}
    products{n} = MatMul(query{n}, key{n})
    scaled{n} = Mul(products{n}, scale)
    shares{n} = Softmax(scaled{n})
    mixed{n} = MatMul(shares{n}, value{n})
    turned{n} = Transpose<perm=[1, 0, 2]>(mixed{n})
    merged{n} = Reshape(turned{n}, joined)
    {dense(f"attended{n}", f"merged{n}", "attention_output_dense")}
    {add_and_norm(f"half{n}", f"attended{n}, x{n}", "attention_output")}
    {dense(f"wide{n}", f"half{n}", "intermediate_dense")}
    active{n} = Gelu(wide{n})
    {dense(f"narrow{n}", f"active{n}", "output_dense")}
    {add_and_norm(f"x{n + 1}", f"narrow{n}, half{n}", "output")}
    """
