import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { textResult } from '../../src/base/mcp.js';
import { estimateTokens } from '../../src/base/tokens/estimate.js';
import { fromTables, toTables } from '../../src/results/rows/json.js';
import { sharedToolway } from '../scripts/support.js';
import { typed } from '../scripts/typed-server.js';
import { connect, reference } from '../support/gateway.js';
import { tempDir } from '../support/temp.js';
import { open, origin, textOf, times } from './support.js';

const dir = tempDir();
const it = sharedToolway(() => ({ mcpServers: { t: typed, files: reference('filesystem', dir) } }));
const shown = (result, args) => it.execute('t__list', { result, ...args });

const ROWS = times(60, (id) => ({ id, name: `Customer ${id}`, code: `${id}`, note: id % 2 ? null : 'a|b\n' }));
const JSON_ROWS = JSON.stringify(ROWS);

describe('records that pass whole', () => {
  const python = JSON_ROWS.replaceAll('"', "'").replaceAll('null', 'None');
  const blocks = ROWS.map((row) => ({ type: 'text', text: JSON.stringify(row, null, 2) }));

  test.each([
    ['JSON', textResult(JSON.stringify(ROWS, null, 2)), ROWS],
    ["Python's spelling", textResult(python), ROWS],
    ['a block for each, and a copy', { content: blocks, structuredContent: { result: ROWS } }, ROWS],
    ['a page', textResult(JSON.stringify({ items: ROWS, next: 'b' })), { items: ROWS, next: 'b' }],
  ])('come as rows: %s', async (_, result, value) => {
    const reply = await shown(result);
    expect(textOf(reply)).toContain(
      '60 records, as rows below their keys:\nid|name|code|note\n0|Customer 0|"0"|"a|b\\n"',
    );
    expect([JSON.parse(fromTables(textOf(reply))), reply.structuredContent]).toEqual([value, undefined]);
  });

  test('keep the spelling of numbers, and lose that of escapes', async () => {
    const row = '{"identifier": 9007199254740993, "amount": 1.50, "city": "\\u676d\\u5dde"}';
    expect(textOf(await shown(textResult(`[${times(40, () => row)}]`)))).toContain('\n9007199254740993|1.50|杭州\n');
  });

  test('a table loses nothing', () => {
    const awkward = fc.constantFrom(
      '',
      ' ',
      '1',
      'null',
      '|',
      '"',
      '[x',
      '\\',
      '\n',
      '4 records, as rows below their keys:',
    );
    const text = fc.oneof(awkward, fc.string());
    const cell = fc.oneof(text, fc.jsonValue({ maxDepth: 2 }));
    const tables = fc
      .uniqueArray(text, { minLength: 1, maxLength: 4 })
      .map((keys) => fc.record(Object.fromEntries(keys.map((key) => [key, cell])), { requiredKeys: keys.slice(0, 3) }))
      .chain((record) => fc.array(record, { minLength: 4, maxLength: 7 }));
    const values = fc.oneof(tables, fc.record({ 'a": 1': tables, more: cell, rows: tables }));
    const holds = (value) => {
      const json = JSON.stringify(value);
      expect(JSON.parse(fromTables(toTables(json)))).toEqual(JSON.parse(json));
    };
    fc.assert(fc.property(values, holds), { seed: 27, numRuns: 300 });
  });

  test.each([
    ['few', textResult(JSON.stringify(ROWS.slice(0, 5)))],
    ['read from a path', textResult(JSON_ROWS), { filePath: '/srv/orders' }],
    ['named like a file', textResult(JSON_ROWS), { key: 'exports/orders.json' }],
    ['ended like a file', textResult(`${JSON_ROWS}\n`)],
    ['JSON Lines', textResult(ROWS.map((row) => JSON.stringify(row)).join('\n'))],
    ['given a key twice', textResult(JSON_ROWS.replace('"id":7', '"id":7,"id":8'))],
    ['a resource', { content: [{ type: 'resource', resource: { uri: 'a:b', text: JSON_ROWS } }] }],
    ['beside other data', { ...textResult(JSON_ROWS), structuredContent: { total: 900 } }],
  ])('stay as they are if they are %s', async (_, result, args) => {
    expect(await shown(result, args)).toEqual(result);
  });

  test('reach a program as they were sent', async () => {
    const result = { ...textResult(JSON_ROWS), structuredContent: { rows: ROWS } };
    const client = await connect({ mcpServers: { t: typed } }, { args: ['--briefs', 'off'] });
    expect(await client.callTool({ name: 't__plain', arguments: { result } })).toEqual(result);
    expect(await it.toolway.call('t__plain', { result })).toEqual(result);
  });
});

test('a file comes once and byte for byte, and its copy does not get it briefed', async () => {
  const text = JSON.stringify(
    times(130, (id) => ({ id, name: `Customer ${id}`, total: id / 4 })),
    null,
    2,
  );
  expect(estimateTokens(text)).toBeGreaterThan(3000);
  writeFileSync(join(dir, 'orders'), text);
  expect(await it.execute('files__read_text_file', { path: join(dir, 'orders') })).toEqual(textResult(text));
  for (const structuredContent of [{ content: text }, { rows: JSON.parse(text) }]) {
    const result = { ...textResult(text), structuredContent };
    expect(await open().brief(result, origin)).toBe(result);
  }
});

describe('a brief for a known request', () => {
  const briefFor = async (request, text, config) =>
    textOf(await open(config).brief(textResult(text), { ...origin, request }));
  const orders = JSON.stringify(
    times(1000, (n) => ({
      id: 5000 + n,
      customer: `c${n % 200}`,
      status: n % 3 ? 'paid' : 'refunded',
      city: n === 700 ? '厦门' : '杭州',
    })),
  );

  test('has every record that holds its words, and counts them', async () => {
    const brief = await briefFor('In orders.json, which refunds did the customer c17 get?', orders);
    expect(brief).toContain('For the request: 1 record with "c17" and "refunds":\n[417] {"id":5417,');
    expect(brief).not.toContain('c170');
    expect(await briefFor('厦门的订单是哪个？', orders)).toContain('1 record with "厦门":\n[700]');
  });

  test('says when it shows only the first, and keeps to the budget', async () => {
    const brief = await briefFor('refunded orders', orders, { maxTokens: 900 });
    expect(brief).toMatch(/334 records with "refunded"; the first \d+:\nid\|customer/);
    expect(estimateTokens(brief)).toBeLessThanOrEqual(900);
  });

  test('has the lines of a text that match, and nothing if none does', async () => {
    const text = times(4000, (n) =>
      n === 2500 ? 'The cookie is signed with the secret.' : `The part ${n} is of no note.`,
    ).join('\n');
    expect(await briefFor('How is the cookie signed?', text)).toContain('\n2501: The cookie is signed');
    expect(await briefFor('What (is) the [weather]* like?', text)).not.toContain('For the request');
  });

  test('is what a toolset with a query gives', async () => {
    const toolset = await it.toolway.toolset({ query: 'What did c17 order?' });
    expect(textOf(await toolset.execute('t__plain', { result: textResult(orders) }))).toContain('5 records with "c17"');
  });
});
