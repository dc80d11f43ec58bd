// `run.sh eval OPTIONS`: the short tasks on the local model.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { startLlama } from './server.js';
import { SHORT_TASKS } from './tasks.js';

const CONTEXT = 12_288;

const folder = mkdtempSync(join(tmpdir(), 'toolway-llama-'));
const tasks = join(folder, 'tasks.json');
writeFileSync(tasks, JSON.stringify(SHORT_TASKS));

const llama = await startLlama({ context: CONTEXT });
const model = ['--model', `openai/${basename(process.env.LLAMA_GGUF, '.gguf')}`, '--base-url', llama.url];
const limits = ['--context-window', `${CONTEXT}`, '--max-turns', '5'];
const options = ['--options', '{"temperature": 0, "max_tokens": 120}'];
const command = ['dist/cli/toolway.js', 'eval', tasks, ...model, ...limits, ...options, ...process.argv.slice(2)];
[process.exitCode] = await once(spawn(process.execPath, command, { stdio: 'inherit' }), 'exit');
llama.close();
rmSync(folder, { recursive: true });
