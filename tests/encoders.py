"""Encoders that are small enough to check by hand."""

import json

import numpy as np
from safetensors.numpy import save_file

import bayestopics as bt

WORDS = ["[UNK]", "[CLS]", "[SEP]", "topic", "rain", "wind", "cloud", "goal", "team", "match"]
TEXTS = ["rain wind rain cloud", "goal team goal match", "cloud wind", "match team"] * 5
WIDTH, LIMIT = 8, 8


def tiny_encoder(folder, seed=0, pooling="mean_tokens", prompt=None):
    """Save a BERT of one layer as Sentence Transformers does, and return its weights."""
    random, weights = np.random.default_rng(seed), {}
    for name, n_rows in [("word", len(WORDS)), ("position", 16), ("token_type", 2)]:
        weights[f"embeddings.{name}_embeddings.weight"] = random.normal(size=(n_rows, WIDTH))
    dense = [f"attention.self.{part}" for part in ("query", "key", "value")]
    dense += ["attention.output.dense", "intermediate.dense", "output.dense"]
    shapes = {f"encoder.layer.0.{name}": (WIDTH, WIDTH) for name in dense}
    for part in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        shapes[f"{part}.LayerNorm"] = (WIDTH,)
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = random.normal(size=shape) / 2
        weights[f"{name}.bias"] = random.normal(size=WIDTH) / 10
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    files = {
        "config.json": {"model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12}
        | {"hidden_size": WIDTH, "num_attention_heads": 2, "num_hidden_layers": 1},
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [],
            "pre_tokenizer": {"type": "Whitespace"},
            "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
            "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
        },
        "modules.json": [{"path": "pool", "type": "sentence_transformers.models.Pooling"}],
        "pool/config.json": {f"pooling_mode_{pooling}": True, "pooling_mode_lasttoken": False},
        "sentence_bert_config.json": {"max_seq_length": LIMIT},
        "config_sentence_transformers.json": {"prompts": {"Clustering": prompt} if prompt else {}},
    }
    (folder / "pool").mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    save_file({k: w.astype(np.float32) for k, w in weights.items()}, folder / "model.safetensors")
    return weights


def change(path, **settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def embed(texts, encoder, **options):
    return bt.Corpus.from_texts(texts, embed=encoder, n_jobs=1, **options).embeddings
