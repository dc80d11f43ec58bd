import { entry } from '../../base/memo.js';
import type { Tool } from '../../catalog/tool.js';
import type { Config } from '../../config/config.js';
import { hostNamed } from '../../config/hosts/known.js';
import { gist } from '../../view/mode.js';
import { routeTools } from '../../view/router.js';
import type { View } from '../../view/view.js';
import type { Gateway } from '../gateway.js';
import { forwarderOf, type McpServer } from '../mcp/server.js';
import { Conversations } from './conversations.js';
import { environmentOf } from './environment.js';
import { guidance } from './guidance.js';
import type { Hello } from './protocol.js';
import type { Window, Windows } from './windows.js';

/** Of the hook's 300 ms, what may pass before keywords answer in place of the model. */
const WAIT_MS = 120;
/** How long a catalog that was opened for a hook with no window is kept. */
const KEPT_MS = 300_000;

/** One entry, as far as routing needs it. */
interface Offer {
  hello: Hello;
  view: View;
  server?: McpServer;
}

/** Answers hosts' prompt hooks with the tools that the prompt needs. */
export class PromptRouter {
  readonly #gateway: Gateway;
  readonly #windows: Windows;
  readonly #load: (hello: Hello) => Promise<Config>;
  readonly #conversations = new Conversations();
  readonly #withoutWindow = new Map<string, Promise<Offer>>();

  constructor(gateway: Gateway, windows: Windows, load: (hello: Hello) => Promise<Config>) {
    this.#gateway = gateway;
    this.#windows = windows;
    this.#load = load;
  }

  /** What the hook is to print, which is empty if nothing fits. After `markTold`, that is not repeated. */
  async route(hello: Hello): Promise<{ text: string; markTold(): void }> {
    const { text = '' } = hello.prompt ?? {};
    const deadline = performance.now() + WAIT_MS;
    const window = this.#windowOf(hello);
    if (window) window.request = gist(text);
    const entries = [...(window?.entries.values() ?? [])];
    const whole = entries.flatMap(({ hello, server }) =>
      server && hello.domain === undefined ? { hello, server, view: server.view } : [],
    );
    const offers = whole.length > 0 ? whole : [await this.#offerWithoutWindow(hello)];
    const loaded = new Set(entries.flatMap(({ server }) => server?.loadedTools.map(idOf) ?? []));
    const told = await this.#toldIn(hello);

    const sections = await Promise.all(
      offers.map((offer) =>
        this.#section(offer, hello, deadline, (tool) => !loaded.has(idOf(tool)) && !told.has(idOf(tool))),
      ),
    );
    const answer = sections.flatMap(({ text }) => text || []).join('\n\n');
    return {
      text: answer && (hostNamed(hello.for)?.hook?.output?.(answer) ?? answer),
      markTold() {
        for (const { tools } of sections) for (const tool of tools) told.add(idOf(tool));
      },
    };
  }

  /** Builds the index and loads the model while the user types, as a hook can't wait for either. */
  async prepare(view: View): Promise<void> {
    await routeTools(view, 'list files', { local: true });
  }

  async #section(
    { view, server, hello: entry }: Offer,
    hello: Hello,
    deadline: number,
    isNew: (tool: Tool) => boolean,
  ) {
    if (!view.access.tools().some(isNew)) return { tools: [], text: '' };
    const rules = await (server?.options ?? this.#gateway.listingFor(entry)).hostRules?.(hello.for);
    const verdictOn = (tool: Tool) => rules?.verdictOn(tool, forwarderOf(tool)) ?? 'allow';
    const allowed = view.with({
      hostRules: (tool) => (verdictOn(tool) === 'block' || rules?.has(tool.server) === false ? 'block' : 'allow'),
    });
    const waitMs = Math.max(0, deadline - performance.now());
    const routed = await routeTools(allowed, hello.prompt?.text ?? '', { waitMs, local: true, hasCodeTools: true });
    if (server) for (const name of new Set(routed.slice(0, 3).map((tool) => tool.server))) server.warm(name);

    const tools = routed.filter(isNew);
    const hasMetaTools = (server?.toolset.mode ?? 'search') === 'search';
    const named = await Promise.all(
      tools.map(async (tool) => ({
        signature: await view.runtime.types.signatureOf(tool, view.catalog, view.scope),
        name: tool.name,
        entry: rules?.entryOf(tool.server) ?? tool.server,
        own: tool.definition.name,
        byMetaTool: hasMetaTools && verdictOn(tool) === 'allow' && !rules?.hinders(tool, forwarderOf(tool)),
      })),
    );
    return { tools, text: named.length > 0 ? guidance(hostNamed(hello.for), rules?.entry ?? 'toolway', named) : '' };
  }

  /** A hook is its window's child. One that a host runs in another way is known by its folder. */
  #windowOf({ pid, cwd, for: host }: Hello): Window | undefined {
    const { all } = this.#windows;
    const isHosts = ({ entries }: Window) => [...entries.values()].every(({ hello }) => (hello.for ?? host) === host);
    const own = all.filter((window) => window.pid === pid);
    return (
      own.find((window) => window.cwd === cwd) ?? own[0] ?? all.find((window) => window.cwd === cwd && isHosts(window))
    );
  }

  /** A host may send its first prompt before it has connected. Then the tools are those that the config remembers. */
  #offerWithoutWindow(hello: Hello): Promise<Offer> {
    const key = JSON.stringify([hello.config, hello.for, hello.cwd]);
    const open = async () => {
      const load = () => this.#load(hello);
      const config = await load();
      const policy = hello.for !== undefined && Object.hasOwn(config.policies, hello.for) ? hello.for : undefined;
      const view = await this.#gateway.open(config, {
        environment: environmentOf(hello),
        policy,
        load,
        startsNothing: true,
      });
      setTimeout(() => this.#withoutWindow.delete(key) && this.#gateway.closeCatalog(view.catalog), KEPT_MS).unref();
      return { view, hello: { ...hello, policy, prompt: undefined } };
    };
    return entry(this.#withoutWindow, key, () =>
      open().catch((error) => {
        this.#withoutWindow.delete(key);
        throw error;
      }),
    );
  }

  async #toldIn({ for: host, prompt }: Hello): Promise<Set<string>> {
    const { conversation, transcript: path } = prompt ?? {};
    if (!conversation) return new Set();
    const compactionMark = hostNamed(host)?.hook?.compactionMark;
    const transcript = path && compactionMark ? { path, compactionMark } : undefined;
    return this.#conversations.toldIn(`${host} ${conversation}`, transcript);
  }
}

const idOf = ({ server, definition }: Tool) => `${server}\n${definition.name}`;
