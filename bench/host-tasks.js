// Turns and tokens in real Claude Code and Codex, directly and after `toolway init --write`. Linux only.
// Usage: bash bench/host-tasks.sh [--host NAME]
// The servers are the real ones for files, git, SQLite and a browser, on a clone of this repository at release 0.2.0.
// The model is a script that calls each tool by the shortest way that it has been shown.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import { writeEntries } from '../test/suites/hosts/entries.js';
import { HOSTS } from '../test/suites/hosts/hosts.js';
import { User } from '../test/suites/hosts/user.js';
import { MACHINE, official, ROOT } from './support/processes.js';

const { values: options } = parseArgs({ options: { host: { type: 'string' } } });
const installed = (path) => join(process.env.TOOLWAY_CI_TOOLS, path);
/** Both hosts send their first request before their servers are ready, so the first reply waits this long. */
const START_MS = 6000;

const ORDERS = `CREATE TABLE orders AS WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 5000)
  SELECT id, 'Customer ' || (id % 97) AS customer, iif(id % 5, 'paid', 'open') AS status, (id * 7919 % 100000) / 100.0 AS total,
  date('2026-01-01', '+' || (id % 365) || ' days') AS day FROM n`;

const site = createServer(({ url }, response) => {
  const row = (at) => `<tr><td>${1000 + at}<td>Customer ${at % 97}<td>paid<td><button>Refund ${1000 + at}</button>`;
  response.setHeader('content-type', 'text/html');
  response.end(`<h1>Orders</h1><table>${Array.from({ length: Number(url.slice(1)) }, (_, at) => row(at)).join('')}`);
});
await once(site.listen(0, '127.0.0.1').unref(), 'listening');

const repo_path = '.';
const rows = (count) => ['db', 'read_query', { query: `SELECT * FROM orders LIMIT ${count}` }];
const file = (path) => ['files', 'read_text_file', { path }];
const log = (max_count) => ['git', 'git_log', { repo_path, max_count }];
const diff = (target) => ['git', 'git_diff', { repo_path, target }];
const page = (count) => ['web', 'browser_snapshot', {}, `http://127.0.0.1:${site.address().port}/${count}`];

const RESULTS = {
  'git log, 50': log(50),
  'git diff, 5 commits': diff('HEAD~5'),
  'a source file of 22 KB': file('test/upstream/remote-oauth.test.js'),
  'a snapshot of 70 rows': page(70),
  '100 SQL rows': rows(100),
  '300 SQL rows': rows(300),
  'git log, 400': log(400),
  'git diff, 20 commits': diff('HEAD~20'),
  'a lock file': file('package-lock.json'),
  'a tree of folders': ['files', 'directory_tree', { path: '.' }],
  'a snapshot of 2,000 rows': page(2000),
  '5,000 SQL rows': rows(5000),
  'several files': ['files', 'read_multiple_files', { paths: ['package-lock.json', 'README.md', 'CHANGELOG.md'] }],
};

/** One window each, in this order, so a later task finds what the earlier ones taught. */
const TASKS = [
  ['Show the latest commits in the git log', [log(5)]],
  ['Query the database for the first hundred orders', [['db', 'list_tables', {}], rows(100)]],
  ['Show the git log, and read the file package.json', [log(5), file('package.json')]],
];

function serversOf(user) {
  execFileSync('git', ['clone', '-q', ROOT, user.project]);
  execFileSync('git', ['checkout', '-q', '8ab651e'], { cwd: user.project });
  const database = join(user.home, 'shop.db');
  execFileSync('python3', [
    '-c',
    'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])',
    database,
    ORDERS,
  ]);
  const launchOptions = { executablePath: process.env.CHROMIUM, chromiumSandbox: false };
  const browser = user.write('browser.json', { browser: { browserName: 'chromium', launchOptions } });
  const node = (...args) => ({ command: process.execPath, args });
  return {
    files: official('filesystem', '.'),
    git: { command: installed('python-git/bin/mcp-server-git'), args: [] },
    db: { command: installed('python-sqlite/bin/mcp-server-sqlite'), args: ['--db-path', database] },
    web: node(
      installed('playwright-mcp/node_modules/@playwright/mcp/cli.js'),
      '--headless',
      '--isolated',
      '--config',
      browser,
    ),
  };
}

/** How each host's model makes a task's calls: one search for the tools that it hasn't been shown, then a call a turn. */
const PLAYERS = {
  async 'claude-code'(model, calls) {
    const nameOf = ([server, tool]) => `mcp__${server}__${tool}`;
    const first = JSON.stringify(model.requests[0]);
    const metaToolFor = ([server, tool]) =>
      first.includes(`${server}__${tool}(`) &&
      !first.includes(`mcp__${server}__${tool}(`) &&
      (new RegExp(`\\[read\\][^(]*${server}__${tool}\\(`).test(first) ? 'call_read_tool' : 'call_tool');
    const unshown = calls.filter((call) => !model.tools().includes(nameOf(call)) && !metaToolFor(call));
    if (unshown.length > 0) await model.use('ToolSearch', { query: `select:${unshown.map(nameOf)}` });
    for (const call of calls) {
      const [server, tool, args] = call;
      if (model.tools().includes(nameOf(call)) || !metaToolFor(call)) check(await model.use(nameOf(call), args));
      else
        check(await model.use(`mcp__toolway__${metaToolFor(call)}`, { name: `${server}__${tool}`, arguments: args }));
    }
  },
  async codex(model, calls) {
    const names = calls.map(([server, tool]) => `mcp__${server}__${tool}`);
    const unshown = names.filter((name) => !JSON.stringify(model.requests[0]).includes(`${name}(`));
    if (unshown.length > 0)
      await model.use('exec', `text(ALL_TOOLS.filter(({ name }) => /${unshown.join('|')}/.test(name)))`);
    for (const [at, [, , args]] of calls.entries())
      check(await model.use('exec', `text((await tools.${names[at]}(${JSON.stringify(args)})).content[0].text)`));
  },
};

/** Claude Code also says "Error: result" of one that it has saved to a file for its size, which is no failure. */
function check(answer) {
  if (/^(<tool_use_error>|Error(?!: result \()|MCP error|Script failed)|No such tool|requires approval/.test(answer))
    throw new Error(answer);
  return answer;
}

/** Trusts the prompt hook as Codex's user does, on its `/hooks` screen. */
async function trustHook({ home, project, env, host, read }) {
  const tmux = (...args) =>
    execFileSync('tmux', ['-S', join(home, 'tmux'), ...args], { env: { ...env, ...host.env() }, encoding: 'utf8' });
  const press = async (...keys) => {
    for (const key of keys) await sleep(700).then(() => tmux('send-keys', key));
  };
  const until = async (text) => {
    for (let tries = 0; !tmux('capture-pane', '-p').includes(text); tries++) {
      if (tries > 100) throw new Error(`Codex does not show "${text}":\n${tmux('capture-pane', '-p')}`);
      await sleep(200);
    }
  };
  const settings = host.run('http://127.0.0.1:9', '').slice(2, -1);
  tmux('new-session', '-d', '-x', '160', '-y', '50', '-c', project, ...host.command, ...settings);
  try {
    await until('Trust this folder?').then(() => press('Enter'));
    await until('Hooks need review').then(() => press('3', '/hooks', 'Enter', 'Enter', 't', 'Escape', 'Escape'));
    if (!read('.codex/config.toml').includes('trusted_hash')) throw new Error(tmux('capture-pane', '-p'));
  } finally {
    tmux('kill-server');
  }
}

async function measure(host, through) {
  const user = new User(host);
  const servers = serversOf(user);
  const allow = [...Object.keys(servers), 'toolway'];
  // Codex would refuse the tools that don't say they only read, since there is nobody to ask.
  const approve = (name) => ['-c', `mcp_servers.${name}.default_tools_approval_mode="approve"`];
  const args = host === HOSTS.codex ? Object.keys(servers).flatMap(approve) : [];
  const figures = {};
  try {
    writeEntries(user, servers);
    if (through) await user.toolway(['init', '--write']);
    if (through && host === HOSTS.codex) await trustHook(user).then(() => user.toolway(['stop']));
    for (const [prompt, calls] of TASKS) {
      const play = async (model) => {
        await sleep(START_MS);
        await PLAYERS[host.name](model, calls);
        const tokens = model.requests.reduce((sum, request) => sum + countTokens(JSON.stringify(request)), 0);
        return `${model.requests.length} turns, ${tokens} tokens`;
      };
      figures[prompt] = await user.converse(play, { allow, args, prompt });
    }
    const read = async (model) => {
      let total = 0;
      for (const [name, [server, tool, input, url]] of Object.entries(RESULTS)) {
        if (url) await model.call('web', 'browser_navigate', { url });
        total += figures[name] = countTokens(check(await model.call(server, tool, input)));
      }
      return total;
    };
    figures['All 13 results'] = await user.converse(read, { allow, args });
    return figures;
  } finally {
    await user.close();
  }
}

console.log(MACHINE);
for (const host of [HOSTS.claudeCode, HOSTS.codex].filter(({ name }) => name === (options.host ?? name))) {
  const [direct, through] = [await measure(host, false), await measure(host, true)];
  for (const figure of Object.keys(direct))
    console.log(`${host.name}, ${figure}: ${direct[figure]} → ${through[figure]}`);
}
