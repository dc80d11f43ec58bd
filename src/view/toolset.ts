import { ToolwayError } from '../base/errors.js';
import type { ToolDefinition, ToolReply } from '../base/mcp.js';
import type { CallContext } from '../call/context.js';
import { assertDomain } from '../catalog/catalog.js';
import { definitionOf, type Tool } from '../catalog/tool.js';
import type { Mode, SlimLevel } from '../config/config.js';
import type { HostTraits } from '../config/hosts/limits.js';
import { assertPolicy } from '../config/policy.js';
import { slimTool } from '../schema/slim/slim.js';
import { exactArguments } from './exact-numbers.js';
import { failureResult } from './failure.js';
import { FORMATS, type Formats, maxToolsOf, originalName } from './formats.js';
import { callToolsFor, forDeferringHost, type HostListing } from './meta/meta-tool.js';
import { type Choice, chooseMode, fitRouted } from './mode.js';
import type { Audience } from './request.js';
import { ToolRequest } from './request.js';
import { routeTools } from './router.js';
import type { CallOptions, View } from './view.js';
import { workingSet } from './working-set.js';

export interface ToolsetOptions {
  /** By default, the config's. */
  mode?: Mode;
  slim?: SlimLevel;
  /** Offers only these domains. */
  domains?: string[];
  /** The user's request. In search mode, its tools are offered beside the meta tools. Briefs show what matches it. */
  query?: string;
  /** An entry of the config's `clients`, whose rules then hold. */
  client?: string;
  /** An entry of the config's `policies`, which then holds too. */
  policy?: string;
  /** @internal The host has each server as an entry of its own, so only meta tools are listed. */
  companion?: boolean;
  /** @internal The most tokens of definitions that the model has room for. */
  maxTokens?: number;
}

const COMPANION_INSTRUCTIONS =
  "To filter, count or join the results of the other servers' tools without reading them, use run_read_script or run_script.";

/** The tokens that the working set may take with the meta tools, unless the config has a `toolBudget`. */
const WORKING_TOKENS = 5000;
const META_TOKENS = 700;

/** Definitions, and the catalog's tools that they were made from. */
interface Definitions {
  from: Tool[];
  definitions: ToolDefinition[];
}

/** Picks the tools to offer beside the meta tools, best first. */
type PickTools = () => Promise<Tool[]>;

/** What a model is offered, and how to run what it asks for. */
export class Toolset {
  /** @internal */
  readonly view: View;
  readonly #options: ToolsetOptions;
  #chosen: Choice;
  #routed: string[] = [];
  /** The tools that are used most here. They are chosen once, so that a conversation's prompt stays the same. */
  #working: string[] = [];
  #listed: (Definitions & { choice: Choice }) | undefined;
  #whole: Definitions | undefined;
  /** What `#chosen` was made from. */
  #known: { tools: Tool[]; starting: number } | undefined;

  private constructor(view: View, options: ToolsetOptions) {
    this.view = view;
    this.#options = options;
    this.#chosen = options.companion
      ? { mode: options.mode === 'search' ? 'search' : 'direct', slim: 'safe', reason: 'it is a companion' }
      : this.#choose();
  }

  /** @internal `route` is asked in place of the router, and only if not every tool is listed. */
  static async create(whole: View, options: ToolsetOptions, route?: PickTools): Promise<Toolset> {
    const { mode, query, client, domains, policy, companion } = options;
    const view = whole.with({ client, domains, policy });
    await view.prepare();
    const { catalog } = view;
    const { config } = catalog;
    assertPolicy(policy, config);
    if (query) route ??= () => routeTools(view, query);
    // An API's tags are domains once its tools are known.
    if (domains) await catalog.ready();
    for (const domain of domains ?? []) assertDomain(domain, whole.with({ client }).access.domains());
    if (companion) return new Toolset(view, options);
    await catalog.ready();
    const toolset = new Toolset(view, options);
    if (route && toolset.mode === 'search') toolset.#routed = [...new Set((await route()).map(({ name }) => name))];
    // An entry for one server is in direct mode, and its host may still defer its tools.
    if (!route && ((mode ?? config.mode) === 'auto' || catalog.sole !== undefined)) {
      const budget = (config.toolBudget ?? WORKING_TOKENS) - META_TOKENS;
      toolset.#working = workingSet(await view.runtime.usage.of(view.scope), view, budget);
    }
    return toolset;
  }

  /** In `auto` mode it is `search` while some server's tools are unknown, and is settled once they all are known. */
  get mode(): 'direct' | 'search' {
    return this.#choice.mode;
  }

  get slim(): SlimLevel {
    return this.#choice.slim;
  }

  /** @internal */
  get audience(): Audience {
    return { request: this.#options.query };
  }

  /** Why it has this mode. */
  get reason(): string {
    return this.#choice.reason;
  }

  get #choice(): Choice {
    if (!this.#chosen.isProvisional) return this.#chosen;
    const isNews = this.#known?.tools !== this.view.catalog.tools || this.#known.starting !== this.#starting().length;
    if (isNews) this.#chosen = this.#choose();
    return this.#chosen;
  }

  #choose(): Choice {
    const { catalog, access } = this.view;
    const { config } = catalog;
    const { mode = config.mode, slim = config.slim, maxTokens } = this.#options;
    const starting = this.#starting();
    this.#known = { tools: catalog.tools, starting: starting.length };
    return chooseMode(
      { mode, slim, toolBudget: config.toolBudget, maxTokens },
      access.tools().map(definitionOf),
      starting,
    );
  }

  #starting(): string[] {
    const servers = this.view.access.servers();
    return servers.flatMap(({ lists, config }) =>
      !lists.profile.tools && !lists.error && lists.refreshing ? config.name : [],
    );
  }

  /** For the system prompt. In direct mode, the servers' own instructions. */
  get instructions(): string {
    return this.instructionsFor();
  }

  /** @internal A host that defers tools shows nothing else of them at first, so it is told the domains here. */
  instructionsFor(host?: HostTraits): string {
    const { directory } = this.view;
    const hasScripts = this.view.metaTool('run_script') !== undefined;
    if (this.#options.companion) return this.mode === 'search' && hasScripts ? COMPANION_INSTRUCTIONS : '';
    if (this.mode === 'direct') return directory.instructions;
    // These words stay in a prompt, also once a provisional choice has given way to a list of every tool.
    return [
      host?.defersTools && `Tools for: ${directory.overview}.`,
      this.#choice.isProvisional ? 'Some tools may not be listed.' : 'Many more tools are available than are listed.',
      `If a listed tool fits, call it directly. If none does, find one with search_tools, and then call it with ${callToolsFor(host)}.`,
      hasScripts
        ? 'To loop, branch or join results, use run_script.'
        : 'Put calls that you can plan together in one call_batch.',
    ]
      .filter(Boolean)
      .join(' ');
  }

  /** @internal The definitions as one host needs them. */
  definitionsFor(host: HostListing): ToolDefinition[] {
    return this.#list(host).filter(({ name }) => name !== 'read_result' || host.listsReadResult);
  }

  /** @internal The servers' tools whose definitions that host sends with every request. */
  loadedTools(host?: HostTraits): Tool[] {
    if (this.#options.companion || (host?.defersTools && !host.alwaysLoad)) return [];
    return this.view.access
      .tools()
      .filter((tool) => (this.mode === 'direct' && !host?.defersTools) || this.#isFavoured(tool));
  }

  #isFavoured({ name, rule }: Tool): boolean {
    return rule.pin ?? this.#working.includes(name);
  }

  /** The same bytes each time, until the servers' tools change. */
  definitions<Format extends keyof Formats = 'mcp'>(format: Format = 'mcp' as Format): Formats[Format][] {
    const offered = this.atMost(maxToolsOf(format));
    // A gateway reports its own lists.
    if (format !== 'mcp') this.report(offered);
    return offered.map(FORMATS[format]);
  }

  /** @internal Tells the statistics what a model is being sent. */
  report(offered: ToolDefinition[]): void {
    const { catalog, access, runtime } = this.view;
    if (this.#whole?.from !== catalog.tools)
      this.#whole = { from: catalog.tools, definitions: access.tools().map(definitionOf) };
    runtime.events.emit('offer', { client: this.view.scope.person, offered, whole: this.#whole.definitions });
  }

  /** @internal The definitions. If there are more than `limit`, the meta tools stand in for the last of them. */
  atMost(limit: number): ToolDefinition[] {
    const from = this.view.catalog.tools;
    const choice = this.#choice;
    if (this.#listed?.from !== from || this.#listed.choice !== choice)
      this.#listed = { from, choice, definitions: this.#list() };
    const { definitions } = this.#listed;
    if (definitions.length <= limit) return definitions;
    const lookup = this.#metaTools('search');
    const others = definitions.filter(({ name }) => !this.view.metaTool(name));
    return [...lookup, ...others.slice(0, limit - lookup.length)];
  }

  /** Runs a tool or meta tool for a model. Big results become briefs and failures become results; only cancellation rejects. */
  execute(name: string, args?: unknown, options: Omit<CallOptions, 'client'> = {}): Promise<ToolReply> {
    const { view } = this;
    return view.run('direct', options, (context) => this.answer(context, name, args));
  }

  /** @internal `execute`, within a request that has begun. */
  async answer(context: CallContext, name: string, args: unknown): Promise<ToolReply> {
    const { view } = this;
    try {
      const request = new ToolRequest(view, context, this.audience);
      return await request.execute(originalName(name, view.catalog.tools), exactArguments(args));
    } catch (error) {
      if (error instanceof ToolwayError && error.code !== 'cancelled') return failureResult(error);
      throw error;
    }
  }

  #list(host?: HostListing): ToolDefinition[] {
    const tools = this.#options.companion ? [] : this.view.access.tools();
    const offer = (tool: Tool) => {
      const definition = this.#offer(tool, this.slim, host?.wholeResults);
      const mark = this.#isFavoured(tool) && host?.traits.alwaysLoad;
      return mark ? { ...definition, _meta: { ...definition._meta, ...mark } } : definition;
    };
    if (this.mode === 'direct') return [...tools.map(offer), ...this.#metaTools('direct')];
    const fixed = [
      ...this.#metaTools('search', host?.traits),
      ...tools.filter((tool) => this.#isFavoured(tool) || host?.byName.includes(tool)).map(offer),
    ];
    if (this.#routed.length === 0) return fixed;
    // `describe_tools` has the prose that is cut here.
    const level = this.slim === 'safe' ? 'lean' : this.slim;
    const routed = this.#routed.flatMap((name) => tools.filter((tool) => tool.name === name && !tool.rule.pin));
    const definitions = routed.map((tool) => this.#offer(tool, level));
    return [...fixed, ...fitRouted(definitions, this.#options.maxTokens)];
  }

  #metaTools(mode: Choice['mode'], host?: HostTraits): ToolDefinition[] {
    const { metaTools, catalog, directory, access } = this.view;
    const hasScripts = this.view.metaTool('run_script') !== undefined;
    const listing = { mode, slim: this.slim, config: catalog.config, host, hasScripts };
    return metaTools
      .all(access)
      .filter((tool) => tool.isListed?.(listing) ?? true)
      .map(({ definition, describe }) => (describe ? { ...definition, description: describe(directory) } : definition))
      .map((definition) => (host?.defersTools ? forDeferringHost(definition, host, directory.overview) : definition));
  }

  #offer(tool: Tool, level: SlimLevel, wholeResults = false): ToolDefinition {
    // Toolway runs a task to its end itself, so `execution` is dropped. So is `outputSchema`, which a brief can't satisfy.
    const { execution: _tasks, outputSchema, ...definition } = definitionOf(tool);
    const neverBriefed = !this.view.catalog.config.results || tool.rule.brief === false;
    return slimTool(
      (neverBriefed || wholeResults) && outputSchema && !tool.isLooselyTyped
        ? { ...definition, outputSchema }
        : definition,
      level,
    );
  }
}
