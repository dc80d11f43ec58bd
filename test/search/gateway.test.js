// Search as hosts, programs and the CLI meet it. The servers replay their tool lists, and the hub is a stand-in.

import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { command } from '../support/command.js';
import { configFile, connect, open, startHttp, textOf } from '../support/gateway.js';
import { replay } from '../support/replay.js';
import { tempDir } from '../support/temp.js';
import { hub, TOOLS, tool } from './support.js';
import { TINY_MODEL } from './tiny-model.js';

const FAMILIES = ['ads', 'ops'].flatMap((family) =>
  ['list', 'pause', 'resume', 'report', 'archive', 'audit', 'tag', 'price'].map((verb) =>
    tool('acme', `${family}_${verb}`, `${verb} ${family}`),
  ),
);

function server(name, more) {
  const inputSchema = { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] };
  const own = [...TOOLS, ...FAMILIES].filter((each) => each.server === name);
  const file = join(tempDir(), 'tools.json');
  writeFileSync(
    file,
    JSON.stringify({ tools: own.map(({ name, description }) => ({ name, description, inputSchema })) }),
  );
  return { ...replay(file), ...more };
}

const config = (more) => ({
  mode: 'search',
  mcpServers: { files: server('files'), sky: server('sky', { description: 'Forecasts' }), acme: server('acme') },
  domains: { watch: { description: 'Keeping an eye out', tools: ['acme__*_report', 'sky__*'] } },
  ...more,
});

const search = async (host, args) => textOf(await host.callTool({ name: 'search_tools', arguments: args }));
/** What a host would be offered, with no gateway process. */
async function inProcess(settings) {
  const toolset = await (await open(settings)).toolset();
  return {
    listTools: async () => ({ tools: toolset.definitions() }),
    callTool: (call) => toolset.execute(call.name, call.arguments),
  };
}

const found = (reply) => reply.match(/\w+__\w+(?=\()/g) ?? [];

beforeEach(() => {
  vi.stubEnv('TOOLWAY_HOME', tempDir()).stubEnv('NO_PROXY', '127.0.0.1').stubEnv('no_proxy', '127.0.0.1');
});
afterEach(() => vi.unstubAllEnvs());

describe('domains', () => {
  test('are listed, searched one at a time, and named when nothing matches', async () => {
    const host = await inProcess(config());
    const overview = 'files, sky (Forecasts), acme, watch (Keeping an eye out)';
    expect((await host.listTools()).tools[0].description).toContain(overview);
    expect((await search(host, {})).split('\n')).toEqual([
      'files (3 tools): read_file, write_file, listDirectory',
      'sky (1 tool): Forecasts',
      'acme (16 tools): ads_list, ads_pause, ads_resume, ads_report, …',
      'watch (3 tools): Keeping an eye out',
    ]);
    expect(await search(host, { domain: 'acme' })).toMatch(/starts with acme__\nads: ads_list, .*\nops: ops_list, /);
    expect(found(await search(host, { domain: 'sky' }))).toEqual(['sky__get_forecast']);
    expect((await search(host, { domain: 'watch' })).match(/\w+__\w+/g).sort()).toEqual([
      'acme__ads_report',
      'acme__ops_report',
      'sky__get_forecast',
    ]);
    expect(found(await search(host, { query: 'pause ads' }))[0]).toBe('acme__ads_pause');
    expect(found(await search(host, { query: 'pause ads', domain: 'watch' }))).toEqual(['acme__ads_report']);
    expect(await search(host, { query: 'juggle oranges' })).toMatch(/^Nothing matches well\./);
    expect(await search(host, { query: 'juggle oranges' })).toContain(overview);
    expect(await search(host, { domain: 'wach' })).toMatch(/wach.*watch/s);
  });

  test('are offered alone by --domain and /mcp/DOMAIN', async () => {
    const file = configFile(config());
    const { url } = await startHttp(file);
    const query = 'write_file, ads_pause, ads_report';
    for (const host of [await connect(`${url}/mcp/watch`), await connect(file, { args: ['--domain', 'watch'] })]) {
      expect(found(await search(host, { query })).sort()).toEqual(['acme__ads_report', 'acme__ops_report']);
      expect(await search(host, {})).not.toMatch(/files|pause/);
      const described = await host.callTool({ name: 'describe_tools', arguments: { names: ['files__read_file'] } });
      expect(described.isError).toBe(true);
    }
    const { stdout } = await command(['search', query, '--config', file, '--domain', 'watch', '--json']);
    expect(JSON.parse(stdout).map(({ name }) => name)).toEqual(['acme__ads_report', 'acme__ops_report']);
  });

  test('a server that fails is named, not left out in silence', async () => {
    const toolway = await open({
      mode: 'search',
      mcpServers: { sky: server('sky'), gone: { command: 'no-such-program' } },
    });
    const reply = textOf(await (await toolway.toolset()).execute('search_tools', { query: 'weather' }));
    expect(reply).toMatch(/sky__get_forecast.*Not included: gone, which failed/s);
  });
});

test('a reply has the signatures of the best hits, then the names of the next, and how to go on', async () => {
  const toolset = await (await open(config())).toolset();
  const reply = async (args) => textOf(await toolset.execute('search_tools', args));
  const paragraphs = (await reply({ query: 'ads' })).split('\n\n');
  expect(paragraphs.pop()).toMatch(/^Nothing has run yet.* call call_tool now/);
  const named = paragraphs.pop().match(/\w+__\w+/g);
  expect(found(paragraphs.join())).toHaveLength(5);
  expect(named).toEqual(found(await reply({ query: 'ads', limit: 25 })).slice(5));
  expect(await reply({ query: 'ads_list, ads_tag', limit: 1 })).not.toContain('Also');
});

describe("a small model's slips", () => {
  const reply = async (name, args) => textOf(await (await (await open(config())).toolset()).execute(name, args));

  test('a search of a small domain for a value gives all its tools', async () => {
    const [all, searched] = [{ domain: 'files' }, { domain: 'files', query: '海棠计划' }];
    const names = found(await reply('search_tools', searched));
    expect(names).toContain('files__read_file');
    expect(names).toEqual(found(await reply('search_tools', all)));
  });

  test("read_result with a file's name says that it reads no files", async () => {
    expect(await reply('read_result', { id: 'notes.txt', jq: '.', grep: 'a' })).toContain('use another tool');
    expect(await reply('read_result', { id: 'r1234567890' })).toContain('Copy the id from the brief');
  });

  test('a meta tool through call_tool is not said to be missing', async () => {
    expect(await reply('call_tool', { name: 'search_tools' })).toBe(
      'Call search_tools directly, as a tool of its own.',
    );
  });

  test('a made-up function in a script is answered with the way to call a tool', async () => {
    expect(await reply('run_script', { code: 'graph.add("a")' })).toContain('await tools.NAME(args)');
  });
});

test('a call does not change what a later search finds', async () => {
  const toolset = await (await open(config())).toolset();
  const reply = async () => textOf(await toolset.execute('search_tools', { query: 'look at what is in a file' }));
  const before = await reply();
  await toolset.execute('call_tool', { name: 'files__write_file', arguments: { id: '1' } });
  expect([found(before)[0], await reply()]).toEqual(['files__read_file', before]);
});

test('a good hit starts its server, and a weak one starts none', async () => {
  const settings = config({ store: 'files' });
  const first = await open(settings);
  await first.tools();
  await first.close();

  const toolway = await open(settings);
  const toolset = await toolway.toolset();
  const started = () => toolway.servers().flatMap(({ name, state }) => (state === 'idle' ? [] : name));
  const weak = await toolset.execute('search_tools', { query: 'which famous violinist never kept a diary file' });
  expect(textOf(weak)).toMatch(/^Nothing matches well. The nearest:\s.*files__/s);
  expect(started()).toEqual([]);
  await toolset.execute('search_tools', { query: 'weather forecast' });
  await expect.poll(() => toolway.servers().find(({ name }) => name === 'sky').state).toBe('connected');
  expect(started()).toEqual(['sky']);
});

test('a config that is edited is searched as it now is', async () => {
  const sky = server('sky');
  const toolway = await open({ mcpServers: { sky } });
  expect(await toolway.search('umbrella')).toEqual([]);
  await toolway.runtime.reload(
    toolway.catalog,
    await loadConfig({ mcpServers: { sky: { ...sky, tools: { '*': { keywords: ['umbrella'] } } } } }),
  );
  expect((await toolway.search('umbrella')).map((hit) => hit.tool.name)).toEqual(['sky__get_forecast']);
});

describe('the model', () => {
  beforeEach(() => vi.stubEnv('TOOLWAY_EMBEDDINGS', undefined).stubEnv('TOOLWAY_MODELS', tempDir()));

  test('is fetched by the first search, which says that keywords answer meanwhile', async () => {
    const held = [];
    const asked = await hub((file, _, response) => file === 'tokenizer.json' && held.push(response));
    const host = await inProcess(config({ search: { embeddings: { model: 'acme/tiny' } } }));
    await host.listTools();
    await search(host, { domain: 'sky' });
    await host.callTool({ name: 'call_tool', arguments: { name: 'sky__get_forecast', arguments: { id: '1' } } });
    expect(asked).toEqual([]);
    // A search waits some seconds for the model.
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
    const hurry = setInterval(() => held.length && vi.advanceTimersByTime(1000), 20);
    const [known, unknown] = await Promise.all(['weather', 'umbrella'].map((query) => search(host, { query })));
    clearInterval(hurry);
    vi.useRealTimers();
    expect(known).toMatch(/sky__get_forecast.*keywords alone.*search again/s);
    expect(unknown).toMatch(/^These results go by keywords alone/);

    await vi.waitUntil(() => held.length, 20_000);
    held[0].end(TINY_MODEL['tokenizer.json']);
    await expect.poll(() => search(host, { query: 'umbrella' })).toMatch(/^.*\nsky__get_forecast/);
    expect(await search(host, { query: 'umbrella' })).not.toContain('keywords alone');
    expect(readdirSync(process.env.TOOLWAY_MODELS)).toEqual(['acme']);
  });

  test('is missed once, however many hosts search', async () => {
    await hub((_file, _request, response) => response.writeHead(403).end());
    const { url, log } = await startHttp(config());
    for (const host of [await connect(`${url}/mcp`), await connect(`${url}/mcp/watch`)]) {
      expect(await search(host, { query: 'umbrella' })).toMatch(/^Nothing matches well/);
      expect(found(await search(host, { query: 'weather' }))).toEqual(['sky__get_forecast']);
    }
    await expect.poll(() => log().match(/keywords alone.*HF_ENDPOINT/g)).toHaveLength(1);
  });

  test('is waited for by the CLI, which can also take it from a folder', async () => {
    const asked = await hub();
    const run = (model) =>
      command(['search', 'umbrella', '--config', configFile(config({ search: { embeddings: { model } } }))]);
    expect(found((await run('acme/tiny')).stdout)[0]).toBe('sky__get_forecast');
    expect(readdirSync(join(process.env.TOOLWAY_HOME, 'cache/vectors'))).toHaveLength(1);
    asked.length = 0;
    const { stdout, ...rest } = await run(join(process.env.TOOLWAY_MODELS, 'acme/tiny@main'));
    expect([found(stdout)[0], rest, asked]).toEqual(['sky__get_forecast', { status: 0, stderr: '' }, []]);
  });
});
