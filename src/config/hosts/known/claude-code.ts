import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { isDeepStrictEqual, promisify } from 'node:util';
import { isObject, type JsonObject } from '../../../base/json.js';
import { isText, listAt, objectAt, valueAt } from '../../formats/document.js';
import { matchesAny } from '../../glob.js';
import { ANY_PORT, SHELL } from '../dialect.js';
import { onEvent } from '../hooks.js';
import { type Host, usualEntry } from '../host.js';
import type { Machine } from '../machine.js';
import { systemFolder } from '../machine.js';
import { managedSettings } from '../managed.js';
import type { HostRules, RuleContext } from '../rules.js';
import {
  covers,
  deniedToAgents,
  filesAt,
  hookMatchers,
  MCP_RULE,
  matchesRegex,
  NO_RULES,
  namedRules,
  openExisting,
  plainName,
} from '../rules.js';

export const claudeCode: Host = {
  id: 'claude-code',
  name: 'Claude Code',
  program: 'claude',
  dialect: {
    location: /\/\.(mcp|claude)\.json$/,
    hints: { name: /claude.code|claude\.json/ },
    references: [SHELL],
    keepsUnset: true,
    timeoutUnit: 1,
    extras: ({ oauth }) => ({ oauth: claudeCodeOauth(oauth) }),
    needsHost: ['headersHelper'],
    isLayout: (root) => isObject(valueAt(root, ['projects'])),
    holdsProjects: true,
  },
  userFiles: (machine) => [claudeFiles(machine).state],
  projectFiles: ['.mcp.json'],
  perServer: 'searches tools',
  getsScripts: true,
  oauthKeys: 'callbackPort',
  rules: readRules,
  httpEntry: (url, headersHelper) => ({ type: 'http', url, headersHelper }),
  // A helper in .mcp.json gets no secret variables, and one for a single project runs only once its folder is trusted.
  runsHelper: (root, at, project) => !project || valueAt(root, [...at.slice(0, -1), 'hasTrustDialogAccepted']) === true,
  entry: usualEntry(undefined, { type: 'stdio' }),
  settingsFile: (machine) => claudeFiles(machine).settings,
  hasAllowList: true,
  caveat: (name, entry) =>
    valueAt(entry, ['oauth', 'clientId'])
      ? `If ${name}'s OAuth client has a secret, Claude Code keeps that to itself. Add it as "oauth.clientSecret".`
      : undefined,
  hook: onEvent('UserPromptSubmit', '"subtype":"compact_boundary"'),
  passesAll: true,
  traits: {
    clientName: /^claude-code$/,
    limits: { maxChars: 48_000, maxLines: Infinity },
    maxTokens: 25_000,
    cutsToChars: 2000,
    defersTools: true,
    relists: true,
    elicits: true,
    alwaysLoad: { 'anthropic/alwaysLoad': true },
    searchHintKey: 'anthropic/searchHint',
    maxCharsKey: 'anthropic/maxResultSizeChars',
  },
  naming: {
    nameOf: (entry, tool) => `mcp__${plainName(entry)}__${plainName(tool)}`,
    directly: (names) =>
      `Load the ones that you need in one call, ToolSearch {"query":"select:${names.join(',')}"}, and then call them:`,
  },
};

const claudeFiles = ({ env, home }: Machine) => ({
  state: join(env.CLAUDE_CONFIG_DIR || home, '.claude.json'),
  settings: join(env.CLAUDE_CONFIG_DIR || join(home, '.claude'), 'settings.json'),
});

function claudeCodeOauth(oauth: unknown): unknown {
  if (!isObject(oauth) || !(oauth.clientId || oauth.callbackPort)) return oauth;
  return { redirectUri: `http://localhost:${oauth.callbackPort ?? ANY_PORT}/callback`, ...oauth };
}

/**
 * Rules about tools go by names, which stay, so Claude Code goes on applying them. This reads what goes by a server's
 * command or URL, which change, and the servers of .mcp.json that the user refused.
 */
async function readRules({ machine, opened, project, folders, pid }: RuleContext): Promise<HostRules> {
  const { state, settings: own } = claudeFiles(machine);
  const managed = systemFolder(machine, 'claude-code', 'ClaudeCode', 'ProgramFiles');
  const files = await openExisting([
    own,
    ...(project ? [project] : folders).flatMap((folder) =>
      ['settings.json', 'settings.local.json'].map((name) => join(folder, '.claude', name)),
    ),
    join(managed, 'managed-settings.json'),
    ...filesAt(join(managed, 'managed-settings.d'), '.json'),
  ]);
  const settings = [...files, ...(await managedSettings(machine, 'com.anthropic.claudecode', 'ClaudeCode'))];
  const sole = join(managed, 'managed-mcp.json');
  const roots = [...settings.map(({ root }) => root), pid ? await commandLineOf(pid) : {}];
  const allowed = roots.flatMap((root) => namedRules(listAt(root, ['permissions', 'allow']), 'allow'));
  const asksNothing = roots.some((root) => valueAt(root, ['permissions', 'defaultMode']) === 'bypassPermissions');
  const matchers = hookMatchers(roots);
  const guarded = await deniedToAgents(
    [dirname(own), ...(project ? [join(project, '.claude')] : [])].map((folder) => join(folder, 'agents')),
  );
  const [user] = opened.file === state ? [] : await openExisting([state]);
  const remembered = Object.entries(objectAt(user?.root, ['projects'])).filter(([key]) => resolve(key) === project);
  const refused = (opened.file === state ? [] : [...roots, ...remembered.map(([, value]) => value)]).flatMap((value) =>
    listAt(value, ['disabledMcpjsonServers']),
  );
  const offSomewhere = Object.values(objectAt(opened.root, ['projects'])).flatMap((value) =>
    listAt(value, ['disabledMcpServers']),
  );
  const denied = roots.flatMap((root) => listAt(root, ['deniedMcpServers'])).filter(isObject);
  const strict = settings.find(({ root }) =>
    listAt(root, ['allowedMcpServers']).some((item) => !valueAt(item, ['serverName'])),
  );
  return {
    ...NO_RULES,
    restrictions: [
      ...roots.flatMap((root) => namedRules(listAt(root, ['permissions', 'ask']), 'ask')),
      ...roots.flatMap((root) => namedRules(listAt(root, ['permissions', 'deny']), 'block')),
      { decision: 'block', toolsOf: (server) => (offSomewhere.includes(server) ? ['*'] : []) },
    ],
    variables: Object.assign({}, ...roots.map((root) => objectAt(root, ['env']))),
    mustSee: (server, tool) =>
      covers(guarded, server, tool) ||
      matchers.some((matcher) => hookMatches(matcher, `mcp__${plainName(server)}__${plainName(tool)}`)),
    asksByDefault: (server, tool) => !asksNothing && !covers(allowed, server, tool),
    isOff: (name, entry) => refused.includes(name) || denied.some((item) => isMeant(item, name, entry)),
    refusal: existsSync(sole)
      ? `Claude Code starts only the servers of ${sole}`
      : strict && `"allowedMcpServers" in ${strict.file} admits servers by their command or URL`,
  };
}

/** A matcher is `*`, names with `|` between them, or a regular expression. */
const hookMatches = (matcher: string, name: string) =>
  /^[\w|-]+$/.test(matcher) ? matcher.split('|').includes(name) : matchesRegex(matcher, name);

/** The rules on a running Claude Code's command line, in the shape of its settings. */
async function commandLineOf(pid: number): Promise<JsonObject> {
  const line = await argumentsOf(pid);
  const after = (flag: string) =>
    [...line.matchAll(new RegExp(` --${flag}-?tools[ =](.*?)(?= -|$)`, 'gis'))].flatMap(
      ([, list = '']) => list.match(MCP_RULE) ?? [],
    );
  const asksNothing = / --(dangerously-skip-permissions|permission-mode[ =]bypassPermissions)\b/.test(line);
  return {
    permissions: {
      allow: after('allowed'),
      deny: after('disallowed'),
      defaultMode: asksNothing && 'bypassPermissions',
    },
  };
}

/** Empty where the system doesn't tell. */
const argumentsOf = (pid: number): Promise<string> =>
  (process.platform === 'linux'
    ? readFile(`/proc/${pid}/cmdline`, 'utf8').then((text) => text.replaceAll('\0', ' '))
    : promisify(execFile)('/bin/ps', ['-ww', '-o', 'args=', '-p', String(pid)]).then(({ stdout }) => stdout)
  ).catch(() => '');

function isMeant({ serverName, serverCommand, serverUrl }: JsonObject, name: string, entry: JsonObject): boolean {
  if (serverCommand) return isDeepStrictEqual(serverCommand, [entry.command, ...listAt(entry, ['args'])]);
  if (!isText(serverUrl)) return serverName === name;
  // Claude Code's matching is finer than this. A server that is wrongly taken for denied just stays in its host.
  return (
    isText(entry.url) && matchesAny(entry.url.toLowerCase(), [`${serverUrl.toLowerCase().replace(/\/\*?$/, '')}*`])
  );
}
