import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parse as parseToml, stringify as toToml } from 'smol-toml';
import { describe, expect, test, vi } from 'vitest';
import { checkHostEntries } from '../../src/cli/init/check.js';
import { syncHosts } from '../../src/cli/init/sync.js';
import { projectConfig } from '../../src/cli/project.js';
import { gatewayOf, helperOf } from '../../src/config/hosts/self.js';
import { writeFiles } from '../config/support.js';
import {
  CODEX,
  config,
  direct,
  edit,
  GEMINI,
  home,
  json,
  OPENCODE,
  project,
  read,
  run,
  serve,
  snapshot,
  url,
} from './init-support.js';

const CLAUDE = '.claude.json';
const files = { command: 'files' };
const memory = { command: 'memory' };
const codex = () => parseToml(read(CODEX)).mcp_servers;

describe.skipIf(process.platform === 'win32')('entries without a relay', () => {
  const HOSTS = () => ({
    [CLAUDE]: {
      mcpServers: { files: { ...files, timeout: 9000 } },
      projects: {
        [project]: { mcpServers: { memory } },
        [home]: { mcpServers: { memory }, hasTrustDialogAccepted: true },
      },
    },
    [CODEX]: toToml({ mcp_servers: { files, git: { command: 'git', env_vars: ['TOKEN'] } } }),
  });
  const forms = () =>
    [
      json(CLAUDE).mcpServers.files,
      ...Object.values(json(CLAUDE).projects).map(({ mcpServers }) => mcpServers.memory),
      codex().files,
      codex().git,
    ]
      .map((entry) => (helperOf(entry) ? 'http' : 'stdio'))
      .join(' ');

  test('are written where the host would run their helper, and --stdio is remembered', async () => {
    writeFiles(home, HOSTS());
    const before = snapshot();
    await run({ write: true });
    expect(forms()).toBe('http stdio http http stdio');
    const entry = json(CLAUDE).mcpServers.files;
    expect(entry).toEqual({ type: 'http', url: codex().files.url, headersHelper: expect.any(String), timeout: 9000 });
    expect(helperOf(entry).relay).toEqual({
      command: '/bin/sh',
      args: direct('claude-code', 'files'),
      env: { TOOLWAY_HOME: join(home, 'toolway') },
    });
    expect(await run({ write: true })).toContain('Nothing to change.');

    await run({ write: true, stdio: true });
    await run({ write: true });
    expect(forms()).toBe('stdio stdio stdio stdio stdio');
    await run({ write: true, stdio: false });
    expect(json(CLAUDE).mcpServers.files).toEqual(entry);
    await run({ undo: true });
    expect(snapshot()).toMatchObject(before);
  });

  test('are not written behind a proxy', async () => {
    vi.stubEnv('HTTPS_PROXY', 'http://127.0.0.1:9');
    writeFiles(home, HOSTS());
    await run({ write: true });
    expect(forms()).toBe('stdio stdio stdio stdio stdio');
  });

  test("become relays when the host's own settings name a proxy, which doctor finds", async () => {
    writeFiles(home, HOSTS());
    await run({ write: true });
    edit('.claude/settings.json', '{', '{ "env": { "HTTP_PROXY": "http://127.0.0.1:9" },');
    const { entries } = await checkHostEntries(config);
    expect(entries.find(({ entry }) => entry === 'files').faults).toMatchObject([
      { cause: expect.stringContaining('HTTP_PROXY') },
    ]);
    await run({ write: true });
    expect(forms()).toBe('stdio stdio stdio http stdio');
  });

  test('are checked and mended, and become a relay when their server needs a variable', async () => {
    writeFiles(home, HOSTS());
    await run({ write: true });
    const mended = json(CLAUDE).mcpServers.files;
    edit(CLAUDE, '/bin/sh', '/gone/node');
    expect((await checkHostEntries(config)).entries.flatMap(({ faults }) => faults)).toMatchObject([
      { cause: expect.stringContaining('/gone/node') },
    ]);
    edit(config, '"command": "files"', '"command": "files", "env": { "A": "${A}" }');
    await run({ write: true });
    expect(json(CLAUDE).mcpServers.files).toEqual(mended);
    expect(codex().files).toMatchObject({ args: direct('codex', 'files'), env_vars: ['A'] });
  });
});

test('one more entry has read_result, with scripts in Claude Code unless a hook must see every call', async () => {
  writeFiles(home, { [CLAUDE]: { mcpServers: { files } }, [CODEX]: toToml({ mcp_servers: { files } }) });
  const modes = () =>
    [json(CLAUDE).mcpServers.toolway, codex().toolway].map((entry) => gatewayOf(entry).mode).join(' ');
  await run({ write: true });
  expect(modes()).toBe('search direct');
  await run({ write: true, batches: true });
  expect(await run({ write: true })).toContain('Nothing to change.');
  expect(modes()).toBe('search search');
  await run({ write: true, batches: false });
  await run({ write: true });
  expect(modes()).toBe('direct direct');

  await run({ undo: true });
  writeFiles(home, { '.claude/settings.json': { hooks: { PreToolUse: [{ matcher: 'mcp__.*', hooks: [] }] } } });
  await run({ write: true });
  expect(modes()).toBe('direct direct');
});

test("the prompt hook is shown first, goes beside the user's own, and is taken out again", async () => {
  const mine = { hooks: [{ type: 'command', command: 'echo mine' }] };
  writeFiles(home, {
    [CLAUDE]: { mcpServers: { files } },
    '.claude/settings.json': { hooks: { UserPromptSubmit: [mine] } },
    [CODEX]: toToml({ mcp_servers: { files } }),
    [GEMINI]: { mcpServers: { files } },
    [OPENCODE]: { mcp: { files: { type: 'local', command: ['files'] } } },
  });
  const before = snapshot();
  expect(await run()).toMatch(/^(?!.*route --hook opencode).*gets no prompt hook yet/s);
  writeFiles(home, { '.config/opencode/node_modules/@opencode-ai/plugin/package.json': {} });
  expect(await run()).toMatch(/route --hook claude-code.*route --hook codex.*trusted it, with \/hooks/s);
  expect(snapshot()).toMatchObject(before);
  const hooks = () => [
    json('.claude/settings.json').hooks.UserPromptSubmit,
    json('.codex/hooks.json').hooks?.UserPromptSubmit,
    json(GEMINI).hooks?.BeforeAgent,
    json(OPENCODE).plugin,
  ];
  await run({ write: true });
  await run({ write: true });
  expect(hooks().map((list) => list.length)).toEqual([2, 1, 1, 1]);
  const plugin = new URL(json(OPENCODE).plugin[0]);
  expect(existsSync(plugin)).toBe(true);
  expect((await checkHostEntries(config)).waiting).toEqual([
    { host: 'Codex', caveat: expect.stringContaining('/hooks') },
  ]);
  await run({ write: true, hooks: false });
  await run({ write: true });
  expect(hooks()).toEqual([[mine], undefined, undefined, undefined]);
  await run({ undo: true });
  expect(snapshot()).toMatchObject(before);
  expect([snapshot()['.codex/hooks.json'], existsSync(plugin)]).toEqual([undefined, false]);
});

describe('what release 0.1.0 wrote', () => {
  const sha = (text) => createHash('sha256').update(text).digest('hex');
  const slack = { type: 'http', url, oauth: { clientId: 'a', callbackPort: 3118 } };
  const helped = { url: `${url}/helped`, http_headers_helper: 'print-headers' };
  const local = ({ command }) => ({ type: 'local', command: [command] });

  /** Leaves the files, journals and backups as that release's `init --write` did, and returns the files as they were. */
  function initAsBefore() {
    // That release is still installed elsewhere.
    writeFiles(home, { 'old/toolway.js': '' });
    const serve = (...flags) => [join(home, 'old/toolway.js'), 'serve', '--shared', '--config', config, ...flags];
    const direct = (name) => serve('--domain', name, '--no-prefix', '--mode', 'direct');
    const relay = (args) => ({
      command: process.execPath,
      args,
      env: { TOOLWAY_HOME: join(home, 'toolway') },
    });
    const moves = {
      [CLAUDE]: ['mcpServers', {}, { slack }, { slack: { type: 'stdio', ...relay(direct('slack')) } }],
      [CODEX]: [
        'mcp_servers',
        {},
        { git: { command: 'git', enabled_tools: ['log'] }, helped },
        {
          git: { ...relay(direct('git')), enabled_tools: ['log'] },
          helped: { ...relay(direct('helped')), http_headers_helper: 'print-headers' },
        },
      ],
      [GEMINI]: ['mcpServers', {}, { files: { ...files, trust: true }, memory }, { toolway: relay(serve()) }],
      [OPENCODE]: [
        'mcp',
        { permission: { fs_write: 'deny' } },
        { fs: local(files) },
        { toolway: { type: 'local', command: [process.execPath, ...serve()] } },
      ],
    };
    const originals = {};
    for (const [name, [key, rest, before, after]] of Object.entries(moves)) {
      const [was, is] = [before, after].map((servers) =>
        (name === CODEX ? toToml : JSON.stringify)({ ...rest, [key]: servers }),
      );
      const [file, backup] = [join(home, name), `toolway/state/init/backups/${sha(name)}`];
      const changes = Object.keys({ ...after, ...before }).map((entry) => ({
        path: [key, entry],
        before: before[entry],
        after: after[entry],
      }));
      const journal = { version: 1, file, steps: [{ backup: join(home, backup), written: sha(is), changes }] };
      writeFiles(home, {
        [name]: is,
        [backup]: was,
        [`toolway/state/init/journals/${sha(file).slice(0, 16)}.json`]: journal,
      });
      originals[name] = was;
    }
    const mcpServers = {
      slack: { url, type: 'http', oauth: { clientId: 'a' } },
      git: { command: 'git', includeTools: ['log'] },
      helped: { url: helped.url, type: 'http' },
      files,
      memory,
    };
    writeFiles(home, {
      'toolway/toolway.json': { mcpServers },
      'toolway/state/init/imports.json': {
        version: 1,
        placed: Object.fromEntries(Object.keys(mcpServers).map((name) => [sha(name), name])),
      },
      '.gemini/mcp-server-enablement.json': { memory: { enabled: false } },
    });
    return originals;
  }

  test('is undone as it is', async () => {
    const originals = initAsBefore();
    await run({ undo: true });
    expect(snapshot()).toMatchObject(originals);
  });

  test('gets the rules, trust and settings that it lost, and is still undone byte for byte', async () => {
    const originals = initAsBefore();
    expect(await run({ write: true })).toMatch(
      /helped goes back to its host.*memory goes back to its host, as it is switched off/s,
    );
    const { mcpServers, policies } = json(config);
    expect(mcpServers.slack.oauth).toEqual({ clientId: 'a', redirectUri: 'http://localhost:3118/callback' });
    expect(codex()).toEqual({
      git: expect.objectContaining({ enabled_tools: ['log'] }),
      helped,
      toolway: expect.anything(),
    });
    expect(json(GEMINI).mcpServers).toMatchObject({
      memory,
      toolway: { trust: true, args: expect.arrayContaining(serve('gemini-cli', '--policy', 'gemini-cli-trusted')) },
    });
    expect([CLAUDE, CODEX, GEMINI].map(read).join()).not.toContain('old/toolway.js');
    expect(json(OPENCODE).mcp.toolway.command.join(' ')).toContain('--policy opencode');
    const others = { 'slack__*': 'block', 'git__*': 'block', 'helped__*': 'block' };
    expect(policies).toEqual({
      'gemini-cli-trusted': { tools: { '*': 'ask', 'files__*': 'allow', 'memory__*': 'block', ...others } },
      opencode: { tools: { files__write: 'block', 'fs__*': 'block', 'memory__*': 'block', ...others } },
    });
    expect(await run({ write: true })).toContain('Nothing to change.');
    await run({ undo: true });
    expect(snapshot()).toMatchObject(originals);
  });

  test('is migrated once, by whichever command comes first', async () => {
    initAsBefore();
    await syncHosts(config);
    const ledger = json('toolway/state/init/imports.json');
    expect(ledger).toMatchObject({ unlinked: [], imported: { [config]: Object.keys(json(config).mcpServers) } });
    expect(ledger.placed).toBeUndefined();
    expect(ledger.links.map(({ name, as }) => `${name}=${as}`).sort()).toEqual([
      'files=files',
      'fs=files',
      'git=git',
      'helped=helped',
      'memory=memory',
      'slack=slack',
    ]);
    edit(config, /,\s*"redirectUri": "[^"]*"/, '');
    await run();
    expect(json(config).mcpServers.slack.oauth).toEqual({ clientId: 'a' });
  });

  test("keeps every server while a host's file can't be read, and links that file later", async () => {
    initAsBefore();
    const opencode = read(OPENCODE);
    writeFiles(home, { [OPENCODE]: '{', [CLAUDE]: { mcpServers: {} } });
    await run({ write: true });
    expect(Object.keys(json(config).mcpServers)).toContain('slack');
    writeFiles(home, { [OPENCODE]: opencode });
    await run({ write: true });
    expect(json(config).policies.opencode.tools).toMatchObject({ files__write: 'block' });
  });

  test('without --write, in any project, is not imported again after the user has edited it', async () => {
    const other = join(home, 'other');
    const [hostFile, own] = [join(other, '.mcp.json'), projectConfig(config, other)];
    const edited = JSON.stringify({ mcpServers: { files: { command: 'edited' } } });
    writeFiles(home, {
      'other/.mcp.json': { mcpServers: { files } },
      [relative(home, own)]: `// The servers of the project ${JSON.stringify(other)}\n${edited}`,
      'toolway/state/init/imports.json': {
        version: 1,
        placed: { [sha(JSON.stringify([own, hostFile, ['mcpServers'], 'files', files]))]: 'files' },
      },
    });
    await run();
    process.cwd.mockReturnValue(other);
    await run({ write: true, stdio: true });
    expect([Object.keys(json(own).mcpServers), json(hostFile).mcpServers.files.args]).toEqual([
      ['files'],
      expect.arrayContaining([own, '--domain', 'files']),
    ]);
  });
});
