import { expect, test } from 'vitest';
import { fixture } from '../support/fixture.js';
import { connect, textOf } from '../support/gateway.js';
import { attached, talker } from './support.js';

test('/metrics holds the three tables, and no label that a caller chose', async () => {
  const { call, get, host } = await attached({
    mcpServers: { t: talker(), gone: { command: 'no-such-program' } },
    mode: 'search',
  });
  await host.listTools();
  for (const name of ['t__ok', 't__ok', 't__fail', 't__madeup', 'gone__madeup']) await call('call_tool', { name });
  await call('gone__madeup');

  const response = await get('/metrics');
  const text = await response.text();
  expect(response.headers.get('content-type')).toMatch(/^text\/plain; version=0.0.4/);
  expect(text.split('\n')).toEqual(
    expect.arrayContaining([
      'toolway_connections{server="t"} 1',
      'toolway_calls_total{server="t",tool="t__ok",outcome="ok"} 2',
      'toolway_calls_total{server="t",tool="t__fail",outcome="tool_error"} 1',
      'toolway_call_duration_seconds_bucket{server="t",tool="t__ok",le="+Inf"} 2',
      'toolway_replies_total{tool="(failures)"} 3',
      'toolway_tool_lists_total 1',
    ]),
  );
  expect(text).not.toContain('madeup');
});

test('the dashboard’s data groups calls by request or trace, and its search is the model’s', async () => {
  const { call, get } = await attached({ mcpServers: { f: fixture() }, mode: 'search' });
  const meta = { traceparent: `00-${'ab'.repeat(16)}-${'cd'.repeat(8)}-01` };
  const found = await call('search_tools', { query: 'recent orders' }, meta);
  await call('call_read_tool', { name: 'f__orders', arguments: { count: 2000 } }, meta);
  const wait = { tool: 'f__wait', arguments: { ms: 30 } };
  await call('call_batch', {
    steps: [
      { id: 'a', ...wait },
      { id: 'b', ...wait, after: ['a'] },
    ],
  });
  const { text } = await (await get('/api/search?q=recent+orders')).json();
  expect(text).toBe(textOf(found).replace(/\n\nNothing has run yet.*/, ''));

  const { traces, timeline, stats } = await (await get('/api/overview')).json();
  expect(traces.map(({ spans }) => spans.map(({ tool }) => tool))).toEqual([
    ['call_batch', 'f__wait', 'f__wait'],
    ['search_tools', 'f__orders'],
  ]);
  const [, a, b] = traces[0].spans;
  expect(b.offsetMs).toBeGreaterThan(a.offsetMs + 25);
  expect(traces[1].spans[1].tokens.before).toBeGreaterThan(20 * traces[1].spans[1].tokens.after);
  expect(timeline.points.reduce((sum, { calls }) => sum + calls, 0)).toBe(3);
  expect(stats.tokens.lookups.replies).toBe(1);

  for (const path of ['/dashboard/..%2fpackage.json', '/dashboard/missing.js', '/api/other'])
    expect((await get(path)).status).toBe(404);
});

test('with clients, data needs a token, and a client with rules sees only its own part', async () => {
  const clients = {
    ops: { token: 'ops-token-0123456789', admin: true },
    shop: { token: 'shop-token-0123456789', domains: ['f'], readOnly: true },
  };
  const { call, get, url } = await attached(
    { mcpServers: { f: fixture(), hidden: talker() }, clients },
    { token: clients.ops.token },
  );
  for (const name of ['hidden__ok', 'f__increment', 'f__media']) await call(name);
  const shop = await connect(`${url}/mcp`, { token: clients.shop.token });
  await shop.listTools();
  await shop.callTool({ name: 'f__echo', arguments: { message: 'hi' } });
  await shop.callTool({ name: 'f__increment' }).catch(() => {});

  const paths = ['/metrics', '/api/overview', '/api/catalog', '/api/search?q=ok+increment+counter', '/api/search'];
  for (const path of paths)
    expect([(await get(path, '')).status, (await get(path, 'wrong')).status]).toEqual([401, 401]);
  expect((await get('/', '')).status).toBe(200);

  const read = (token) => Promise.all(paths.map(async (path) => (await get(path, token)).text()));
  const [all, own] = await Promise.all([read(clients.ops.token), read(clients.shop.token)]);
  for (const text of own) expect(text).not.toMatch(/hidden|increment|"ops"/);
  for (const text of all) expect(text).toContain('hidden');
  expect(JSON.parse(all[1]).stats.calls).toHaveLength(4);
  expect(JSON.parse(own[1])).toMatchObject({
    stats: { calls: [{ tool: 'f__echo' }], tokens: { definitions: { lists: 1 } } },
    traces: [{ spans: [{ tool: 'f__echo' }] }],
  });
});
