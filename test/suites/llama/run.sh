# The agent loop against a real model, on llama.cpp's server. It is opt-in, since it downloads 5 GB once.
# `run.sh eval OPTIONS` runs `toolway eval` on that model. conda-forge's llama.cpp is built for old processors, so
# LLAMA_SERVER may name a llama-server that was built for this one, which is several times as fast.
source "$(dirname "$0")/../../../.ci/tools.sh"

MODEL=granite-3.3-2b-instruct
export LLAMA_SERVER="${LLAMA_SERVER:-$TOOLS/llama.cpp/bin/llama-server}" LLAMA_GGUF="$TOOLS/$MODEL-Q4_0.gguf"

conda llama.cpp 'llama.cpp=*=cpu*'
if [ ! -f "$LLAMA_GGUF" ]; then
  mkdir -p "$TOOLS/$MODEL"
  for file in config.json tokenizer.json tokenizer_config.json model-0000{1,2}-of-00002.safetensors; do
    [ -f "$TOOLS/$MODEL/$file" ] ||
      curl -fsSL --remove-on-error -o "$TOOLS/$MODEL/$file" "https://huggingface.co/ibm-granite/$MODEL/resolve/main/$file"
  done
  python gguf 'gguf==0.19.*'
  "$TOOLS/gguf/bin/python" test/suites/llama/to-gguf.py "$TOOLS/$MODEL" "$TOOLS/$MODEL/f16.gguf"
  "$TOOLS/llama.cpp/bin/llama-quantize" "$TOOLS/$MODEL/f16.gguf" "$TOOLS/$MODEL/quantized.gguf" Q4_0 >/dev/null 2>&1
  mv "$TOOLS/$MODEL/quantized.gguf" "$LLAMA_GGUF"
  rm -r "${TOOLS:?}/$MODEL"
fi
if [ "${1:-}" = eval ]; then
  node scripts/build.js
  node test/suites/llama/eval.js "${@:2}"
else
  suite llama.test.js
fi
