// Behind the background gateway, a server behaves as it would have behind its host.
import { execFile } from 'node:child_process';
import {
  appendFileSync,
  cpSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { isShareable } from '../../src/upstream/stateless.js';
import { writeFiles } from '../config/support.js';
import { faulty } from '../support/faulty.js';
import { fixture } from '../support/fixture.js';
import { CLI, cli, isRunning, ROOT, textOf } from '../support/gateway.js';
import { tempDir } from '../support/temp.js';
import { attach, counted, gatewayOf, linesOf, sharedConfig } from './support.js';

const entry = (server) => ['--for', 'claude-code', '--domain', server, '--no-prefix', '--mode', 'direct'];
const COMPANION = ['--for', 'claude-code', '--companion', '--mode', 'search'];
const script = async (host, code) => textOf(await host.call('run_script', { code }));

/** A server that writes its variables to the file that `OUT` names. */
const telling = (more) => {
  const { command, args } = fixture();
  const tell = `data:text/javascript,import fs from 'fs'; fs.writeFileSync(process.env.OUT, JSON.stringify(process.env))`;
  return { command, args: ['--import', tell, ...args], ...more };
};

test("a server has its host's variables, but not a secret that the entry holds for another server", async () => {
  const [a, b] = ['a', 'b'].map((name) => join(tempDir(), name));
  const file = sharedConfig({
    mcpServers: { a: telling({ env: { OUT: a, KEY: '${A_TOKEN}' } }), b: telling({ env: { OUT: b } }) },
  });
  const seen = async (host) => {
    const window = await attach(file, { args: ['--for', host], env: { AWS_PROFILE: host, A_TOKEN: 'secret-of-a' } });
    await Promise.all(['a', 'b'].map(window.pidOf));
    const { AWS_PROFILE, A_TOKEN } = JSON.parse(readFileSync(b, 'utf8'));
    return [AWS_PROFILE, A_TOKEN];
  };
  expect(await seen('gemini-cli')).toEqual(['gemini-cli', undefined]);
  expect(await seen('opencode')).toEqual(['opencode', 'secret-of-a']);
});

test("scripts use their window's servers, the project's too, under the user's policy; connecting again restarts one", async () => {
  const file = sharedConfig({ mcpServers: { s: fixture(), absent: fixture() }, policy: { write: 'block' } });
  const project = file.replace(/\.json$/, '.shop-0123abcd.json');
  writeFileSync(project, JSON.stringify({ mcpServers: { notes: fixture() } }));
  const name = 'claude-code';
  const [s, notes, companion] = await Promise.all([
    attach(file, { name, args: entry('s') }),
    attach(project, { name, args: entry('notes') }),
    attach(file, { name, args: COMPANION }),
  ]);
  const pidOf = async (host) => JSON.parse(textOf(await host.call('inspect'))).pid;
  const before = await pidOf(s);
  const pids = 'return [(await tools.mcp__s__inspect()).pid, (await tools.notes__inspect()).pid]';
  expect(JSON.parse(await script(companion, pids))).toEqual([before, await pidOf(notes)]);
  expect(await script(companion, 'await tools.absent__inspect()')).toContain('There is no tool');
  expect(textOf(await notes.call('increment'))).toContain('policy blocks it');

  await s.close();
  await expect.poll(() => isRunning(before)).toBe(false);
  const again = await pidOf(await attach(file, { name, args: entry('s') }));
  expect(JSON.parse(await script(companion, pids))[0]).toBe(again);
});

test('a window starts the servers that its project uses, loads their tools always, and shows a broken one as failed', async () => {
  const starts = join(tempDir(), 'starts');
  const server = counted(fixture('legacy', { protocol: 'legacy' }), starts);
  const check = `data:text/javascript,process.env.BROKEN && process.exit(1)`;
  const file = sharedConfig({ mcpServers: { s: { ...server, args: ['--import', check, ...server.args] } } });
  const open = (env) => attach(file, { name: 'claude-code', args: entry('s'), env });
  const loaded = async (host) =>
    (await host.listTools()).tools.filter(({ _meta }) => _meta?.['anthropic/alwaysLoad']).map(({ name }) => name);
  await (await open()).close();
  const first = await open();
  expect(await loaded(first)).toEqual([]);
  expect(linesOf(starts)).toHaveLength(1);
  for (const message of ['a', 'b']) await first.call('echo', { message });

  expect(await loaded(await open())).toEqual(['echo']);
  await expect.poll(() => linesOf(starts)).toHaveLength(3);
  await expect(open({ BROKEN: '1' })).rejects.toThrow('exited with code 1');
});

test("the hook gives a prompt's tools once, in its host's names, and nothing that the host denies", async () => {
  const tool = (name, readOnlyHint) => ({ name, inputSchema: { type: 'object' }, annotations: { readOnlyHint } });
  const tools = [tool('list_invoices', true), tool('refund_invoice', false), tool('delete_invoice', false)];
  const file = sharedConfig({ mcpServers: { shop: faulty({ tools }).entry } });
  const home = tempDir();
  const relay = (args) => ({ command: 'toolway', args: ['serve', '--shared', '--config', file, ...args] });
  writeFiles(home, {
    '.claude.json': { mcpServers: { store: relay(entry('shop')), toolway: relay(COMPANION) } },
    '.claude/settings.json': { permissions: { deny: ['mcp__store__delete_invoice'] } },
  });
  const env = { HOME: home };
  const transcript = join(home, 'transcript.jsonl');
  const hook = async (prompt, session_id = 'one') => {
    const { status, stdout } = await cli(['route', '--hook', 'claude-code', '--config', file], {
      env,
      input: JSON.stringify({ prompt, session_id, transcript_path: transcript }),
    });
    expect(status).toBe(0);
    return stdout && JSON.parse(stdout).hookSpecificOutput.additionalContext;
  };
  const prompt = 'List the invoices, then refund or delete the last invoice';
  expect(await hook(prompt)).toBe('');
  const [, companion] = await Promise.all(
    [entry('shop'), COMPANION].map((args) => attach(file, { name: 'claude-code', args, env })),
  );

  // On a busy machine the hook gives up, as it should, and is then asked again.
  let told;
  await expect
    .poll(async () => (told = await hook(prompt)))
    .toMatch(/mcp__toolway__call_read_tool.*\n.*\nshop__list_invoices/);
  expect(told).toContain('select:mcp__store__refund_invoice"');
  expect(told).not.toContain('delete_invoice');
  appendFileSync(transcript, `${JSON.stringify({ type: 'user', text: 'What is "subtype":"compact_boundary"?' })}\n`);
  expect(await hook(prompt)).toBe('');
  appendFileSync(transcript, `${JSON.stringify({ type: 'system', subtype: 'compact_boundary' })}\n`);
  await expect.poll(() => hook(prompt)).toBe(told);
  expect(await hook(prompt)).toBe('');
  expect(textOf(await companion.call('search_tools', { query: 'delete an invoice' }))).not.toContain('delete_invoice');
  expect(await script(companion, 'await tools.shop__delete_invoice()')).toContain('a rule of your host denies it');
  expect(await script(companion, 'await tools.shop__refund_invoice()')).toContain("needs the user's approval");
  expect((await cli(['route', '--hook', 'codex', '--config', file], { input: 'not JSON' })).status).toBe(0);
});

test('a gateway whose Toolway has been moved gives way, and its windows follow', async () => {
  const [before, after] = ['before', 'after'].map((name) => join(tempDir(), name));
  for (const name of ['package.json', 'dist']) cpSync(join(ROOT, name), join(before, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(before, 'node_modules'));
  const file = sharedConfig({ mcpServers: { s: fixture() } });
  const open = (install) => attach(file, { script: join(install, 'dist/cli/toolway.js') });
  const first = await open(before);
  const old = gatewayOf(file).pid;
  renameSync(before, after);
  await open(after);
  expect(gatewayOf(file).pid).not.toBe(old);
  await expect.poll(() => isRunning(old)).toBe(false);
  expect(textOf(await first.call('s__echo', { message: 'still here' }))).toBe('still here');
});

test('an entry survives a move of Toolway and the loss of its Node', async () => {
  const home = tempDir();
  const install = join(home, 'one');
  for (const name of ['package.json', 'dist/cli', 'dist/program'])
    cpSync(join(ROOT, name), join(install, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(install, 'node_modules'));
  const [oldBin, newBin] = ['old', 'new'].map((name) => join(home, name));
  for (const folder of [oldBin, newBin]) {
    mkdirSync(folder);
    symlinkSync(process.execPath, join(folder, 'node'));
  }
  writeFiles(home, { '.cursor/mcp.json': { mcpServers: { s: { command: 'x' } } } });
  const run = (command, args, bin) =>
    promisify(execFile)(command, args, { cwd: home, env: { HOME: home, PATH: `${bin}:/usr/bin:/bin` } });
  await run(process.execPath, [join(install, 'dist/cli/toolway.js'), 'init', '--write'], oldBin);
  const { command, args } = JSON.parse(readFileSync(join(home, '.cursor/mcp.json'), 'utf8')).mcpServers.s;
  expect(readFileSync(args[0], 'utf8')).toContain(join(oldBin, 'node'));

  for (const folder of [install, oldBin]) rmSync(folder, { recursive: true });
  await expect(run(command, [args[0], '--version'], newBin)).rejects.toThrow('no longer installed');
  const launcher = readFileSync(args[0], 'utf8');
  symlinkSync(CLI, join(newBin, 'toolway'));
  expect((await run(command, [args[0], '--version'], newBin)).stdout).toMatch(/^\d+\./);

  // As pnpm installs it.
  writeFileSync(args[0], launcher);
  rmSync(join(newBin, 'toolway'));
  writeFileSync(join(newBin, 'toolway'), `#!/bin/sh\nexec node '${CLI}' "$@"\n`, { mode: 0o755 });
  expect((await run(command, [args[0], '--version'], newBin)).stdout).toMatch(/^\d+\./);
});

test.each([
  [{ command: 'npx', args: ['-y', '@modelcontextprotocol/server-filesystem@2026.8.31', '.'] }, true],
  [{ command: 'uvx', args: ['mcp-server-git'] }, true],
  [{ command: 'uvx', args: ['mcp-server-git'], isolate: true }, false],
  [{ command: 'uvx', args: ['mcp-server-git-stateful'] }, false],
  [{ command: 'node', args: ['/src/mcp-server-memory'] }, false],
  [{ command: 'npx', args: ['@playwright/mcp'] }, false],
  [{ url: 'http://127.0.0.1:9/mcp' }, false],
])('windows may share %j: %s', async (s, expected) => {
  expect(isShareable((await loadConfig({ mcpServers: { s } })).servers[0])).toBe(expected);
});
