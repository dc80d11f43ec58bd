import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { intents, withoutValues } from '../../src/search/text/query.ts';
import { MAX_QUERY_LENGTH, ToolIndex } from '../../src/search/tool-index.ts';
import { names, TOOLS, tool } from './support.js';

const open = (tools = TOOLS, options = {}) => new ToolIndex(tools, { embeddings: false, ...options });
const best = async (query, tools, options) => (await open(tools, options).search(query))[0]?.tool;

describe('keywords', () => {
  test.each([
    ['listing directories', 'listDirectory'],
    ['WEATHER forecasts', 'get_forecast'],
    ['ｗｅａｔｈｅｒ', 'get_forecast'],
    ['我想给这个订单退款', 'refund_order'],
  ])('%s finds %s', async (query, name) => {
    expect(await best(query)).toBe(TOOLS.find((each) => each.name === name));
  });

  test.each([
    ['東京の天気', '天気予報を取得します'],
    ['날씨', '도시의 날씨를 조회합니다'],
    ['서울 날씨를 알려줘', '도시 날씨 조회'],
    ['погода в Москве', 'Прогноз погоды для города'],
    ['meteo', 'Prévisions météo'],
    ['潮汐', '查询潮汐预报'],
  ])('%s finds a tool described as %s', async (query, description) => {
    expect((await best(query, [...TOOLS, tool('x', 'wanted', description)]))?.name).toBe('wanted');
  });

  test('reads titles, keywords and parameters', async () => {
    const inputSchema = { properties: { unit: { description: 'The scale', enum: ['kelvin', 7n] }, flag: true } };
    const tools = [...TOOLS, tool('x', 'wanted', undefined, { title: 'Thermometer', keywords: ['温度'], inputSchema })];
    for (const query of ['thermometer', '温度', 'kelvin', 'scale'])
      expect((await best(query, tools)).name).toBe('wanted');
  });

  test('returns nothing for nothing in common, and marks a chance word as weak', async () => {
    expect(await open().search('juggle the oranges')).toEqual([]);
    expect(await open().search(' ')).toEqual([]);
    expect(await open([]).search('file')).toEqual([]);
    const [hit] = await open().search('which famous violinist toured every European city barefoot');
    expect(hit).toMatchObject({ weak: true, sure: false });
  });

  test('is sure of one clear tool only', async () => {
    const sure = async (query, tools) => (await open(tools).search(query)).map((hit) => hit.sure);
    expect(await sure('weather forecast for a city')).toEqual([true]);
    expect((await sure('fetch'))[0]).toBe(true);
    expect(await sure('fetch, read_file')).not.toContain(true);
    expect(await sure('file contents')).not.toContain(true);
    expect(await sure('get the weather forecast and send an email message to Bo')).not.toContain(true);
    expect(await sure('weather forecast', [...TOOLS, { ...TOOLS[7], server: 'twin' }])).not.toContain(true);
  });

  test('still ranks the others behind an overwhelming match', async () => {
    const long = Array.from({ length: 40 }, (_, at) => `word${at}`).join(' ');
    const tools = [...TOOLS, tool('x', 'far', 'word1'), tool('y', 'near', 'word1 word2 word3'), tool('z', 'all', long)];
    expect(names(await open(tools).search(long))).toEqual(['all', 'near', 'far']);
  });

  test('follows the catalog as it changes', async () => {
    const index = open();
    expect(names(await index.search('weather'))).toEqual(['get_forecast']);
    index.update([tool('x', 'weather_now', '')]);
    expect(names(await index.search('weather'))).toEqual(['weather_now']);
  });

  test('answers a query at the length limit, and refuses a longer one', async () => {
    for (const unit of ['a', '天', ' ', 'a and ', 'a.', '`', 'A_', '-', 'a@', '1.', '#a']) {
      const query = `weather ${unit.repeat(MAX_QUERY_LENGTH)}`.slice(0, MAX_QUERY_LENGTH);
      expect(names(await open().search(query))).toContain('get_forecast');
    }
    await expect(open().search('a'.repeat(MAX_QUERY_LENGTH + 1))).rejects.toMatchObject({ code: 'limit_exceeded' });
  });
});

describe('ranking', () => {
  const forge = (server, noun) =>
    ['create_issue', 'create_issue_link', `create_${noun}`, `merge_${noun}`, `list_${noun}s`].map((name) =>
      tool(server, name, name.replaceAll('_', ' ')),
    );
  const tools = [
    ...TOOLS,
    ...forge('gitlab', 'merge_request'),
    ...forge('github', 'pull_request'),
    tool('slack', 'post_message', 'Post a message to a channel'),
    tool('lark', 'im_message_create', 'Send a message to a chat'),
    tool('pg', 'run', 'Run a read-only SQL statement'),
  ];

  test.each([
    ['open a pull request', 'github__create_pull_request'],
    ['open a PR on GitLab', 'gitlab__create_merge_request'],
    ['在 GitHub 上提个缺陷', 'github__create_issue'],
    ['在 GitLab 上提个缺陷', 'gitlab__create_issue'],
    ['用飞书发消息', 'lark__im_message_create'],
    ['在 Slack 发消息', 'slack__post_message'],
  ])('%s finds %s, even without a model', async (query, id) => {
    expect((await best(query, tools)).id).toBe(id);
  });

  test('a database is asked in SQL', async () => {
    expect(names(await open(tools).search('查询数据库里的订单'))).toContain('run');
  });

  test.each([
    ['Read a note. DEPRECATED: use read_text_note.', 'read_text_note'],
    ['[Deprecated] Read a note.', 'read_text_note'],
    ['Read a note. This tool is deprecated in favour of another.', 'read_text_note'],
    ['Read a note。已废弃', 'read_text_note'],
    ['Read a note, even a deprecated one.', 'read_note'],
    ['Read a note. Deprecated notes are included.', 'read_note'],
  ])('beside a tool described as %j, the first is %s', async (description, first) => {
    const both = [...TOOLS, tool('n', 'read_note', description), tool('n', 'read_text_note', 'Read a note as text.')];
    expect((await best('read a note', both)).name).toBe(first);
    expect((await best('read_note', both)).name).toBe('read_note');
  });
});

describe('exact names', () => {
  const exact = async (query, options) =>
    names((await open().search(query, options)).filter((hit) => hit.exact)).sort();

  test.each([
    ['search', ['search']],
    ['search, fetch and read_file', ['fetch', 'read_file', 'search']],
    ['search, no_such_tool', ['search']],
    ['use `search` for it', ['search']],
    ['Call web__fetch, then mail/send_email.', ['fetch', 'send_email']],
    ['用get_forecast和listDirectory查一下', ['get_forecast', 'listDirectory']],
    ['select:mcp__files__read_file,write_file', ['read_file', 'write_file']],
    ['search my inbox for the invoice', []],
    ['search notes.txt', []],
    ['read_file_fast', []],
  ])('%s names %j', async (query, expected) => {
    expect(await exact(query)).toEqual(expected);
  });

  test('never bring back a tool that the filter hides', async () => {
    expect(await exact('read_file send_email', { filter: ({ server }) => server === 'mail' })).toEqual(['send_email']);
  });

  test('all come first, even beyond the limit', () =>
    fc.assert(
      fc.asyncProperty(
        fc.shuffledSubarray(TOOLS, { minLength: 1 }),
        fc.integer({ min: 1, max: 8 }),
        async (named, limit) => {
          const hits = await open().search(`weather file ${named.map(({ id }) => id).join(' ')}`, { limit });
          expect(new Set(hits.slice(0, named.length).map((hit) => hit.tool))).toEqual(new Set(named));
          expect(hits.length).toBeLessThanOrEqual(Math.max(limit, named.length));
        },
      ),
    ));
});

describe('domains', () => {
  const tools = [
    tool('c', 'list_items', 'List items'),
    tool('b', 'list_items', 'List items', { domains: ['sales'] }),
    ...TOOLS,
  ];

  test('break a tie by name or by description', async () => {
    expect((await best('list sales items', tools)).server).toBe('b');
    for (const [domain, server] of [
      ['c', 'c'],
      ['sales', 'b'],
    ]) {
      expect((await best('list invoice items', tools, { domains: { [domain]: 'Invoices' } })).server).toBe(server);
    }
  });

  test('are found by their description alone, and are no gate', async () => {
    const index = open(tools, { domains: { sales: 'Invoices' } });
    expect((await index.search('invoices')).map((hit) => hit.tool.server)).toEqual(['b']);
    expect(names(await index.search('email the invoices'))).toContain('send_email');
  });
});

describe('intents', () => {
  test.each([
    ['Read notes.md and then send it to Bo', ['Read notes.md', 'send it to Bo']],
    ['查一下北京的天气，然后给老王发一封邮件', ['查一下北京的天气，', '给老王发一封邮件']],
    ['Is it raining? Book a taxi.', ['Is it raining?', 'Book a taxi.']],
    ['list all files and folders', []],
  ])('of %s', (request, expected) => {
    expect(intents(request)).toEqual(expected);
  });

  test('each get their tool, though one has many look-alikes', async () => {
    const alike = ['new', 'old', 'open', 'closed'].map((kind) =>
      tool('git', `list_${kind}_merge_requests`, 'List merge requests of a project'),
    );
    const hits = await open([...TOOLS, ...alike]).search(
      'List the merge requests of my project and check the weather there',
      { limit: 3 },
    );
    expect(names(hits)).toContain('get_forecast');
  });
});

test('any catalog and query give distinct, allowed hits in order of score', () => {
  const word = fc.oneof(
    fc.constantFrom('__proto__', 'constructor', 'file', '天气', 'and', '.'),
    fc.string({ unit: 'binary' }),
  );
  const text = fc.array(word, { maxLength: 8 }).map((words) => words.join(' '));
  const anyTool = fc.record({
    server: word,
    name: word,
    description: text,
    inputSchema: fc.jsonValue({ maxDepth: 2 }),
  });
  return fc.assert(
    fc.asyncProperty(fc.array(anyTool), text, async (tools, query) => {
      const filter = (each) => tools.indexOf(each) % 3 > 0;
      const hits = await open(tools).search(query, { filter });
      const scores = hits.map((hit) => hit.score);
      expect(new Set(hits.map((hit) => hit.tool).filter(filter)).size).toBe(hits.length);
      expect(scores).toEqual(scores.filter((score) => score >= 0 && score <= 1).sort((a, b) => b - a));
    }),
  );
});

test.each([
  ['Open ~/Pictures/budget.csv and C:\\Users\\bo', 'Open csv file and directory'],
  ['抓取https://example.com/a?b=1的正文', '抓取URL的正文'],
  ['watch shop.example.com/prices', 'watch URL'],
  ['close #12 in acme/cli on 2026-01-02 with s3 and 3D', 'close issue in acme/cli on with s3 and 3D'],
  ['12306', '12306'],
  ['tell #ops and bo@example.com that 10.0.0.7 lost docs/plan.md', 'tell channel and email that IP lost md file'],
  ['在120.155,30.274附近 paint it #ff0000', '在coordinates附近 paint it #ff0000'],
])('the model reads %s as %s', (request, expected) => {
  expect(withoutValues(request)).toBe(expected);
});

test('a malformed tool fails the call that meets it, and leaves no rejection unhandled', async () => {
  await expect(open([{ server: 's' }]).search('weather')).rejects.toThrow();
  const index = open();
  await index.ready();
  expect(() => index.update([{ server: 's' }])).toThrow();
});
