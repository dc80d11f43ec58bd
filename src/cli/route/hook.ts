import { homedir } from 'node:os';
import type { Readable } from 'node:stream';
import { configPath } from '../../config/find.js';
import type { Control, Hello } from '../../gateway/background/protocol.js';
import { filesOf, reach, readAddress } from '../../gateway/registry.js';

// A host runs this before each prompt and waits for it, so it loads as little as it can, and never fails.
// The gateway puts the answer in the host's format.

/** From the start of the process. */
const PATIENCE_MS = 260;
/** On a machine that took all that time to start Node, the gateway still gets this long. */
const LEAST_MS = 150;
/** Past this, only a prompt's start and end are sent on. */
const MAX_LENGTH = 20_000;

/** `toolway route --hook HOST`: reads the host's event on stdin, and prints what its model needs for the prompt. */
export async function runHook(host: string, config: string | undefined): Promise<void> {
  const finish = (text?: string) => process.stdout.write(text ? `${text}\n` : '', () => process.exit(0));
  const timer = setTimeout(finish, Math.max(PATIENCE_MS - process.uptime() * 1000, LEAST_MS));
  finish(await ask(host, configPath(config), () => clearTimeout(timer)).catch(() => undefined));
}

async function ask(host: string, config: string, onAnswer: () => void): Promise<string | undefined> {
  const address = readAddress(filesOf(config).address);
  const [socket, input] = await Promise.all([address && reach(address), readAll(process.stdin)]);
  const {
    prompt: given,
    session_id: conversation,
    transcript_path: transcript,
    cwd = process.cwd(),
  } = JSON.parse(input);
  // Kimi Code sends a prompt's parts. Qwen Code also runs the hook after each call, with no text.
  const prompt = Array.isArray(given) ? given.flatMap((part) => part.text ?? []).join('\n') : given;
  if (!socket || !address?.answersHooks || typeof prompt !== 'string' || !prompt.trim()) return undefined;
  const text =
    prompt.length > MAX_LENGTH ? `${prompt.slice(0, MAX_LENGTH / 2)}\n${prompt.slice(-MAX_LENGTH / 2)}` : prompt;
  const hello: Hello = {
    config,
    env: process.env,
    cwd,
    home: homedir(),
    pid: process.ppid,
    for: host,
    prompt: { text, conversation, transcript },
  };
  socket.write(`${JSON.stringify(hello)}\n`);
  // The gateway takes a receipt as a promise that its answer will be printed.
  socket.once('data', () => {
    onAnswer();
    socket.write('\n');
  });
  const { toolway }: { toolway: Control } = JSON.parse(await readAll(socket));
  return toolway.routed;
}

function readAll(stream: Readable): Promise<string> {
  let text = '';
  stream.setEncoding('utf8').on('data', (part) => (text += part));
  return new Promise((resolve, reject) => stream.on('end', () => resolve(text)).on('error', reject));
}
