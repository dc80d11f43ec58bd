import type { Readable, Writable } from 'node:stream';
import { within } from '../base/abort.js';
import { messageOf } from '../base/errors.js';
import { assertDomainIn } from '../catalog/catalog.js';
import type { Config, Mode } from '../config/config.js';
import { findConfig } from '../config/find.js';
import { loadConfig } from '../config/load.js';
import { assertPolicy } from '../config/policy.js';
import { environmentOf } from './background/environment.js';
import { helloOf } from './background/hello.js';
import type { Hello } from './background/protocol.js';
import type { EntryOptions, GatewayOptions } from './gateway.js';
import { Gateway } from './gateway.js';
import { isGuarded } from './http/guard.js';
import { McpServer, type McpServerOptions } from './mcp/server.js';
import { StdioHost } from './stdio.js';

export interface ServeOptions {
  config?: string;
  http?: number;
  host?: string;
  mode?: Mode;
  domain?: string;
  policy?: string;
  prefix: boolean;
  briefs?: 'on' | 'off';
  for?: string;
  companion?: boolean;
  /** Over HTTP with no `clients`, ask for no token. */
  open?: boolean;
}

// A host kills a stdio server about two seconds after it has asked it to go.
const STDIO_DRAIN_MS = 1500;

/** What a gateway has of its process. */
export interface Surroundings {
  input: Readable;
  output: Writable;
  /** Resolves when it is to leave, as at a signal. */
  stopped: Promise<unknown>;
  /** Takes the log in place of stderr. */
  write?(line: string): void;
  hostRules?: GatewayOptions['hostRules'];
}

/** `toolway serve` without `--shared`. It resolves when the gateway and its servers have ended. */
export async function serve(options: ServeOptions, surroundings: Surroundings): Promise<void> {
  const load = () => loadConfig(findConfig(options.config));
  const config = await load();
  assertPolicy(options.policy, config);
  assertDomainIn(config, options.domain);
  const kind = options.http === undefined ? 'stdio' : 'http';
  const gateway = await Gateway.start({
    kind,
    config: config.file as string,
    logLevel: config.logLevel,
    write: surroundings.write,
    hostRules: surroundings.hostRules,
  });
  const { events } = gateway.journal;
  const warn = (message: string, server?: string) => events.emit('notice', { level: 'warn', message, server });
  for (const warning of config.warnings) warn(warning);
  for (const { name, problem } of config.servers) if (problem) warn(`It can't be used: ${problem}`, name);

  const { mode, briefs, domain, policy } = options;
  const serving: Serving = {
    gateway,
    config,
    entry: { selection: { domain, prefix: options.prefix ? undefined : false }, policy, load },
    listing: { mode, briefs: briefs && briefs === 'on' },
    stopped: Promise.race([surroundings.stopped, gateway.stopped]),
  };
  // It serves hosts all the same, as on a file system that is read-only.
  const registered = gateway
    .register()
    .catch((error) => warn(`Other commands can't reach this gateway: ${messageOf(error)}`));
  try {
    if (options.http === undefined) await overStdio(serving, surroundings, helloOf(options));
    // A script may run another command as soon as it reads "Listening".
    else await registered.then(() => overHttp(serving, options));
  } finally {
    await registered;
    await gateway.close();
  }
}

interface Serving {
  gateway: Gateway;
  config: Config;
  entry: EntryOptions;
  listing: McpServerOptions;
  stopped: Promise<unknown>;
}

async function overStdio(
  { gateway, config, entry, stopped }: Serving,
  { input, output }: Surroundings,
  hello: Hello,
): Promise<void> {
  const host = new StdioHost(input, output, config.limits.messageBytes);
  // Servers are told what the host can do, so none starts before it has spoken.
  const capabilities = await Promise.race([host.capabilities, Promise.race([host.ended, stopped]).then(() => {})]);
  if (!capabilities) return;
  const environment = { ...environmentOf(hello), owner: { host: host.session, capabilities } };
  const view = await gateway.open(config, { ...entry, environment });
  void McpServer.open(view, gateway.listingFor(hello)).then((server) => host.serve(server));

  await Promise.race([host.ended, stopped]);
  await within(STDIO_DRAIN_MS, host.drained());
  await host.close();
}

async function overHttp(
  { gateway, config, entry, listing, stopped }: Serving,
  { http: port = 0, host = '127.0.0.1', open }: ServeOptions,
): Promise<void> {
  const [{ HttpGateway }, { ownToken }] = await Promise.all([import('./http/team.js'), import('./http/own-token.js')]);
  const own = open || isGuarded(config) ? undefined : await ownToken(gateway.config);
  const http = new HttpGateway(gateway, await gateway.open(config, entry), listing, own?.token);
  const url = await http.listen(port, host);
  const { events, pool } = gateway.opened;
  pool.context.store.risks?.().then(
    (risks) => risks.map((risk) => events.warnOnce(risk)),
    (error) => events.warnOnce(`The store's settings can't be checked. ${messageOf(error)}`),
  );
  const how = own ? `. Connect with the header "Authorization: Bearer $(cat '${own.file}')"` : '';
  events.emit('notice', { level: 'info', message: `Listening on ${url}/mcp${how}` });
  await stopped;
  await http.close();
}
