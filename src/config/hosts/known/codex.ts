import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { JsonObject } from '../../../base/json.js';
import { isObject } from '../../../base/json.js';
import type { Decision } from '../../config.js';
import { isText, listAt, objectAt, readText, valueAt } from '../../formats/document.js';
import { parseDotenv } from '../../formats/dotenv.js';
import { ANY_PORT, scaled, variable } from '../dialect.js';
import { onEvent } from '../hooks.js';
import { type Host, usualEntry } from '../host.js';
import type { Machine } from '../machine.js';
import { systemFolder } from '../machine.js';
import type { HostRules, RuleContext } from '../rules.js';
import { NO_RULES, openExisting, type Rule } from '../rules.js';

export const codex: Host = {
  id: 'codex',
  name: 'Codex',
  program: 'codex',
  dialect: {
    location: /\.toml$/i,
    serversAt: [['mcp_servers']],
    transport: () => 'http',
    extras: (entry, _name, root) => ({
      startTimeoutMs: entry.startup_timeout_ms ?? scaled(entry.startup_timeout_sec, 1000),
      callTimeoutMs: scaled(entry.tool_timeout_sec, 1000),
      // Here `tools` holds approval rules.
      tools: undefined,
      oauth: codexOauth(entry, root),
      env: Object.fromEntries([
        ...listAt(entry, ['env_vars'])
          .map((item) => (isObject(item) ? item.name : item))
          .map((name) => [name, `\${${name}:-}`]),
        ...Object.entries(objectAt(entry, ['env'])),
      ]),
      headers: Object.fromEntries([
        ...Object.entries(objectAt(entry, ['headers'])),
        ...Object.entries(objectAt(entry, ['env_http_headers'])).map(([header, name]) => [header, `\${${name}:-}`]),
        ...(entry.bearer_token_env_var ? [['Authorization', `Bearer ${variable(entry.bearer_token_env_var)}`]] : []),
      ]),
    }),
    needsHost: ['bearer_token', 'experimental_environment', 'environment_id', 'http_headers_helper'],
  },
  userFiles: (machine) => [join(codexFolder(machine), 'config.toml')],
  projectFiles: ['.codex/config.toml'],
  homeVariable: 'CODEX_HOME',
  perServer: 'searches tools',
  projectOverrides: true,
  keys: `env_vars http_headers env_http_headers bearer_token_env_var oauth_resource scopes enabled_tools disabled_tools tools
        default_tools_approval_mode omit_tools_from required startup_readiness startup_timeout_ms startup_timeout_sec
        supports_parallel_tool_calls tool_input_schema_max_bytes tool_timeout_sec`,
  oauthKeys: 'client_id client_secret callback_port callback_url',
  rules: readRules,
  httpEntry: (url, helper) => ({ url, http_headers_helper: helper }),
  // Its helper gets only HOME, PATH and the like.
  runsHelper: (_root, _at, project, variables) => !project && variables.length === 0,
  entry: (launch, root) => ({
    ...usualEntry()(launch, root),
    ...(launch.variables.length > 0 && { env_vars: launch.variables }),
  }),
  settingsFile: (machine) => join(codexFolder(machine), 'hooks.json'),
  hook: {
    ...onEvent('UserPromptSubmit', '"type":"compacted"'),
    caveat: 'Codex runs a hook only once you have trusted it, with /hooks.',
    isWaiting: (root) =>
      !Object.keys(objectAt(root, ['hooks', 'state'])).some((key) => key.includes(':user_prompt_submit:')),
  },
  traits: {
    clientName: /^codex/,
    limits: { maxChars: 38_000, maxLines: Infinity, maxBytes: 38_000 },
    cutsToChars: 40_000,
    defersTools: true,
    relists: false,
    elicits: true,
    // A call that doesn't show itself to be the model's own is taken for a program's, as a brief would mislead one.
    isFromProgram: ({ callId, itemId }) =>
      typeof callId !== 'string' || callId.startsWith('exec-') || String(itemId).startsWith('ctc_'),
  },
  naming: {
    nameOf: (entry, tool) => `mcp__${entry}__${tool}`.replace(/\W/g, '_'),
    directly: () => 'Call these at once, with no search. If you have `exec`, that is `await tools.NAME({ … })`:',
    needsNoMetaTools: true,
  },
};

const codexFolder = ({ env, home }: Machine) => env.CODEX_HOME || join(home, '.codex');

function codexOauth(entry: JsonObject, root: unknown): JsonObject {
  const { client_id: clientId, client_secret: clientSecret, callback_url, callback_port } = objectAt(entry, ['oauth']);
  const port = callback_port ?? valueAt(root, ['mcp_oauth_callback_port']) ?? ANY_PORT;
  const base = valueAt(root, ['mcp_oauth_callback_url']) ?? 'http://127.0.0.1/callback';
  const url = String(callback_url ?? `${base}/${callbackId(String(entry.url))}`);
  const redirectUri = clientId && url.replace(/^http:\/\/(127\.0\.0\.1|localhost|\[::1\])(?=\/|$)/, `$&:${port}`);
  return { clientId, clientSecret, redirectUri, scopes: entry.scopes, resource: entry.oauth_resource };
}

/** Codex gives each server a path of its own. */
const callbackId = (url: string) =>
  createHash('sha256')
    .update(URL.parse(url)?.href ?? url)
    .digest('base64url')
    .slice(0, 12);

/** Rules about tools stay in the entry. An administrator's list of servers goes by command or URL, which change. */
async function readRules({ machine, opened }: RuleContext): Promise<HostRules> {
  const folder = machine.platform === 'win32' ? systemFolder(machine, join('OpenAI', 'Codex')) : '/etc/codex';
  const [required] = await openExisting([join(folder, 'requirements.toml')]);
  const hasList = required?.root.mcp_servers !== undefined;
  const entries = Object.entries(objectAt(opened.root, ['mcp_servers']));
  const dotenv = join(dirname(opened.file), '.env');
  return {
    ...NO_RULES,
    variables: existsSync(dotenv) ? parseDotenv(await readText(dotenv)) : undefined,
    restrictions: entries.flatMap(([name, entry]) => entryRules(name, objectAt(entry, []))),
    refusal: hasList ? `${required.file} admits servers by their command or URL` : undefined,
  };
}

function entryRules(name: string, entry: JsonObject): Rule[] {
  const rule = (decision: Decision, tools: unknown[]): Rule => ({
    decision,
    toolsOf: (server) => (server === name ? tools.filter((tool) => tool !== 'read_result').filter(isText) : []),
  });
  const { enabled, enabled_tools: listed, default_tools_approval_mode: mode } = entry;
  const asks = (value: unknown) => value === 'prompt' || value === 'writes';
  const isListed = (tool: string) => !Array.isArray(listed) || listed.includes(tool);
  const asked = Object.keys(objectAt(entry, ['tools'])).filter((tool) =>
    asks(valueAt(entry, ['tools', tool, 'approval_mode'])),
  );
  return [
    rule('block', listed ? ['*'] : []),
    rule(asks(mode) ? 'ask' : 'allow', Array.isArray(listed) ? listed : ['*']),
    rule('ask', asked.filter(isListed)),
    rule('block', enabled === false ? ['*'] : listAt(entry, ['disabled_tools'])),
  ];
}
