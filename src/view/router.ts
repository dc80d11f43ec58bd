import { declaredSignature } from '../call/result-types/result-types.js';

// Picks the tools for a user's request before the model's first turn. A tool that is missing costs a turn, and one too
// many costs a hundred tokens, so it also offers those that later steps are likely to need. Check a change of any figure
// here with bench/route.js.

import { memoize } from '../base/memo.js';
import { estimateTokens } from '../base/tokens/estimate.js';
import type { Tool } from '../catalog/tool.js';
import type { Found } from '../runtime/finder.js';
import type { Hit } from '../search/rank/rank.js';
import { gist } from './mode.js';
import { prerequisitesOf } from './prerequisites.js';
import type { View } from './view.js';

export interface RouteOptions {
  /** How long to wait for the embedding model before going by keywords. */
  waitMs?: number;
  /** The prompt may not leave this machine. */
  local?: boolean;
  /** Picks from these domains alone. */
  domains?: string[];
}

/** For all the signatures. The estimate errs high, so this is about 1,200 tokens. */
const BUDGET = 1450;
const CANDIDATES = 40;
/** Without the model, a hit's words must have this much evidence. Among a few tools no word is rare enough to have 2. */
const leastLexical = (tools: number) => Math.min(2, Math.log(tools) / 2);
/**
 * With it, a hit's margin must outweigh the signs of talk: being like its examples, and having its form. Talk may have
 * all of a tool's words, so a margin counts only so far.
 */
const TALK = { weight: 1.3, least: -0.05, byForm: 0.25, maxMargin: 0.4 };

/** Rough chances that a task needs a tool. */
const CHANCE = {
  best: 0.9,
  implied: 0.7,
  /** As a share of the chance of the tool that it comes before. */
  prerequisite: 0.5,
  /** Each other tool of a server that the task uses. They share `siblings` further calls. */
  sibling: 0.3,
  siblings: 2.5,
  /** A tool this likely is offered whatever it costs, if there is room. */
  likely: 0.6,
  least: 0.08,
};

/** The tools that a model needs for a user's request, best first. None if no tool fits. */
export async function routeTools(view: View, prompt: string, options: RouteOptions = {}): Promise<Tool[]> {
  const { waitMs, local, domains } = options;
  const { access, catalog, runtime } = view;
  const { impliedSteps, isDeprecated, isTalk } = await import('../search/routing.js');
  const finder = runtime.finderOf(catalog);
  const filter = (tool: Tool) => access.allows(tool) && (domains?.some((one) => tool.domains.includes(one)) ?? true);
  const { embeddings } = catalog.config.search;
  const keywordsOnly = local && typeof embeddings === 'object' && embeddings.baseUrl !== undefined;
  const request = gist(prompt);

  const [found, ...steps] = await Promise.all([
    finder.find(request, { limit: CANDIDATES, filter, waitMs, keywordsOnly }),
    ...impliedSteps(request).map((step) => finder.find(step, { limit: 1, filter, keywordsOnly: true })),
  ]);
  const implied = steps.flatMap(({ hits }) => hits.flatMap(({ tool, weak }) => (weak ? [] : tool)));
  const usable = access.tools().filter((tool) => filter(tool) && !isDeprecated(tool));
  if (implied.length === 0 && !isWorthOffering(found, isTalk(request), usable.length)) return [];
  return withinBudget(chancesOf(found.hits, implied, usable));
}

/** Whether a hit fits well enough, given how much the prompt is like talk. */
function isWorthOffering({ hits, model, talk = 0 }: Found, isTalk: boolean, tools: number): boolean {
  const fits = ({ margin, lexical }: Hit<Tool>) => {
    if (model !== 'used') return !isTalk && lexical >= leastLexical(tools);
    const doubt = TALK.weight * Math.max(talk, TALK.least) + (isTalk ? TALK.byForm : 0);
    return Math.min(margin, TALK.maxMargin) >= doubt;
  };
  return hits.slice(0, 5).some((hit) => hit.exact || fits(hit));
}

/** Each tool that the task may need, the likeliest first. A task tends to stay with the servers that it starts on. */
function chancesOf(hits: Hit<Tool>[], implied: Tool[], tools: Tool[]): [Tool, number][] {
  const chances = new Map<Tool, number>();
  const add = (tool: Tool, chance: number) => chances.set(tool, 1 - (1 - (chances.get(tool) ?? 0)) * (1 - chance));
  const ranked = () => [...chances].sort((a, b) => b[1] - a[1]);
  const best = hits.find(({ exact }) => !exact)?.score || 1;
  // A search is surer of its order than it should be, which the root makes up for.
  for (const { tool, score, exact } of hits) add(tool, exact ? 1 : CHANCE.best * Math.sqrt(Math.min(1, score / best)));
  for (const tool of implied) add(tool, CHANCE.implied);

  const asked = ranked();
  for (const server of new Set(asked.map(([tool]) => tool.server))) {
    const siblings = tools.filter((tool) => tool.server === server);
    const leading = asked.filter(([tool]) => tool.server === server).slice(0, 2);
    const isUsed = (leading[0]?.[1] ?? 0) ** 2;
    for (const sibling of siblings) add(sibling, isUsed * Math.min(CHANCE.sibling, CHANCE.siblings / siblings.length));
    for (const [tool, chance] of leading) {
      for (const before of prerequisitesOf(tool, siblings)) add(before, chance * CHANCE.prerequisite);
    }
  }
  return ranked().filter(([, chance]) => chance >= CHANCE.least);
}

const costOf = memoize((tool: Tool) => estimateTokens(declaredSignature(tool)));

/** The likely tools, and then those that give the most for their tokens. The first is taken however long it is. */
function withinBudget(chances: [Tool, number][]): Tool[] {
  const worth = ([tool, chance]: [Tool, number]) =>
    chance >= CHANCE.likely ? chance : chance / Math.sqrt(costOf(tool));
  const chosen = new Set<Tool>();
  let room = BUDGET;
  for (const [tool] of chances.toSorted((a, b) => worth(b) - worth(a))) {
    if (chosen.size > 0 && costOf(tool) > room) continue;
    room -= costOf(tool);
    chosen.add(tool);
  }
  return chances.flatMap(([tool]) => (chosen.has(tool) ? tool : []));
}
