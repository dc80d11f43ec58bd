import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { textResult } from '../../src/base/mcp.js';
import { labelledRows } from '../../src/results/rows/labelled.js';
import { snapshotRows } from '../../src/results/rows/snapshot.js';
import { asRows } from '../../src/results/shrink.js';
import { textOf, times } from './support.js';

const shown = (text, name, args = {}) =>
  textOf(asRows(textResult(text), { definition: { name, inputSchema: { type: 'object' } }, args }));

describe('a table in a snapshot', () => {
  const page = (lines) => `### Page\n- Page URL: /\n### Snapshot\n\`\`\`yaml\n${lines.join('\n')}\n\`\`\``;
  const bodyOf = (text) => text.split('\n').slice(5, -1);
  const orders = page([
    '- table [ref=e1]:',
    ...times(30, (at) => [
      `  - row "${1000 + at} Refund" [ref=e${2 + 4 * at}]:`,
      `    - cell "${1000 + at}" [ref=e${3 + 4 * at}]`,
      `    - cell "Refund" [ref=e${4 + 4 * at}]:`,
      `      - button "Refund" [ref=e${5 + 4 * at}] [cursor=pointer]`,
    ]).flat(),
  ]);

  test("has a line a row, with each control's ref", () => {
    expect(bodyOf(shown(orders, 'browser_navigate', { url: '/' })).slice(0, 3)).toEqual([
      '- table [ref=e1]:',
      '  - row [ref=e2]: 1000|{button "Refund" [ref=e5] [cursor=pointer]}',
      '  - row [ref=e6]: 1001|{button "Refund" [ref=e9] [cursor=pointer]}',
    ]);
  });

  test('stays as it is in a file', () => {
    expect(shown(orders, 'read_text_file', { path: 'page.md' })).toBe(orders);
  });

  test('keeps the ref of a cell that takes clicks or is out of order, and a name that says more', () => {
    const row = [
      '- row "Overdue" [ref=e1]:',
      '  - cell "a" [ref=e2] [cursor=pointer]',
      '  - gridcell "b" [ref=e3]',
      '  - cell "c" [ref=e40]',
      '  - cell "d|e" [ref=e41]',
    ];
    expect(bodyOf(snapshotRows(page(row)))).toEqual([
      '- row "Overdue" [ref=e1]: cell "a" [ref=e2] [cursor=pointer]|gridcell "b" [ref=e3]|cell "c" [ref=e40]|"d|e"',
    ]);
  });

  /** A row's line as the lines that it stands for, by the rules that the model is told. */
  function unfolded(line) {
    const [, first, cells] = /^- row \[ref=e(\d+)\]: (.*)/.exec(line) ?? [];
    if (!first) return [line];
    const lines = [`- row [ref=e${first}]:`];
    const nextRef = () => {
      const refs = lines
        .join()
        .replace(/"(?:[^"\\]|\\.)*"/g, '')
        .match(/(?<=\[ref=e)\d+/g);
      return `[ref=e${Number(refs.at(-1)) + 1}]`;
    };
    for (const [, cell] of `${cells}|`.matchAll(/((?:"(?:[^"\\]|\\.)*"|[^|"])*)\|/g)) {
      const [head, ...rest] = cell.match(/(?:"(?:[^"\\]|\\.)*"|[^{};"])+|[{};]/g) ?? [''];
      const isFull = !head.startsWith('"') && head.includes('[ref=');
      const name = head && head !== '{' && (head.startsWith('"') ? head : `"${head}"`);
      lines.push(`  - ${isFull ? head.trim() : ['cell', name, nextRef()].filter(Boolean).join(' ')}`);
      let depth = 1;
      for (const part of head === '{' ? [head, ...rest] : rest) {
        if (part === '{') lines.push(`${lines.pop()}:`);
        if (part === '{' || part === '}') depth += part === '{' ? 1 : -1;
        else if (part !== ';' && part.trim()) lines.push(`${'  '.repeat(depth)}- ${part.trim()}`);
      }
    }
    return lines;
  }

  test('loses nothing', () => {
    const name = fc
      .oneof(fc.constantFrom('|', '{', '; ', ' a', '[ref=e1]', 'cell', '"', '\\', '厦门'), fc.string({ minLength: 1 }))
      .map((text) => ` ${JSON.stringify(text)}`);
    const state = fc.constantFrom('', '', '', ' [cursor=pointer]');
    const gap = fc.constantFrom(1, 1, 1, 7);
    const link = fc.record({ role: fc.constant('link'), name, state, gap, url: fc.constantFrom('/a', '/b|c', '') });
    const cell = fc.oneof(
      fc.record({ role: fc.constantFrom('cell', 'columnheader'), name: fc.oneof(name, fc.constant('')), state, gap }),
      fc.record({ role: fc.constant('cell'), state, gap, children: fc.array(link, { minLength: 1, maxLength: 3 }) }),
    );
    const row = fc.record({ role: fc.constant('row'), gap, children: fc.array(cell, { minLength: 1, maxLength: 4 }) });
    let foldedPages = 0;
    const holds = (rows) => {
      let ref = 0;
      const write = ({ role, name = '', state = '', gap, url, children = [] }) => {
        const head = `- ${role}${name} [ref=e${(ref += gap)}]${state}`;
        const inside = url ? [`- /url: ${url}`] : children.flatMap(write);
        return inside.length > 0 ? [`${head}:`, ...inside.map((line) => `  ${line}`)] : [head];
      };
      const lines = rows.flatMap(write);
      const folded = snapshotRows(page(lines));
      if (!folded) return;
      foldedPages++;
      expect(bodyOf(folded).flatMap(unfolded)).toEqual(lines);
    };
    fc.assert(fc.property(fc.array(row, { minLength: 1, maxLength: 4 }), holds), { seed: 27, numRuns: 500 });
    expect(foldedPages).toBeGreaterThan(250);
  });
});

describe('records in JSON', () => {
  const json = JSON.stringify(
    times(50, (id) => ({ id, name: `Customer ${id}` })),
    null,
    2,
  );

  test.each(['list_orders', 'getOrders', 'read_query', '查询订单'])('come as rows from %s', (name) => {
    expect(shown(json, name)).toMatch(/^50 records, as rows/);
  });

  test.each(['get_gist', 'read_note', 'kv_get', 'get_configmap', 'get_status'])('stay as stored from %s', (name) => {
    expect(shown(json, name, { id: '1' })).toBe(json);
  });
});

describe('labelled records', () => {
  const commit = (at) =>
    `Commit: ${at}f3a9c\nAuthor: 林岚 <lin@example.com>\nDate: 2026-03-0${at % 9}\nMessage: Fix ${at}\n\nWhy.\n`;
  const log = `Commit history:\n${times(30, commit).join('\n')}`;

  test('have a row each, and their further lines as they were', () => {
    expect(shown(log, 'git_log', { repo_path: '.' }).split('\n').slice(0, 8)).toEqual([
      'Commit history:',
      'Each record is a row, and then its further lines. ^ is the value in the row above.',
      'Commit|Author|Date|Message',
      '0f3a9c|林岚 <lin@example.com>|2026-03-00|Fix 0',
      '',
      'Why.',
      '',
      '1f3a9c|^|2026-03-01|Fix 1',
    ]);
  });

  test.each([
    ['git_show', { repo_path: '.', revision: 'HEAD:history' }],
    ['get_log', { path: 'history' }],
    ['search_files', {}],
    ['get_note', {}],
  ])('stay as they are from %s, which may give a file', (name, args) => {
    expect(shown(log, name, args)).toBe(log);
  });

  test('repeat their last value, which may be the start of a text', () => {
    expect(labelledRows(times(4, (at) => `Id: ${at}\nBy: Mara\nText: import os\nos.exit(${at})`).join('\n'))).toContain(
      '\n3|^|import os\nos.exit(3)',
    );
  });

  test('lose nothing', () => {
    const value = fc.oneof(
      fc.constantFrom('', 'the same', 'the same', 'Id: 1', 'a|b', '^'),
      fc.stringMatching(/^[a-z :]*$/),
    );
    const record = fc.tuple(value, value, value, fc.array(value, { maxLength: 2 }));
    let foldedTexts = 0;
    const holds = (records) => {
      const lines = records.flatMap(([id, from, body, more]) => [
        `Id: ${id}`,
        `From: ${from}`,
        `Body: ${body}`,
        ...more,
      ]);
      const [, columns, ...rows] = labelledRows(lines.join('\n'))?.split('\n') ?? [];
      if (!columns) return;
      foldedTexts++;
      const labels = columns.split('|');
      const above = [];
      const unfolded = rows.flatMap((row) => {
        const cells = row.split('|');
        if (cells.length < labels.length) return row;
        cells.push(cells.splice(labels.length - 1).join('|'));
        return cells.map((cell, at) => `${labels[at]}: ${(above[at] = cell === '^' ? above[at] : cell)}`);
      });
      expect(unfolded).toEqual(lines);
    };
    fc.assert(fc.property(fc.array(record, { minLength: 4, maxLength: 6 }), holds), { seed: 27, numRuns: 1000 });
    expect(foldedTexts).toBeGreaterThan(30);
  });
});
