// In the real hosts, a model can call the right tool in its first answer.
import { expect, onTestFinished, test } from 'vitest';
import { faulty } from '../support/faulty.js';
import { writeEntries } from './hosts/entries.js';
import { HOSTS } from './hosts/hosts.js';
import { User } from './hosts/user.js';

const SLOW = { timeout: 600_000 };
const PROMPT = 'Show the unpaid invoices of the customer Acme';
const tool = (name, description) => ({
  name,
  description,
  inputSchema: { type: 'object', properties: { say: { type: 'string' } } },
  annotations: { readOnlyHint: true },
});
const TOOLS = [
  tool('list_invoices', "Lists a customer's invoices, paid or unpaid."),
  ...Array.from({ length: 416 }, (_, at) =>
    tool(`gauge_${at}`, `Reads gauge ${at} of the plant, with its unit and the time of the reading.`),
  ),
];

async function setUp(host) {
  const user = new User(host);
  onTestFinished(() => user.close());
  // As OpenCode leaves its folder after a start with a network.
  const dependencies = { '@opencode-ai/plugin': '1.19.5' };
  user.write('.config/opencode/package-lock.json', { packages: { '': { dependencies } } });
  user.write('.config/opencode/node_modules/@opencode-ai/plugin/package.json', {});
  writeEntries(user, { shop: faulty({ tools: TOOLS }).entry });
  expect(await user.toolway(['init', '--write'])).toMatchObject({ status: 0, stderr: '' });
  return user;
}

test.each([HOSTS.geminiCli, HOSTS.openCode])(
  '$name: the first request holds the signature that the prompt needs',
  SLOW,
  async (host) => {
    const user = await setUp(host);
    const converse = () =>
      user.converse(
        async (model) => {
          const answer = await model.call('toolway', 'call_read_tool', {
            name: 'shop__list_invoices',
            arguments: { say: 'three' },
          });
          return [
            answer,
            model.tools().some((name) => name.endsWith('gauge_1')),
            JSON.stringify(model.requests[0]).includes('shop__list_invoices('),
          ];
        },
        { prompt: PROMPT, allow: ['all'] },
      );
    // The hook gives up on a machine that is too busy, so it may take another try.
    await expect.poll(converse, { timeout: 120_000 }).toEqual(['three', false, true]);
  },
);

test.each([
  { host: HOSTS.claudeCode, resume: ['--continue'], compact: '/compact' },
  { host: HOSTS.geminiCli, resume: ['--resume', 'latest'], compact: '/compress' },
])(
  '$host.name: a conversation is told of a tool again only once it is compacted',
  SLOW,
  async ({ host, resume, compact }) => {
    const user = await setUp(host);
    const timesTold = (prompt, args = resume) =>
      user.converse(async (model) => JSON.stringify(model.requests[0]).split('shop__list_invoices(').length - 1, {
        prompt,
        args,
      });
    await expect.poll(() => timesTold(PROMPT, []), { timeout: 120_000 }).toBe(1);
    expect(await timesTold(PROMPT)).toBe(1);
    // Both hosts keep the latest messages, so these push the first out. A command need not reach the model.
    for (const prompt of ['ok '.repeat(3000), 'ok '.repeat(3000), compact]) await timesTold(prompt).catch(() => {});
    expect(await timesTold('thanks')).toBe(0);
    await expect.poll(() => timesTold(PROMPT), { timeout: 120_000 }).toBe(1);
  },
);

test('claude-code: a tool of the working set is called without ToolSearch', SLOW, async () => {
  const user = await setUp(HOSTS.claudeCode);
  const options = { allow: ['shop'] };
  await user.converse(async (model) => {
    for (const say of ['a', 'b']) await model.call('shop', 'list_invoices', { say });
  }, options);
  const tools = await user.converse(async (model) => {
    // Claude Code sends its first request before its servers are ready.
    const listed = async () => (await model.use('Bash', { command: 'sleep 0.3' })) && model.tools();
    await expect.poll(listed, { timeout: 60_000 }).toContain('mcp__shop__list_invoices');
    expect(await model.use('mcp__shop__list_invoices', { say: 'at once' })).toBe('at once');
    return model.tools();
  }, options);
  expect(tools).not.toContain('mcp__shop__gauge_1');
});
