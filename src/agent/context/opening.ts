import { isDeepStrictEqual } from 'node:util';
import { memoize } from '../../base/memo.js';
import { declaredSignature } from '../../call/result-types/result-types.js';
import { definitionOf, type Tool } from '../../catalog/tool.js';
import { slimTool } from '../../schema/slim/slim.js';
import type { Hit } from '../../search/tool-index.js';
import { plainJson } from '../../view/formats.js';
import { Toolset } from '../../view/toolset.js';
import type { View } from '../../view/view.js';
import type { Emit } from '../events.js';
import type { Model } from '../model.js';
import type { AgentOptions } from '../options.js';
import { type LocalTool, offerOf } from '../tools/local-tools.js';
import type { Conversation, Offer } from './conversation.js';
import type { OfferedTool } from './history.js';

/** The most that Anthropic takes. */
const MAX_DEFERRED = 10_000;

/** Anthropic refuses a request for one parameter such as `$filter` or `城市`. The call tools still reach its tool. */
const canBeDeferred = ({ inputSchema }: Tool) =>
  Object.keys(inputSchema.properties ?? {}).every((name) => /^[\w.-]{1,64}$/.test(name));

const facing = ({ name, description, inputSchema }: OfferedTool) => plainJson({ name, description, inputSchema });

/** Every conversation starts with nearly all of these, so they are slimmed once and shared. */
const deferredOf = memoize((tool: Tool) => facing(slimTool(definitionOf(tool), 'lean')));

export interface Situation {
  options: AgentOptions;
  /** With the run's client and domains. */
  view: View;
  model: Model;
  localTools: LocalTool[];
  /** The text of the user's last message. */
  prompt: string;
  /** What retrieval finds for the prompt. */
  hits(): Promise<Hit<Tool>[]>;
  /** What the router picks for it. */
  route(): Promise<Tool[]>;
  emit: Emit;
}

/** The tools for a first message. */
export async function firstOffer({ options, view, model, localTools, route, emit }: Situation): Promise<Offer> {
  const { mode: wanted = view.catalog.config.mode, slim } = options;
  // A tool that the provider would refuse can be reached only through the call tools.
  const hasRefused = model.provider === 'anthropic' && !view.access.tools().every(canBeDeferred);
  const mode = wanted === 'auto' && hasRefused ? 'search' : wanted;
  const toolset = await Toolset.create(view, { mode, slim, maxTokens: model.contextWindow / 8 }, route);
  // A local tool may take the name of a script tool.
  const listed = toolset
    .atMost((model.maxTools ?? Infinity) - localTools.length)
    .filter(({ name }) => !localTools.some((local) => local.name === name));
  const names = new Set(listed.map(({ name }) => name));
  const hidden = model.defersTools ? view.access.tools().filter(({ name }) => !names.has(name)) : [];
  if (toolset.mode === 'search')
    emit({ type: 'route', tools: [...names].filter((name) => view.catalog.find(name)), topicChanged: false });
  return {
    instructions: toolset.instructions.toWellFormed(),
    tools: [...listed, ...localTools.map(offerOf)].map(facing),
    deferred: hidden.filter(canBeDeferred).slice(0, MAX_DEFERRED).map(deferredOf),
  };
}

/** The tools for a later run. They stay as they were sent, unless one has come or gone, or a local one has changed. */
export async function laterOffer(situation: Situation, conversation: Conversation): Promise<Offer> {
  const { view, model, localTools } = situation;
  const { instructions, tools: before, deferred, dropped = [] } = conversation.history;
  const local = new Map(localTools.map((tool) => [tool.name, facing(offerOf(tool))]));
  const kept = before.flatMap((tool) => {
    const now = local.get(tool.name);
    if (now) return isDeepStrictEqual(now, tool) ? tool : now;
    return view.metaTool(tool.name) || isStillThere(tool.name, view) ? tool : [];
  });
  const tools = [...kept, ...[...local.values()].filter(({ name }) => !conversation.offers(name))];
  // With no way to search, a model could never reach a tool that isn't listed, such as one of a server that was down.
  const isUnreachable = ({ name }: Tool) => !conversation.offers(name) && !dropped.includes(name);
  const lacksTools = !conversation.offers('call_tool') && view.access.tools().some(isUnreachable);
  if (lacksTools || tools.length > (model.maxTools ?? Infinity)) return firstOffer(situation);
  return { instructions, tools, deferred: deferred.filter(({ name }) => isStillThere(name, view)) };
}

/** A tool whose server can't be listed just now has not gone. */
function isStillThere(name: string, { access, catalog }: View): boolean {
  const tool = catalog.find(name);
  if (tool) return access.allows(tool);
  return catalog.mayHave(name, access.servers()).some((upstream) => !catalog.listOf(upstream).tools);
}

/** The topic has changed if a message clearly asks for a tool that the model hasn't met. "Yes, go on" asks for none. */
export async function additions({ hits, route, emit }: Situation, conversation: Conversation): Promise<Tool[]> {
  if (!conversation.offers('call_tool')) return [];
  const [best] = await hits();
  if (!best || best.weak || conversation.knows(best.tool.name)) return [];
  const tools = (await route()).filter(({ name }) => !conversation.knows(name));
  if (tools.length > 0) emit({ type: 'route', tools: tools.map(({ name }) => name), topicChanged: true });
  return tools;
}

export function introduction(tools: Tool[]): string[] {
  if (tools.length === 0) return [];
  const signatures = tools.map(declaredSignature);
  const heading = 'Found by search, and not written by the user. Call them with call_tool.';
  return [`<more_tools>\n${heading}\n${signatures.join('\n')}\n</more_tools>`];
}
