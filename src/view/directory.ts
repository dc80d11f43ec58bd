import { clip, plural } from '../base/text.js';
import { estimateTokens } from '../base/tokens/estimate.js';
import type { Access } from '../call/access.js';
import { assertDomain, type Catalog } from '../catalog/catalog.js';
import { families } from '../catalog/families.js';
import { statusOf } from '../catalog/status.js';
import type { Tool } from '../catalog/tool.js';
import { readable } from '../catalog/tool.js';
import { prefixOf } from '../config/tool-names.js';
import type { Finder, Found } from '../runtime/finder.js';
import { visibleText } from '../schema/invisible.js';
import { summarize } from '../schema/slim/prose.js';
import type { Hit } from '../search/tool-index.js';
import { gist } from './mode.js';
import type { View } from './view.js';

interface SearchRequest {
  query?: string;
  domain?: string;
  limit?: number;
}

const MAX_HITS = 25;
/** An API with more tools is listed by its tags. */
const MAX_NAMES = 200;
/** A domain within both limits is listed with its signatures, which saves the turn that would ask for them. */
const SMALL_DOMAIN = { tools: 15, tokens: 1500 };

/** What a model is told about the tools that it can't see: the list of domains, and the answers of `search_tools`. */
export class Directory {
  readonly #catalog: Catalog;
  readonly #access: Access;
  readonly #view: View;

  constructor(view: View) {
    this.#view = view;
    this.#catalog = view.catalog;
    this.#access = view.access;
  }

  get #finder(): Finder {
    return this.#view.runtime.finderOf(this.#catalog);
  }

  /** The domains in one line. It is made of the config alone, so it is the same on every run. */
  get overview(): string {
    const { lenders, userLists } = this.#catalog.selection;
    if (lenders && !userLists) return 'the other MCP servers';
    const domains = this.#access.wholeDomains();
    const describe = (domain: string) => summarize(this.#description(domain), domains.length > 30 ? 40 : 80);
    return domains.map((domain) => (describe(domain) ? `${domain} (${describe(domain)})` : domain)).join(', ');
  }

  /** What the servers want a model to know, for a list that shows all their tools. */
  get instructions(): string {
    const offered = new Set(this.#access.tools().map(({ server }) => server));
    const servers = this.#access.servers().filter(({ config }) => offered.has(config.name));
    return servers
      .flatMap(({ config: { name } }) => {
        const text = this.#instructionsOf(name);
        if (!text) return [];
        return servers.length > 1 ? `## Server "${name}"\n${text}` : text;
      })
      .join('\n\n');
  }

  /** `onMatch` is told of the best hit, if it is a good one. */
  async search({ query, domain, limit = 5 }: SearchRequest, onMatch?: (tool: Tool) => void): Promise<string> {
    const access = this.#access;
    await this.#catalog.ready();
    if (domain !== undefined) assertDomain(domain, access.domains());
    if (!query?.trim()) {
      return lines(domain === undefined ? this.#domains() : await this.#listing(domain), this.#absent(domain));
    }

    const wanted = (tool: Tool) => access.allows(tool) && (domain === undefined || tool.domains.includes(domain));
    const found = await this.#finder.find(query, { limit: Math.min(Math.max(limit, 1), MAX_HITS), filter: wanted });
    const [best] = found.hits;
    if (best && !best.weak) onMatch?.(best.tool);
    // The model knows where to look, and its query is more likely the thing that it wants than an action.
    const whole = domain !== undefined && found.hits.every(({ weak }) => weak) && (await this.#ifSmall(domain));
    if (whole)
      return lines(`Nothing matches well. These are all the tools of ${domain}:`, ...whole, this.#absent(domain));
    const signatures = await this.#signatures(found.hits.map(({ tool }) => tool));
    return lines(...searchReply(found, signatures, this.overview), this.#absent(domain));
  }

  /** The few tools that fit a user's message, best first. */
  async retrieve(message: string): Promise<Hit<Tool>[]> {
    const wanted = (tool: Tool) => this.#access.allows(tool);
    return (await this.#finder.find(gist(message), { filter: wanted })).hits;
  }

  /** Every signature that a model is shown here is written by this method. */
  #signatures(tools: Tool[]): Promise<string[]> {
    return Promise.all(
      tools.map((tool) => this.#view.runtime.types.signatureOf(tool, this.#catalog, this.#view.scope)),
    );
  }

  #instructionsOf(server: string): string {
    return visibleText(this.#catalog.upstream(server)?.lists.profile.instructions ?? '');
  }

  #description(domain: string): string | undefined {
    return this.#catalog.config.domains[domain]?.description ?? this.#catalog.upstream(domain)?.config.description;
  }

  #toolsIn(domain: string): Tool[] {
    return this.#access.tools().filter(({ domains }) => domains.includes(domain));
  }

  #domains(): string {
    const describe = (domain: string) => {
      const tools = this.#toolsIn(domain);
      const examples = tools.slice(0, 4).map(({ definition }) => definition.name);
      const about = summarize(this.#description(domain), 160) || examples.join(', ') + (tools.length > 4 ? ', …' : '');
      return `${domain} (${plural(tools.length, 'tool')})${about && `: ${about}`}`;
    };
    return this.#access.domains().map(describe).join('\n') || 'No servers are configured.';
  }

  /** The signatures of all a domain's tools, if it has some and is small. */
  async #ifSmall(domain: string): Promise<string[] | undefined> {
    const tools = this.#toolsIn(domain);
    if (tools.length === 0 || tools.length > SMALL_DOMAIN.tools) return undefined;
    const signatures = await this.#signatures(tools);
    return estimateTokens(lines(...signatures)) <= SMALL_DOMAIN.tokens ? signatures : undefined;
  }

  async #listing(domain: string): Promise<string> {
    const tools = this.#toolsIn(domain);
    const tags = this.#access.domains().filter((other) => other !== domain && this.#catalog.wholeOf(other) === domain);
    if (tools.length > MAX_NAMES && tags.length > 1)
      return `${domain} has ${plural(tools.length, 'tool')}. Search them, or list one of its domains: ${tags.join(', ')}`;
    const servers = [...new Set(tools.map(({ server }) => server))];
    const about = this.#description(domain);
    const signatures = await this.#ifSmall(domain);
    const sections = servers.flatMap((server) => {
      const isOwn = (tool?: Tool) => tool?.server === server;
      const listed = signatures?.filter((_, at) => isOwn(tools[at])) ?? [nameList(server, tools.filter(isOwn))];
      const instructions = this.#instructionsOf(server);
      return [...listed, instructions && `Instructions of ${server}:\n${instructions}`];
    });
    return lines(`${domain} has ${plural(tools.length, 'tool')}${about ? `: ${about}` : '.'}`, ...sections);
  }

  /** Servers whose tools couldn't be looked at, so that a model doesn't conclude that they don't exist. */
  #absent(domain: string | undefined): string {
    const unknown = this.#view
      .with({ domains: domain === undefined ? undefined : [domain] })
      .access.servers()
      .map((upstream) => statusOf(upstream, this.#catalog))
      .filter(({ tools }) => tools === undefined);
    return unknown
      .map(
        ({ name, error }) =>
          `Not included: ${name}, which ${error ? `failed: ${clip(error, 400)}` : 'is still starting.'}`,
      )
      .join('\n');
  }
}

/** A server's tool names, a family a line. A prefix that all of them have is said once. */
function nameList(server: string, tools: Tool[]): string {
  const prefix = `${prefixOf(server)}__`;
  const shared = tools.length > 8 && tools.every((tool) => readable(tool).startsWith(prefix));
  const names = tools.map((tool) => readable(tool).slice(shared ? prefix.length : 0));
  const groups = (shared && families(names)) || new Map([['', names]]);
  const rows = [...groups].map(
    ([family, members]) => `${groups.size > 1 ? `${family || 'other'}: ` : ''}${members.join(', ')}`,
  );
  return [...(shared ? [`Each name starts with ${prefix}`] : []), ...rows].join('\n');
}

const lines = (...paragraphs: (string | undefined)[]) => paragraphs.filter(Boolean).join('\n\n');

/** A further hit is named only if its score is at least this share of the best one's. */
const WORTH_NAMING = 0.005;

const NOT_READY =
  'These results go by keywords alone, as the search model is still being prepared. If none fits, search again in a few seconds, or in the language of the tools.';

/** The paragraphs that answer a search. `signatures` are those of its hits, and `overview` names the domains. */
export function searchReply({ hits, further, model }: Found, signatures: string[], overview: string): string[] {
  const [best] = hits;
  const isMatch = hits.some(({ weak }) => !weak);
  // A query that names tools asks for those.
  const names = best?.exact ? [] : further.filter(({ score }) => score >= WORTH_NAMING * (best?.score ?? 0));
  const list = names.map(({ tool }) => readable(tool)).join(', ');
  const found = [...signatures, list && `Also, by name (describe_tools has their parameters): ${list}`];
  const domains = `list one of these with {"domain": NAME}: ${overview}.`;

  if (model === 'preparing') return [...found, best?.exact ? '' : NOT_READY, isMatch ? '' : `You can also ${domains}`];
  if (isMatch) return found;
  const advice =
    model === 'used'
      ? `If you searched for a name or a value, search for the action instead. Otherwise probably no tool here does that. To be certain, ${domains}`
      : `This search goes by keywords alone. Try other words, in the language of the tools, or ${domains}`;
  return [`Nothing matches well.${best ? ' The nearest:' : ''}`, ...found, advice];
}
