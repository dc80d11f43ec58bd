import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { WorkerPool } from '../../src/base/threads/jobs.js';
import { Turns } from '../../src/base/threads/turns.js';
import { estimateTokens, loadTokenCounter } from '../../src/base/tokens/estimate.js';
import { fitsJq } from '../../src/results/query/jq-memory.js';
import { queryValues } from '../../src/results/query/query.js';
import { membersOf, toRows } from '../../src/results/rows/json.js';
import { readResult } from '../../src/view/meta/read-result.js';
import { briefed, joined, orders, pagesOf, textOf, times } from './support.js';

describe('jq', () => {
  test.each([
    ['{"a":[1,9007199254740993]}', '.a[]', [1, 9007199254740993n]],
    ['{"a":1}\n{"a":2}\n', '.a', [1, 2]],
    ['a,b\n1,x\n,y', '.[].a', [1, null]],
    [' Hello, world\nBye, world\n', '.', [' Hello, world\nBye, world\n']],
    ['Created: {"id":1}', 'type', ['object']],
    ['One.\nTwo.\nFor example: {"id":1}', 'type', ['string']],
    ['{"a":1}\n{"a":2}\n{"b":3}', 'length', [3]],
    ['{"a":1}\n{"a":2}', '[., inputs] | length', [2]],
    ['{"a":1}\n{"a":2}', 'select(.a > 1).a', [2]],
    ['', '.', ['']],
    ['{}', 'empty', []],
    ['{}', '-1', [-1]],
    ['{}', '$ENV.TOOLWAY_HOME', [null]],
  ])('on %j, %s', async (text, filter, outputs) => {
    expect(await queryValues(text, filter)).toEqual(outputs);
  });

  test.each([
    ['{}', '.[', /syntax error/],
    ['plain words', '.a', /Cannot index string.*not JSON/],
    ['{"a":1}\n{"a":{"b":2}}', '.a.b', /Cannot index number/],
  ])('on %j, %s is refused with the cause', async (text, filter, message) => {
    await expect(queryValues(text, filter)).rejects.toMatchObject({
      code: 'invalid_arguments',
      message: expect.stringMatching(message),
    });
  });

  test('is stopped at the memory limit, and works again', async () => {
    await expect(queryValues('1', 'def f: 1 + f; f')).rejects.toMatchObject({ code: 'limit_exceeded' });
    expect(await queryValues('1', '. + 1')).toEqual([2]);
  });

  test('has more than its usual 256 MB for a large input', async () => {
    expect(await queryValues(`[${'{},'.repeat(800_000)}{}]`, 'length')).toEqual([800_001]);
  });

  test('is not offered for data that it cannot load', () => {
    const rows = (count) => Array(count).fill({ id: 1, name: 'Customer 1', status: 'paid', note: 'lorem ipsum dolor' });
    expect([fitsJq(rows(700_000)), fitsJq({ rows: rows(2_000_000) })]).toEqual([true, false]);
  });

  test("leaves a thread for others while one batch's filters run away", async () => {
    const stop = new AbortController();
    let ended = 0;
    const runaways = times(9, () => queryValues('1', 'until(false; .)', stop.signal, 'ann').catch(() => ended++));
    expect(await queryValues('1', '. + 1', new AbortController().signal, 'ann')).toEqual([2]);
    expect(ended).toBe(0);
    stop.abort();
    await Promise.all(runaways);
  });

  test('is stopped when its answer has no end', async () => {
    await expect(queryValues('1', 'repeat("x" * 99999)')).rejects.toThrow(/answer is over 32 MB|took over 10 s/);
  });

  test('is stopped at the time limit or by its caller, whether it runs or waits', async () => {
    const pool = new WorkerPool('query', { size: 1, timeLimitMs: () => 700 });
    const endless = { text: '1', jq: 'until(false; .)' };
    const runs = [
      pool.run(endless),
      pool.run(endless, { signal: AbortSignal.timeout(50) }),
      pool.run(endless, { signal: AbortSignal.abort() }),
    ];
    const codes = await Promise.all(runs.map((run) => run.catch(({ code }) => code)));
    expect(codes).toEqual(['limit_exceeded', 'cancelled', 'cancelled']);
    await expect(pool.run(endless, { signal: AbortSignal.timeout(50) })).rejects.toMatchObject({ code: 'cancelled' });
  });

  test('answers more queries at once than it has threads', async () => {
    expect((await Promise.all(times(20, (n) => queryValues(`${n}`, '.')))).flat()).toEqual(times(20, (n) => n));
  });

  test('keeps a process alive for its answer, and no longer', async () => {
    const script = `
      import { Briefs } from 'toolway/results';
      const briefs = new Briefs();
      const brief = await briefs.brief({ content: [{ type: 'text', text: JSON.stringify(Array(99999).fill(1)) }] });
      const { id } = brief._meta['toolway/result'];
      for (const jq of ['length', 'add']) console.log((await briefs.read({ id, jq })).content[0].text.split('\\n')[0]);`;
    const run = promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], { timeout: 30_000 });
    expect((await run).stdout).toBe('99999\n99999\n');
  });
});

test('no client holds every thread, and clients that wait take turns', async () => {
  const turns = new Turns(4);
  const entered = [];
  const ends = [];
  const ask = (client) => turns.take({ client }).then((end) => [entered.push(client), ends.push(end)]);
  for (const client of 'aaaaaaaabbbc') ask(client);
  await new Promise(setImmediate);
  expect(entered.join('')).toBe('aaab');
  for (const _ of times(3, () => 0)) {
    ends.shift()();
    await new Promise(setImmediate);
  }
  expect(entered.slice(4).toSorted().join('')).toBe('abc');
});

test('rows hold all that their records do', () => {
  const cell = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom('', '12', 'null', 'a|b', ' a', '[1]', '"', 'a\nb'),
  );
  const record = fc.record({ id: cell, 'a|b': cell, 12: cell, note: cell }, { requiredKeys: ['id', 'a|b', '12'] });
  const parses = (text) => {
    try {
      return [JSON.parse(text)];
    } catch {}
  };
  /** A bar inside a JSON cell is part of it. */
  const cellsOf = (line) => {
    const cells = [];
    for (const part of line.split('|')) {
      if (/^["[{]/.test(cells.at(-1) ?? '') && !parses(cells.at(-1))) cells.push(`${cells.pop()}|${part}`);
      else cells.push(part);
    }
    return cells.map((text) => (text ? (parses(text) ?? [text])[0] : undefined));
  };
  fc.assert(
    fc.property(fc.array(record, { minLength: 4 }), (records) => {
      const { columns, lines } = toRows(membersOf(JSON.stringify(records)));
      const read = lines.map((line) =>
        Object.fromEntries(cellsOf(line).map((value, n) => [cellsOf(columns)[n], value])),
      );
      expect(read).toEqual(JSON.parse(JSON.stringify(records)));
    }),
  );
});

describe('read_result', () => {
  test('costs under 90 tokens in each request', async () => {
    expect((await loadTokenCounter())(JSON.stringify(readResult.definition))).toBeLessThan(90);
  });

  test('gives records as rows, with the total and the keys above every page', async () => {
    const { read } = await briefed(JSON.stringify(orders()));
    const first = await read({ jq: 'map(select(.status == "sent") | {id, total})', limit: 2 });
    const heading = '[jq gave an array of 100 records, shown as rows below their keys.]\nid|total';
    expect(first.content[0].text).toBe(`${heading}\n1000|0\n1005|1.25\n`);
    const next = await read(JSON.parse(/read_result (.*)\]$/.exec(first.content[1].text)[1]));
    expect(next.content[0].text).toBe(`${heading}\n1010|2.5\n1015|3.75\n`);
  });

  test('tells the total first, and gives no more lines than its limit', async () => {
    const { read } = await briefed(JSON.stringify(orders(), null, 1));
    const first = async (request) => (await read(request)).content[0].text;
    expect(await first({ grep: '"id": 100[1-9]' })).toMatch(/^\[grep matched 9 of 3002 lines\./);
    expect(await first({ grep: '"id": 100[1-9]', limit: 1 })).toMatch(/^\[grep matched 9 .*\n9: {2}"id": 1001,\n$/);
    expect(await first({ jq: 'map(.id)', limit: 2 })).toMatch(/^\[jq gave an array of 500 items.*\n1000\n1001\n$/);
    expect(await first({ cursor: 'L2', limit: 2 })).toBe(' {\n  "id": 1000,\n');
    await expect(read({ limit: -1 })).rejects.toMatchObject({ code: 'invalid_arguments' });
  });

  test('counts the matches inside one long line', async () => {
    const { read } = await briefed(JSON.stringify(orders()));
    expect(textOf(await read({ grep: '"sent"' }))).toMatch(/^\[grep matched 1 of 1 line, 100 times in all\./);
  });

  test('pages a long answer by its cursor alone, within the budget', async () => {
    const { read } = await briefed(JSON.stringify(orders()), { maxTextTokens: 500 });
    const pages = await pagesOf(read, { jq: '.[].customer' });
    expect(pages.length).toBeGreaterThan(3);
    expect(joined(pages).split('\n')).toEqual(orders().map(({ customer }) => customer));
    for (const page of pages) expect(estimateTokens(textOf(page))).toBeLessThanOrEqual(500);
  });

  test('says when jq failed on some lines', async () => {
    const { read } = await briefed([...orders(), { id: { n: 7 } }].map((row) => JSON.stringify(row)).join('\n'));
    expect(textOf(await read({ jq: '.id.n' }))).toMatch(/^7\n.*may be incomplete.*Cannot index number/);
  });

  test('greps with line numbers and context', async () => {
    const { ask, read } = await briefed(times(9000, (n) => `第 ${n + 1} Line`).join('\r\n'));
    expect(await ask({ grep: '^第 (1|700) Line$' })).toBe(
      '1:第 1 Line\n2-第 2 Line\n3-第 3 Line\n--\n698-第 698 Line\n699-第 699 Line\n700:第 700 Line\n701-第 701 Line\n702-第 702 Line',
    );
    expect(textOf(await read({ grep: 'line' }))).toContain('matched 0 of 9000 lines. Start the pattern with (?i)');
    expect(joined(await pagesOf(read, { grep: '(?i)line' })).split('\n')).toHaveLength(9000);
  });

  test('greps with as much context as it is asked for, however many the matches', async () => {
    const { ask, read } = await briefed(times(9000, (n) => `第 ${n + 1} Line`).join('\n'));
    const numbers = async (request) => (await ask(request)).match(/^\d+/gm).map(Number);
    expect(await numbers({ grep: '^第 700 ', context: 4 })).toEqual(times(9, (n) => 696 + n));
    expect(await numbers({ grep: '^第 700 ', context: 0 })).toEqual([700]);
    expect(await numbers({ grep: '^第 700 ', context: 1, limit: 2 })).toEqual([699, 700]);
    expect(await numbers({ grep: '50 Line', context: 3 })).toHaveLength(90 * 7);
    expect(joined(await pagesOf(read, { grep: '00 Line', context: 1e9 })).split('\n')).toHaveLength(9000);
    await expect(read({ grep: 'a', context: -1 })).rejects.toThrow('`context` must be a whole number');
  });

  test('greps for Chinese in JSON that escapes it', async () => {
    const rows = times(2000, (n) => `{"id":${n},"city":"${n === 700 ? '\\u6566\\u714c' : '\\u000a'}"}`);
    const { ask } = await briefed(rows.join('\n'));
    expect(await ask({ grep: '敦煌' })).toContain('701:{"id":700,"city":"敦煌"}');
  });

  test('greps one long line by windows, and a backtracking pattern in linear time', async () => {
    const { ask } = await briefed(`${'😀'.repeat(9000)}needle${'a'.repeat(9000)}needle!`);
    expect(await ask({ grep: 'needle' })).toMatch(/^1:…😀{75}needlea{150}…\n1:…a{150}needle!$/u);
    expect(await ask({ grep: '(a+)+$' })).toBe('(nothing)');
  });

  test.each([{ grep: '(' }, { cursor: 'next' }, { cursor: '99999999' }, { cursor: 'L9' }, { jq: '.', grep: 'a' }])(
    'refuses %j',
    async (request) => {
      const { read } = await briefed(JSON.stringify(orders()));
      await expect(read(request)).rejects.toMatchObject({ code: 'invalid_arguments' });
    },
  );

  test('takes empty arguments as absent', async () => {
    const { ask } = await briefed(JSON.stringify(orders()));
    expect(await ask({ cursor: '', jq: 'length', grep: '' })).toBe('500');
  });
});
