"""`to-gguf.py FOLDER FILE` writes a Granite checkpoint as GGUF. llama.cpp's own converter would need PyTorch."""

import json
import sys
from pathlib import Path

import gguf
import numpy as np

folder = Path(sys.argv[1])
config = json.loads((folder / "config.json").read_text())
tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf8"))
heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}

writer = gguf.GGUFWriter(sys.argv[2], "granite")
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads["attn_q"])
writer.add_head_count_kv(heads["attn_k"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_attention_scale(config["attention_multiplier"])
writer.add_embedding_scale(config["embedding_multiplier"])
writer.add_residual_scale(config["residual_multiplier"])
writer.add_logit_scale(config["logits_scaling"])

added = {token["content"]: token for token in tokenizer["added_tokens"]}
vocabulary = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
tokens = sorted(vocabulary, key=vocabulary.get)


def type_of(token):
    if token not in added:
        return gguf.TokenType.NORMAL
    return gguf.TokenType.CONTROL if added[token]["special"] else gguf.TokenType.USER_DEFINED


writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("refact")
writer.add_token_list(tokens)
writer.add_token_types([type_of(token) for token in tokens])
writer.add_add_bos_token(False)
gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for file in sorted(folder.glob("*.safetensors")):
    for source, tensor in gguf.utility.SafetensorsLocal(file).tensors.items():
        name = names.get_name(source, try_suffixes=[".weight"])
        # A bfloat16 is the upper half of a float32.
        weights = (tensor.mmap_bytes().view(np.uint16).astype(np.uint32) << 16).view(np.float32).reshape(tensor.shape)
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring pairs, where the checkpoint rotates a head's two halves.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(name, weights.astype(np.float16) if weights.ndim == 2 else weights)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
