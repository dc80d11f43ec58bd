import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const TEMPLATE = fileURLToPath(new URL('template.jinja', import.meta.url));

/** llama.cpp's server on a loopback port. */
export async function startLlama({ context }) {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');

  const { LLAMA_SERVER, LLAMA_GGUF } = process.env;
  const flags = `--host 127.0.0.1 --port ${port} --offline --no-ui --parallel 1 --ctx-size ${context} --cache-ram 0 --no-warmup`;
  const child = spawn(LLAMA_SERVER, ['--model', LLAMA_GGUF, '--chat-template-file', TEMPLATE, ...flags.split(' ')], {
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let log = '';
  child.stderr.on('data', (text) => (log = (log + text).slice(-4000)));
  const origin = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${origin}/health`).catch(() => {}))?.ok) {
    if (child.exitCode !== null) throw new Error(log);
    await sleep(250);
  }
  return { url: `${origin}/v1`, origin, close: () => child.kill('SIGKILL') };
}
