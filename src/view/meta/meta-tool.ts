import type { JsonObject } from '../../base/json.js';
import type { ToolDefinition, ToolResult } from '../../base/mcp.js';
import type { Tool } from '../../catalog/tool.js';
import type { Config, SlimLevel } from '../../config/config.js';
import type { HostTraits } from '../../config/hosts/limits.js';
import type { Directory } from '../directory.js';
import type { MetaRole, ToolRequest } from '../request.js';

/**
 * A tool that Toolway answers itself, such as `search_tools`.
 *
 * @example
 * const countTools = {
 *   definition: { name: 'count_tools', description: 'Count the tools.', inputSchema: { type: 'object' } },
 *   run: (_args, request) => ({ content: [{ type: 'text', text: String(request.tools().length) }] }),
 * };
 */
export interface MetaTool {
  /** A model pays for every word of it in every request. */
  definition: ToolDefinition;
  /** Whether a toolset lists it; without this, every toolset does. One that isn't listed can still be called. */
  isListed?(listing: Listing): boolean;
  /** The arguments have the required keys and the types that `definition` gives. What it throws becomes an `isError` result. */
  run(args: JsonObject, request: ToolRequest): ToolResult | Promise<ToolResult>;
  /** @internal By default, `calls`. */
  role?: MetaRole;
  /** @internal Set if it may call only tools that read. This is the meta tool to use for the others. */
  forWrites?: string;
  /** @internal A description that depends on the toolset. */
  describe?(directory: Directory): string;
  /** @internal The tools that a request would call, so that the agent can keep writes in order. */
  callsOf?(args: JsonObject): { name: string; args?: unknown }[];
}

/** How a toolset offers its tools. */
export interface Listing {
  mode: 'direct' | 'search';
  slim: SlimLevel;
  /** @internal */
  config: Config;
  /** @internal Absent where a program is given the tools. */
  host?: HostTraits;
  /** @internal */
  hasScripts?: boolean;
}

export const inSearchMode = ({ mode }: Listing): boolean => mode === 'search';

/** A tool for reads alone serves a host, whose rules go by names. To a program it would only be one more to choose from. */
export const inHostsSearchMode = (listing: Listing): boolean => inSearchMode(listing) && listing.host !== undefined;

/** The meta tools that make one call, as a model is told of them. */
export const callToolsFor = (host?: HostTraits): string => (host ? 'call_read_tool or call_tool' : 'call_tool');

export const STRING = { type: 'string' };
export const STRINGS = { type: 'array', items: STRING };
export const OBJECT = { type: 'object' };

/** What a gateway knows of the host that it lists tools for. */
export interface HostListing {
  traits: HostTraits;
  /** Some of its calls get whole results, so the tools' output schemas hold. */
  wholeResults: boolean;
  /** `false` if it never gets a brief, or has `read_result` from another entry. */
  listsReadResult: boolean;
  /** Tools that the host must see called by their own names, and so are listed in search mode too. */
  byName: Tool[];
}

/** With these in the prompt, a model needs no search of the host's before it can use ours. */
const NEVER_DEFERRED = new Set(['search_tools', 'call_read_tool', 'call_tool']);

/**
 * A meta tool for a host that defers tools. That host's own search matches a task's words against descriptions, so
 * `describe_tools`, which it does defer, names the domains and says where to go on.
 */
export function forDeferringHost(
  definition: ToolDefinition,
  { alwaysLoad, searchHintKey }: HostTraits,
  domains: string,
): ToolDefinition {
  const { name, description, _meta } = definition;
  if (alwaysLoad && NEVER_DEFERRED.has(name)) return { ...definition, _meta: { ..._meta, ...alwaysLoad } };
  if (!searchHintKey || name !== 'describe_tools') return definition;
  const onward = `Use search_tools to find the tools of: ${domains}.`;
  return { ...definition, description: `${description} ${onward}`, _meta: { ..._meta, [searchHintKey]: domains } };
}
