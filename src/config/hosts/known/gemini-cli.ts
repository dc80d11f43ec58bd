import { dirname, join, resolve } from 'node:path';
import { isObject, type JsonObject } from '../../../base/json.js';
import type { Decision } from '../../config.js';
import { isText, listAt, objectAt, valueAt } from '../../formats/document.js';
import type { OpenFile } from '../../formats/open.js';
import type { Placeholder } from '../dialect.js';
import { ANY_PORT, SHELL, variable } from '../dialect.js';
import { onEvent } from '../hooks.js';
import { type Host, usualEntry } from '../host.js';
import type { Machine } from '../machine.js';
import { systemFolder } from '../machine.js';
import type { HostRules, RuleContext } from '../rules.js';
import { admitting, filesAt, frontMatters, isUniversal, openExisting, type Rule } from '../rules.js';

/** In `env`, Gemini CLI turns an unset variable into an empty one. */
const gemini = (pattern: RegExp): Placeholder => ({
  pattern,
  to: ([name], { key }) => (key === 'env' ? `\${${name}:-}` : variable(name)),
});

/** Gemini CLI takes this for a variable only on Windows, and only in these keys. */
const PERCENT: Placeholder = {
  pattern: /%(\w+)%/,
  to: ([name], { key }) =>
    process.platform === 'win32' && (key === 'env' || key === 'headers') ? `\${env:${name}:-}` : `%${name}%`,
};

export const geminiCli: Host = {
  id: 'gemini-cli',
  name: 'Gemini CLI',
  program: 'gemini',
  dialect: {
    location: /\/(\.gemini|gemini-cli|GeminiCli)\/settings\.json$/,
    hints: {
      name: /gemini/,
      keys: ['httpUrl', 'trust'],
      settings: (root) => Boolean(valueAt(root, ['mcp', 'excluded']) || valueAt(root, ['mcp', 'allowed'])),
    },
    references: [gemini(/\$\{([A-Za-z_]\w*)\}/), gemini(/\$([A-Za-z_]\w*)/), SHELL, PERCENT],
    keepsUnset: true,
    timeoutUnit: 1,
    extras: ({ oauth }, name, root) => ({
      oauth: geminiOauth(oauth),
      ...(isOffInGemini(name, root) && { disabled: true }),
    }),
    needsHost: ['authProviderType'],
  },
  userFiles: (machine) => [join(geminiFolder(machine), 'settings.json')],
  projectFiles: ['.gemini/settings.json'],
  projectOverrides: true,
  keys: 'httpUrl trust',
  oauthKeys: 'enabled',
  rules: readRules,
  entry: usualEntry((name) => `$${name}`),
  hook: onEvent('BeforeAgent', 'Got it. Thanks for the additional context!'),
  traits: {
    clientName: /^gemini-cli/,
    limits: { maxChars: 38_000, maxLines: Infinity },
    cutsToChars: 40_000,
    defersTools: false,
    relists: true,
    elicits: false,
    parsesText: true,
  },
  naming: { nameOf: (entry, tool) => `mcp_${entry}_${tool}` },
};

const geminiFolder = ({ env, home }: Machine): string => join(env.GEMINI_CLI_HOME || home, '.gemini');

function geminiOauth(oauth: unknown): unknown {
  if (!isObject(oauth) || !oauth.clientId) return oauth;
  return { redirectUri: `http://localhost:${ANY_PORT}/oauth/callback`, ...oauth };
}

/** Whether Gemini CLI's `mcp.allowed` or `mcp.excluded` keeps a server from starting. It ignores the case of names. */
function isOffInGemini(name: string, root: unknown): boolean {
  const isIn = (list: string) =>
    listAt(root, ['mcp', list]).some(
      (item) => item === '*' || String(item).trim().toLowerCase() === name.toLowerCase(),
    );
  return isIn('excluded') || (Array.isArray(valueAt(root, ['mcp', 'allowed'])) && !isIn('allowed'));
}

type Ranked = Rule & { priority: number };

/** Gemini CLI's own figures. A policy file's `priority` counts in thousandths above its tier. */
const PRIORITY = {
  extension: 2,
  user: 4,
  allowedServer: 4.1,
  trustedServer: 4.2,
  coreOnly: 4.24,
  coreTool: 4.25,
  allowedTool: 4.3,
  confirmedTool: 4.35,
  excludedTool: 4.4,
  admin: 5,
};
const DECISIONS: Record<string, Decision> = { allow: 'allow', ask_user: 'ask', deny: 'block' };
const STRICTNESS: Decision[] = ['allow', 'ask', 'block'];

/** Reads settings.json, the policy files, the agents and what `gemini mcp disable` keeps. */
async function readRules({ machine, opened, entries, project, folders }: RuleContext): Promise<HostRules> {
  const home = geminiFolder(machine);
  const projects = (project ? [project] : [...folders, ...(await knownProjects(home))])
    .map((folder) => join(folder, '.gemini'))
    .filter((folder) => folder !== home);
  const local = await openExisting(projects.map((folder) => join(folder, 'settings.json')));
  const global = await openExisting([...systemSettings(machine), join(home, 'settings.json')]);
  const [settings, elsewhere] = project ? [[...global, ...local], []] : [global, local];
  const [enablement] = await openExisting([join(home, 'mcp-server-enablement.json')]);
  const agents = await frontMatters([home, ...projects].map((folder) => join(folder, 'agents')));

  const ranked: Ranked[] = [
    ...settings.flatMap(({ root }) => settingsRules(root)),
    ...(await policyRules(machine, settings)),
    ...[...entries].flatMap(([name, { trust }]) => (trust ? [ofServer(name, PRIORITY.trustedServer)] : [])),
  ].sort((a, b) => a.priority - b.priority || STRICTNESS.indexOf(a.decision) - STRICTNESS.indexOf(b.decision));
  const conditional: Rule[] = [
    ...elsewhere.flatMap(projectRules),
    ...agents.flatMap(({ file, text }) =>
      (text.match(/\bmcp_[^\s"',\]]+/g) ?? []).map((name) => ({ ...named(name, 'allow', 0), conditional: file })),
    ),
  ].filter((rule) => !isUniversal(rule) || rule.decision === 'block');
  const outranksTrust = ranked.some(
    (rule) => isUniversal(rule) && rule.decision !== 'allow' && rule.priority >= PRIORITY.trustedServer,
  );
  const otherList = settings.find(({ file, root }) => valueAt(root, ['mcp', 'allowed']) && file !== opened.file);
  return {
    rules: [...ranked, ...conditional],
    fallback: 'ask',
    canSkipFallback: true,
    isOff: (name) =>
      valueAt(enablement?.root, [name.toLowerCase().trim(), 'enabled']) === false ||
      settings.some(({ root }) => isOffInGemini(name, root)),
    refusal: otherList && `"mcp.allowed" in ${otherList.file} would not admit Toolway`,
    admit: admitting(opened, (name, list) => list.includes('*') || list.includes(name)),
    trust: outranksTrust ? undefined : () => ({ keys: { trust: true } }),
  };
}

function systemSettings(machine: Machine): string[] {
  const { env } = machine;
  const file = env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || join(adminFolder(machine), 'settings.json');
  return [env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || join(dirname(file), 'system-defaults.json'), file];
}

const adminFolder = (machine: Machine) => systemFolder(machine, 'gemini-cli', 'GeminiCli');

/** The folders in which Gemini CLI has been run. */
async function knownProjects(home: string): Promise<string[]> {
  const [registry] = await openExisting([join(home, 'projects.json')]);
  return Object.keys(objectAt(registry?.root, ['projects']));
}

function settingsRules(root: JsonObject): Ranked[] {
  const list = (...path: string[]) => listAt(root, path).filter(isText);
  return [
    ...list('mcp', 'allowed').map((name) => ofServer(name, PRIORITY.allowedServer)),
    ...(valueAt(root, ['tools', 'core']) ? [named('*', 'block', PRIORITY.coreOnly)] : []),
    ...list('tools', 'core').map((name) => named(name, 'allow', PRIORITY.coreTool)),
    ...list('tools', 'allowed').map((name) => named(name, 'allow', PRIORITY.allowedTool)),
    ...list('tools', 'confirmationRequired').map((name) => named(name, 'ask', PRIORITY.confirmedTool)),
    ...list('tools', 'exclude').map((name) => excluded(name)),
  ];
}

/** What a project's settings say about the user's servers. It holds in that project alone. */
function projectRules({ file, root }: OpenFile): Rule[] {
  const hasList = valueAt(root, ['mcp', 'allowed']) !== undefined;
  const off: Rule = { decision: 'block', toolsOf: (server) => (hasList || isOffInGemini(server, root) ? ['*'] : []) };
  return [off, ...settingsRules(root).filter((rule) => !isUniversal(rule))].map((rule) => ({
    ...rule,
    conditional: file,
  }));
}

async function policyRules(machine: Machine, settings: OpenFile[]): Promise<Ranked[]> {
  const home = geminiFolder(machine);
  const paths = (key: string) =>
    settings
      .flatMap(({ root }) => listAt(root, [key]).filter(isText))
      .map((path) =>
        resolve(
          machine.cwd,
          path.replace(/^~(?=$|[\\/])/, () => machine.home),
        ),
      );
  const own = paths('policyPaths');
  const extensions = filesAt(join(home, 'extensions'), '');
  const tiers: [number, string[]][] = [
    [PRIORITY.extension, extensions.map((folder) => join(folder, 'policies'))],
    [PRIORITY.user, own.length > 0 ? own : [join(home, 'policies')]],
    [PRIORITY.admin, [join(adminFolder(machine), 'policies'), ...paths('adminPolicyPaths')]],
  ];
  const manifests = await openExisting(extensions.map((folder) => join(folder, 'gemini-extension.json')));
  const rules = manifests
    .flatMap(({ root }) => listAt(root, ['excludeTools']).filter(isText))
    .map((name) => excluded(name));
  for (const [tier, places] of tiers) {
    for (const { file, root } of await openExisting(places.flatMap((place) => filesAt(place, '.toml')))) {
      const written = listAt(root, ['rule']).filter(isObject);
      // Gemini CLI lets an extension restrict tools, but not allow them.
      const counting = written.filter(({ decision }) => tier !== PRIORITY.extension || decision !== 'allow');
      rules.push(...counting.flatMap((rule) => policyRule(rule, tier, file)));
    }
  }
  return rules;
}

function policyRule(written: JsonObject, tier: number, file: string): Ranked[] {
  const { toolName = '*', mcpName, modes, interactive, subagent, argsPattern, toolAnnotations } = written;
  const decision = DECISIONS[String(written.decision)];
  if (!decision || written.commandPrefix || written.commandRegex) return [];
  const priority = tier + Number(written.priority ?? 0) / 1000;
  // "Allow for all future sessions" names every mode but planning.
  const always = ['default', 'autoEdit', 'yolo'].every((mode) => listAt(written, ['modes']).includes(mode));
  const bySession = (Array.isArray(modes) && modes.length > 0 && !always) || interactive !== undefined || subagent;
  const byCall = argsPattern || toolAnnotations;
  return [toolName].flat().flatMap((name) => {
    const rule = named(String(name), decision, priority, mcpName);
    // Gemini CLI goes on applying such a rule by itself, to Toolway's entry.
    if (bySession && !byCall && isUniversal(rule)) return [];
    if (bySession || byCall) return { ...rule, conditional: file };
    return decision === 'block' && mcpName === undefined ? excluded(String(name), priority) : rule;
  });
}

/** A bare name hides each server's tool of that name too, not only Gemini CLI's own. */
const excluded = (name: string, priority = PRIORITY.excludedTool) =>
  named(name, 'block', priority, name === '*' || name.startsWith('mcp_') ? undefined : '*');

const ofServer = (name: string, priority: number) => named('*', 'allow', priority, name);

/** A rule for `mcp_SERVER_TOOL`, or for a tool's own name beside `mcpName`. */
function named(toolName: string, decision: Decision, priority: number, mcpName?: unknown): Ranked {
  function toolsOf(server: string): string[] {
    if (mcpName !== undefined && mcpName !== '*' && mcpName !== server) return [];
    if (toolName === '*' || toolName === 'mcp_*') return ['*'];
    const start = [`mcp_${server}_`, `mcp_${server.replace(/[^\w.:-]/g, '_')}_`, 'mcp_*_'].find((prefix) =>
      toolName.startsWith(prefix),
    );
    if (mcpName === undefined && !start) return [];
    // The middle of a long name is replaced with three dots.
    return [toolName.slice(start?.length).replace('...', '*')];
  }
  return { decision, priority, toolsOf };
}
