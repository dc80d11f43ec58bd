import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isObject, type JsonObject } from '../../../base/json.js';
import type { Decision } from '../../config.js';
import { isText, listAt, objectAt, valueAt } from '../../formats/document.js';
import type { FileChange, OpenFile } from '../../formats/open.js';
import { fromText } from '../../formats/open.js';
import { ENV } from '../dialect.js';
import { type Host, usualEntry } from '../host.js';
import { dotConfig, type Machine, systemFolder } from '../machine.js';
import type { HostRules, RuleContext } from '../rules.js';
import {
  conditionalOn,
  frontMatters,
  isUniversal,
  loosened,
  openExisting,
  plainName,
  type Rule,
  remainders,
} from '../rules.js';

export const opencode: Host = {
  id: 'opencode',
  name: 'OpenCode',
  program: 'opencode',
  dialect: {
    location: /\/opencode(\.jsonc?|\/config\.json)$/,
    serversAt: [['mcp', 'servers'], ['mcp']],
    ownSettings: true,
    references: [
      { ...ENV, pattern: /\{env:([^{}:]+)\}/ },
      { pattern: /\{file:([^{}]+)\}/, to: ([path]) => `\${file:${path}}` },
    ],
    transport: (declared, _url, root) => (valueAt(root, ['mcp', 'servers']) ? 'http' : declared),
    // A plain number in `timeout` bounds the listing of tools, for which Toolway has no key.
    extras(entry, _name, root) {
      const { startup, execution } = { ...objectAt(root, ['mcp', 'timeout']), ...objectAt(entry, ['timeout']) };
      return { startTimeoutMs: startup, callTimeoutMs: execution, oauth: opencodeOauth(entry.oauth) };
    },
    // VS Code has `mcp.servers` too, but not these types.
    isLayout: (root) =>
      !valueAt(root, ['mcpServers']) &&
      Object.values(objectAt(root, ['mcp', 'servers'])).some((entry) =>
        ['local', 'remote'].includes(valueAt(entry, ['type']) as string),
      ),
  },
  userFiles(machine) {
    const folder = join(dotConfig(machine), 'opencode');
    return [...configsIn(folder), join(folder, 'config.json'), ...configsIn(join(machine.home, '.opencode'))];
  },
  projectFiles: ['opencode.json', 'opencode.jsonc', '.opencode/opencode.json', '.opencode/opencode.jsonc'],
  mergesFiles: true,
  projectOverrides: true,
  keys: 'environment protocol',
  oauthKeys: 'callbackPort client_id client_secret callback_port redirect_uri',
  rules: readRules,
  entry(launch, root) {
    const { env: environment } = usualEntry((name) => `{env:${name}}`)(launch, root);
    return { type: 'local', command: [launch.command, ...launch.args], ...(environment ? { environment } : {}) };
  },
  // Version 2 reads version 1's layout too, but not the other way round.
  serversAt: (root) => (valueAt(root, ['mcp', 'servers']) ? ['mcp', 'servers'] : ['mcp']),
  hook: { at: ['plugin'], item: (url) => url, plugin: pluginText, obstacle: pluginObstacle },
  passesAll: true,
  traits: {
    clientName: /^opencode$/,
    limits: { maxChars: 50_000, maxLines: 1999, maxBytes: 50_000 },
    cutsToChars: 50_000,
    defersTools: false,
    relists: true,
    elicits: false,
  },
  naming: { nameOf: (entry, tool) => `${plainName(entry)}_${tool}` },
};

/** OpenCode's version 2 spells these keys with underscores. */
function opencodeOauth(oauth: unknown): unknown {
  if (!isObject(oauth)) return oauth;
  const { clientId = oauth.client_id, clientSecret = oauth.client_secret, scope } = oauth;
  const usual =
    clientId && `http://127.0.0.1:${oauth.callbackPort ?? oauth.callback_port ?? 19_876}/mcp/oauth/callback`;
  return { clientId, clientSecret, scope, redirectUri: oauth.redirectUri ?? oauth.redirect_uri ?? usual };
}

/** With any plug-in, OpenCode's start waits until it has installed a package, which takes minutes without a network. */
function pluginObstacle(machine: Machine): string | undefined {
  if (existsSync(join(dotConfig(machine), 'opencode/node_modules/@opencode-ai/plugin'))) return undefined;
  return 'It gets no prompt hook yet, as it has not installed its plug-in package. Start it once with a network, and run init again.';
}

/** OpenCode has no command hooks, so a plug-in runs the same command. */
function pluginText([command, ...args]: string[], env: Record<string, string>): string {
  return `// Written by "toolway init".
import { execFile } from 'node:child_process';

const route = (event) =>
  new Promise((resolve) => {
    const options = { env: { ...process.env, ...${JSON.stringify(env)} }, timeout: 2000 };
    const child = execFile(${JSON.stringify(command)}, ${JSON.stringify(args)}, options, (_error, text) => resolve(text));
    child.stdin.on('error', () => {}).end(JSON.stringify(event));
  });

// A session that has lost messages counts as a new conversation, so that it is told of its tools again.
const cutAt = new Map();

export const Toolway = async ({ directory }) => ({
  event: async ({ event: { type, properties } }) => {
    if (type === 'session.compacted' || type === 'message.removed') cutAt.set(properties.sessionID, Date.now());
  },
  'chat.message': async ({ sessionID }, { message, parts }) => {
    const prompt = parts.flatMap((part) => (part.type === 'text' && !part.synthetic ? part.text : [])).join('\\n');
    const text = await route({ prompt, session_id: sessionID + (cutAt.get(sessionID) ?? ''), cwd: directory });
    // Parts are ordered by their ids, and this one sorts just after the last.
    const id = \`\${parts.at(-1)?.id ?? 'prt_'}z\`;
    if (text?.trim()) parts.push({ id, sessionID, messageID: message.id, type: 'text', text, synthetic: true });
  },
});
`;
}

const DECISIONS: Record<string, Decision> = {
  allow: 'allow',
  true: 'allow',
  ask: 'ask',
  deny: 'block',
  false: 'block',
};

const configsIn = (folder: string) => ['opencode.json', 'opencode.jsonc'].map((name) => join(folder, name));

/** Reads `permission`, the older `tools` and version 2's `permissions`, from every place that OpenCode merges. */
async function readRules({ machine, opened, project, folders }: RuleContext): Promise<HostRules> {
  const { env } = machine;
  const home = join(dotConfig(machine), 'opencode');
  const extra = [join(machine.home, '.opencode'), env.OPENCODE_CONFIG_DIR].filter(isText);
  const projects = (project ? [project] : folders).flatMap(fromRepositoryDown);
  const inProjects = projects.map((folder) => join(folder, '.opencode')).filter((folder) => !extra.includes(folder));
  const local = await openExisting([...projects, ...inProjects].flatMap(configsIn));
  const { OPENCODE_CONFIG_CONTENT: content, OPENCODE_PERMISSION: permission } = env;
  const layers = [
    ...(await openExisting([join(home, 'config.json'), ...configsIn(home), env.OPENCODE_CONFIG])),
    ...(project ? local : []),
    ...(await openExisting(extra.flatMap(configsIn))),
    ...(content ? [await fromText('OPENCODE_CONFIG_CONTENT', content)] : []),
    ...(await openExisting(configsIn(systemFolder(machine, 'opencode')))),
    ...(permission ? [await fromText('OPENCODE_PERMISSION', `{ "permission": ${permission} }`)] : []),
  ];
  const agentFolders = [home, ...extra, ...inProjects].flatMap((folder) =>
    ['agent', 'agents', 'mode', 'modes'].map((name) => join(folder, name)),
  );

  const conditional = [
    ...(project ? [] : local).flatMap((layer) => conditionalOn(layer.file, rulesOf([layer.root]))),
    ...[...layers, ...local].flatMap(({ file, root }) =>
      conditionalOn(
        file,
        agentsOf(root).flatMap((agent) => rulesOf([agent])),
      ),
    ),
    ...(await frontMatters(agentFolders)).flatMap(({ file, text }) => conditionalOn(file, yamlRules(text))),
  ];
  // A grant is appended to this file, so it would lose to a rule for all tools in a file that is merged later.
  const later = layers.slice(layers.findIndex(({ file }) => file === opened.file) + 1);
  const outranked = rulesOf(later.map(({ root }) => root)).some(isUniversal);
  return {
    rules: [...rulesOf(layers.map(({ root }) => root)), ...conditional],
    fallback: 'allow',
    trust: outranked ? undefined : (name) => ({ changes: appended([[`${name}_*`, 'allow']], opened) }),
    askAbout: outranked
      ? undefined
      : (name, rules) =>
          appended(
            rules.map(([glob, decision]) => [`${name}_${glob}`, decision]),
            opened,
          ),
  };
}

/** The folders whose configs hold in this one, outermost first. */
function fromRepositoryDown(folder: string): string[] {
  const isTop = existsSync(join(folder, '.git')) || dirname(folder) === folder;
  return isTop ? [folder] : [...fromRepositoryDown(dirname(folder)), folder];
}

const agentsOf = (root: JsonObject) =>
  ['agent', 'agents', 'mode'].flatMap((key) => Object.values(objectAt(root, [key])));

/** As in OpenCode, a key that is merged again keeps its place in the order and takes the new value. */
function rulesOf(layers: unknown[]): Rule[] {
  const merged: JsonObject = Object.assign(
    {},
    ...layers.map((layer) => objectAt(layer, ['tools'])),
    ...layers.map(permissionOf),
  );
  const listed = layers.flatMap((layer) => listAt(layer, ['permissions']).filter(isObject));
  return [
    // A server's tool is always asked about with the pattern `*`, which only a key of stars matches.
    ...Object.entries(merged).flatMap(([glob, value]) => rule(glob, isObject(value) ? value['*'] : value)),
    ...listed.flatMap(({ action, resource, effect }) => (resource === '*' ? rule(String(action), effect) : [])),
  ];
}

function permissionOf(root: unknown): JsonObject {
  const permission = valueAt(root, ['permission']);
  return isText(permission) ? { '*': permission } : objectAt(root, ['permission']);
}

/** A rule in an agent's file only keeps a server in its host, so finding its key is enough, and no YAML is parsed. */
const yamlRules = (text: string): Rule[] =>
  [...text.matchAll(/(?<![\w*?-])([\w*?-]+)["']?\s*:\s*["']?(allow|ask|deny|true|false)\b/g)].flatMap(
    ([, glob = '', value]) => rule(glob, value),
  );

function rule(glob: string, value: unknown): Rule[] {
  const decision = DECISIONS[String(value)];
  if (!decision) return [];
  const spelled = decision === 'allow' ? String : loosened;
  return [
    {
      decision,
      toolsOf: (server) => remainders(glob, `${plainName(server)}_`).map((tools) => spelled(tools)),
    },
  ];
}

/** Adds the rules that the file lacks, after all its others. */
function appended(rules: [string, Decision][], { root }: OpenFile): FileChange[] {
  const { permission, permissions } = root;
  if (Array.isArray(permissions)) {
    const fresh = rules.filter(([glob]) => !permissions.some((rule) => rule?.action === glob));
    const after = [...permissions, ...fresh.map(([action, effect]) => ({ action, resource: '*', effect }))];
    return fresh.length > 0 ? [{ path: ['permissions'], before: permissions, after }] : [];
  }
  if (isText(permission))
    return [{ path: ['permission'], before: permission, after: { '*': permission, ...Object.fromEntries(rules) } }];
  return rules.flatMap(([glob, after]) => (valueAt(permission, [glob]) ? [] : { path: ['permission', glob], after }));
}
