import { dirname, join, resolve } from 'node:path';
import { isObject, type JsonObject } from '../../../base/json.js';
import { isText, listAt, objectAt, valueAt } from '../../formats/document.js';
import { matchesAny } from '../../glob.js';
import { BARE, BRACED } from '../dialect.js';
import { onEvent } from '../hooks.js';
import { type Host, usualEntry } from '../host.js';
import { type Machine, systemFolder } from '../machine.js';
import {
  admitting,
  covers,
  deniedToAgents,
  fnv1a,
  type HostRules,
  hookMatchers,
  isOffByLists,
  matchesRegex,
  NO_RULES,
  namedRules,
  openExisting,
  plainName,
  type Rule,
  type RuleContext,
} from '../rules.js';

export const qwenCode: Host = {
  id: 'qwen-code',
  name: 'Qwen Code',
  program: 'qwen',
  dialect: {
    location: /\/(\.qwen|qwen-code|QwenCode)\/settings\.json$/,
    hints: { name: /qwen/, settings: hasOwnSettings },
    ownSettings: true,
    references: [BRACED, BARE],
    keepsUnset: true,
    timeoutUnit: 1,
    transport: (declared) => declared ?? 'sse',
    extras: ({ oauth, discoveryTimeoutMs }, name, root) => ({
      startTimeoutMs: discoveryTimeoutMs,
      oauth:
        isObject(oauth) && oauth.clientId ? { redirectUri: 'http://localhost:7777/oauth/callback', ...oauth } : oauth,
      ...(isOffByLists(name, root) && { disabled: true }),
    }),
    restrictions: restrictionsIn,
    needsHost: ['authProviderType', 'tcp'],
  },
  userFiles: (machine) => [join(qwenFolder(machine), 'settings.json')],
  projectFiles: ['.qwen/settings.json'],
  projectOverrides: true,
  keys: 'httpUrl trust discoveryTimeoutMs alwaysLoadTools versionNegotiation',
  oauthKeys: 'enabled',
  rules: readRules,
  perServer: 'searches tools',
  hasAllowList: true,
  entry: usualEntry(),
  caveat: (name, _entry, project) =>
    project && `Qwen Code will ask you to approve ${name} again, as its entry changes.`,
  hook: onEvent('UserPromptSubmit', '"subtype":"chat_compression"'),
  traits: {
    clientName: /^qwen-cli-mcp-client/,
    limits: { maxChars: 27_000, maxLines: Infinity },
    cutsToChars: 2400,
    defersTools: true,
    relists: false,
    elicits: false,
  },
  passesAll: true,
  naming: {
    nameOf,
    directly: () => 'Call these at once, with no search, through tool_call as {"name": NAME, "arguments": { … }}:',
    needsNoMetaTools: true,
  },
};

const qwenFolder = ({ env, home, cwd }: Machine) =>
  resolve(
    cwd,
    (env.QWEN_HOME || '~/.qwen').replace(/^~(?=$|[\\/])/, () => home),
  );

/** What Gemini CLI's file, which it began with, doesn't have. */
function hasOwnSettings(root: unknown): boolean {
  const listed = ['allowed', 'excluded'].flatMap((list) => listAt(root, ['mcp', list]));
  const isOwn = valueAt(root, ['permissions']) || listed.some((name) => name !== '*' && /[*?]/.test(String(name)));
  return typeof valueAt(root, ['$version']) === 'number' || (listed.length > 0 && Boolean(isOwn));
}

/** A name that is too long, or has odd characters, ends in a digest. */
function nameOf(entry: string, tool: string): string {
  const name = `mcp__${entry}__${tool}`;
  if (name.length <= 63 && name === plainName(name)) return name;
  return `${plainName(name).slice(0, 55)}_${(fnv1a(name) >>> 0).toString(36).padStart(7, '0')}`;
}

/** A rule may spell a name as its server does. */
const patterns = (root: unknown, ...paths: string[][]) =>
  paths.flatMap((path) => listAt(root, path).filter(isText)).map((pattern) => pattern.replace(/[^\w*()-]/g, '_'));

function restrictionsIn(root: unknown): Rule[] {
  return [
    ...namedRules(patterns(root, ['permissions', 'ask']), 'ask'),
    ...namedRules(patterns(root, ['permissions', 'deny'], ['tools', 'exclude'], ['tools', 'disabled']), 'block'),
  ];
}

/** Qwen Code goes on applying its rules, which go by names. They are read for scripts and batches to obey. */
async function readRules({ machine, opened, entries, project }: RuleContext): Promise<HostRules> {
  const { env } = machine;
  const folders = [qwenFolder(machine), ...(project ? [join(project, '.qwen')] : [])];
  const system =
    env.QWEN_CODE_SYSTEM_SETTINGS_PATH || join(systemFolder(machine, 'qwen-code', 'QwenCode'), 'settings.json');
  const settings = await openExisting([
    env.QWEN_CODE_SYSTEM_DEFAULTS_PATH || join(dirname(system), 'system-defaults.json'),
    ...folders.map((folder) => join(folder, 'settings.json')),
    system,
  ]);
  const roots = settings.map(({ root }) => root);
  const allowed = roots.flatMap((root) =>
    namedRules(patterns(root, ['permissions', 'allow'], ['tools', 'allowed']), 'allow'),
  );
  const asksNothing = roots.map((root) => valueAt(root, ['tools', 'approvalMode'])).findLast(Boolean) === 'yolo';
  const guarded = await deniedToAgents(folders.map((folder) => join(folder, 'agents')));
  const matchers = hookMatchers(roots);
  const [approvals] = await openExisting([
    project && (env.QWEN_CODE_MCP_APPROVALS_PATH || join(qwenFolder(machine), 'mcpApprovals.json')),
  ]);
  const answers = objectAt(approvals?.root, [project ?? '']);
  return {
    ...NO_RULES,
    restrictions: [
      ...roots.flatMap(restrictionsIn),
      ...[...entries].map(([name, entry]) => excludedBy(name, entry)),
    ].sort((a, b) => Number(a.decision === 'block') - Number(b.decision === 'block')),
    spell: (server, tool) => nameOf(server, tool).slice(`mcp__${server}__`.length),
    mustSee: (server, tool) =>
      covers(guarded, server, tool) ||
      matchers.some((matcher) => matchesRegex(matcher.replace(/\s*\|\s*/g, '|'), nameOf(server, tool))),
    asksByDefault: (server, tool) => !asksNothing && !entries.get(server)?.trust && !covers(allowed, server, tool),
    isOff: (name) =>
      valueAt(answers, [name, 'status']) === 'rejected' || roots.some((root) => isOffByLists(name, root)),
    admit: admitting(opened, (name, list) => matchesAny(name, list.filter(isText))),
  };
}

const excludedBy = (name: string, entry: JsonObject): Rule => ({
  decision: 'block',
  toolsOf: (server) => (server === name ? listAt(entry, ['excludeTools']).filter(isText) : []),
});
