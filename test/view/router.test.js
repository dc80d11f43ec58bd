import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { estimateTokens } from '../../src/base/tokens/estimate.js';
import { definitionOf } from '../../src/catalog/tool.js';
import { signature } from '../../src/schema/signature.js';
import { impliedSteps } from '../../src/search/routing.js';
import { chooseMode } from '../../src/view/mode.js';
import { routeTools } from '../../src/view/router.js';
import { times } from '../results/support.js';
import { sharedToolway } from '../scripts/support.js';
import { connect, open, reference } from '../support/gateway.js';
import { replay } from '../support/replay.js';
import { tempDir } from '../support/temp.js';

const dir = tempDir();
const tool = (name, description, ...required) => ({
  name,
  description,
  inputSchema: {
    type: 'object',
    properties: Object.fromEntries(required.map((key) => [key, { type: 'string' }])),
    required,
  },
});
function server(name, ...tools) {
  writeFileSync(join(dir, name), JSON.stringify({ tools }));
  return replay(join(dir, name));
}

const git = server(
  'git',
  tool('git_status', 'Shows the working tree status'),
  tool('git_log', 'Shows the commit logs'),
  tool('git_create_branch', 'Creates a new branch'),
);
const chat = server(
  'chat',
  tool('post_message', 'Post a message', 'room_id', 'text'),
  ...times(60, (n) => tool(`admin_task_${n}`, `Runs upkeep number ${n}`)),
  tool('list_rooms', 'Gives every one'),
);
const it = sharedToolway(() => ({
  mcpServers: { git, chat, files: reference('filesystem', dir), memory: reference('memory') },
}));
const routed = async (prompt, options, view = it.toolway.view) => {
  await it.toolway.tools();
  return (await routeTools(view, prompt, options)).map(({ name }) => name);
};

describe('the router', () => {
  test.each([
    ['Copy the code in booking.txt to code.txt', ['files__read_text_file', 'files__write_file']],
    ['值班表.json 里周三是谁？', ['files__read_text_file']],
    ['Post a message that we are done', ['chat__post_message', 'chat__list_rooms']],
    ['Delete every retired service from the knowledge graph', ['memory__search_nodes', 'memory__delete_entities']],
  ])('offers the tools of every step: %s', async (prompt, names) => {
    expect(await routed(prompt)).toEqual(expect.arrayContaining(names));
  });

  test.each(['thanks!', 'Explain what a branch is.', '解释一下什么是知识图谱', 'Book a flight', ''])(
    'offers nothing for "%s"',
    async (prompt) => expect(await routed(prompt)).toEqual([]),
  );

  test("leaves work on code to a coding agent's own tools, and gives any other agent the files", async () => {
    const prompts = ['Convert the callbacks in upload.js to promises', 'TypeError: cannot read "map" at list.tsx:24'];
    for (const prompt of prompts) {
      expect(await routed(prompt, { hasCodeTools: true })).toEqual([]);
      expect(await routed(prompt)).toContain('files__read_text_file');
    }
  });

  test.each([
    ['what is https://github.com/acme/shop/issues/7 about?', 'get github issues'],
    ['先看 https://acme.feishu.cn/docx/Kx7Ld9aB 吧', 'get feishu docx'],
    ['https://gitlab.com/a/b/-/merge_requests/57#note_3', 'get gitlab merge_requests'],
  ])('reads what a link leads to: %s', (prompt, step) => expect(impliedSteps(prompt)).toContain(step));

  test('keeps to its budget, to the domains and to what the view allows', async () => {
    const prompt = 'Read notes.txt, commit it, run the upkeep and remember that in the knowledge graph';
    await it.toolway.tools();
    const tools = await routeTools(it.toolway.view, prompt);
    const size = estimateTokens(tools.map((one) => signature(one.name, definitionOf(one), one.kind)).join(''));
    expect([size > 1000, size <= 1520]).toEqual([true, true]);
    const servers = (names) => [...new Set(names.map((name) => name.split('__')[0]))];
    expect(servers(await routed(prompt, { domains: ['memory'] }))).toEqual(['memory']);
    expect(servers(await routed(prompt, {}, it.toolway.view.with({ domains: ['files'] })))).toEqual(['files']);
  });

  test('sends a local prompt to no embedding service, and does not wait for a silent one', async () => {
    const bodies = [];
    let answers = true;
    const service = createServer(async (request, response) => {
      const { input } = JSON.parse(Buffer.concat(await request.toArray()));
      bodies.push(...input);
      const data = input.map((text, index) => ({ index, embedding: [1, text.length % 7, text.length % 3] }));
      if (answers) response.setHeader('content-type', 'application/json').end(JSON.stringify({ data }));
    });
    await once(service.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => service.close().closeAllConnections());
    const embeddings = { baseUrl: `http://127.0.0.1:${service.address().port}`, model: 'm' };
    const toolway = await open({ mcpServers: { git }, search: { embeddings } });
    await toolway.tools();
    await toolway.ready();

    expect(await routed('status of zebra', { local: true }, toolway.view)).toContain('git__git_status');
    expect(bodies.join()).not.toContain('zebra');
    await routed('status of yak', {}, toolway.view);
    expect(bodies.join()).toContain('yak');
    answers = false;
    expect(await routed('status of gnu', { waitMs: 20 }, toolway.view)).toContain('git__git_status');
  });
});

describe('search', () => {
  test.each([
    ['What have I changed?', 'git__git_status'],
    ['哪些文件动过', 'git__git_status'],
    ['Bear in mind that I am vegan', 'memory__add_observations'],
    ['你还记得我的生日吗', 'memory__search_nodes'],
  ])('finds a tool for everyday words: %s', async (query, name) => {
    expect((await it.toolway.search(query)).map(({ tool }) => tool.name)).toContain(name);
  });

  test('knows that a shared verb is no match', async () => {
    expect((await it.toolway.search('create a pull request')).every(({ weak }) => weak)).toBe(true);
  });
});

describe('auto', () => {
  const wordy = (count) =>
    times(count, (n) => tool(`t${n}`, `Does a thing. ${'It is said at some length. '.repeat(25)}`));
  const terse = (count) => times(count, (n) => tool(`t${n}`, 'Does a thing.', 'first', 'second'));
  const chosen = (tools, wanted, unknown = []) => {
    const { mode, slim } = chooseMode({ mode: 'auto', slim: 'safe', ...wanted }, tools, unknown);
    return `${mode} ${slim}`;
  };

  test('lists every tool until finding them costs less, even than a list that is cached', () => {
    expect([wordy(25), wordy(100), terse(250), terse(600)].map((tools) => chosen(tools))).toEqual([
      'direct safe',
      'direct lean',
      'direct lean',
      'search safe',
    ]);
  });

  test("goes by toolBudget where there is one, and by the model's room", () => {
    expect(chosen(terse(600), { toolBudget: 100_000 })).toBe('direct safe');
    expect(chosen(terse(35), { toolBudget: 100 })).toBe('search safe');
    expect(chosen(terse(35), { maxTokens: 500 })).toBe('search safe');
  });

  test('chooses again when a slow server has listed its tools', async () => {
    const go = join(dir, 'go');
    const wait = `import { existsSync } from 'node:fs';
      while (!existsSync(${JSON.stringify(go)})) await new Promise((on) => setTimeout(on, 10));`;
    const slow = { ...git, args: ['--import', `data:text/javascript,${encodeURIComponent(wait)}`, ...git.args] };
    // A first list is waited for for some seconds, which the test skips.
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true, advanceTimeDelta: 20 });
    onTestFinished(() => vi.useRealTimers());
    const toolway = await open({ mcpServers: { git: { ...slow, protocol: 'legacy' } } });
    const making = toolway.toolset();
    await vi.advanceTimersByTimeAsync(10_000);
    const toolset = await making;
    expect([toolset.mode, toolset.definitions()[0].name]).toEqual(['search', 'search_tools']);
    writeFileSync(go, '');
    await toolway.catalog.upstream('git').lists.refreshing;
    expect([toolset.mode, toolset.definitions()[0].name]).toEqual(['direct', 'git__git_status']);
  });
});

test('a model is listed one way to do each thing, and can still call the others', async () => {
  const names = (definitions) => definitions.map(({ name }) => name).join(' ');
  const toolset = await it.toolway.toolset();
  expect(names(toolset.definitions())).toBe('search_tools describe_tools call_tool run_script read_result');
  const host = await connect({ mcpServers: { git }, mode: 'search', scripts: false });
  expect(names((await host.listTools()).tools)).toBe(
    'search_tools describe_tools call_read_tool call_tool call_batch read_result',
  );
  const batch = await toolset.execute('call_batch', { steps: [{ id: 'a', tool: 'git__git_log' }] });
  expect(batch.content[0].text).toContain('1 ok');
});

test('the statistics count the turns spent on searches and on briefs', async () => {
  const toolway = await open({ mcpServers: { git }, mode: 'search' });
  const toolset = await toolway.toolset();
  await toolset.execute('search_tools', { query: 'log' });
  await toolset.execute('describe_tools', { names: ['git__git_log'] });
  const brief = await toolset.execute('git__git_log', { words: times(9000, (n) => `word ${n}`) });
  await toolset.execute('read_result', { id: brief._meta['toolway/result'].id, limit: 1 });
  expect((await toolway.stats()).turns).toEqual({ searches: 2, reads: 1 });
});
