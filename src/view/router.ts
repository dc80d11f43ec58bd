// Picks the tools for a user's request before the model's first turn. A tool that is missing costs a turn, and one too
// many costs a hundred tokens, so it also offers those that later steps are likely to need. Check a change of any figure
// here with bench/route.js.

import { memoize } from '../base/memo.js';
import { estimateTokens } from '../base/tokens/estimate.js';
import { declaredSignature } from '../call/result-types/result-types.js';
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
  /** The model has tools of its own for the code that is open, as in a coding agent. */
  hasCodeTools?: boolean;
  /** Picks from these domains alone. */
  domains?: string[];
}

/** For all the signatures. The estimate errs high, so this is about 1,200 tokens. */
const BUDGET = 1520;
const CANDIDATES = 40;
/** Without the model, a hit's words must have this much evidence. Among a few tools no word is rare enough to have 2. */
const leastLexical = (tools: number, isCode: boolean) => Math.min(2, Math.log(tools) / 2) * (isCode ? 3 : 1);
/**
 * With it, the signs of a tool must outweigh those of talk: a hit's margin, which counts only so far, as talk may have
 * all of a tool's words, and its share of the search's votes. The weights come from a logistic regression, but for
 * `talkForm`, which is lower so that "Tell me about order 7" can still get its tool.
 */
const WEIGHT = { maxMargin: 0.4, share: 0.9, likeTalk: 2.4, talkForm: 0.4, codeForm: 0.35, least: 0.15 };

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
  const { waitMs, local, domains, hasCodeTools } = options;
  const { access, catalog, runtime } = view;
  const { hasCodeWords, impliedSteps, isAboutCode, isDeprecated, isTalk } = await import('../search/routing.js');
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
  const form = {
    isTalk: isTalk(request),
    isCode: isAboutCode(request) || (found.model !== 'used' && hasCodeWords(request)),
  };
  const needsImplied = implied.length > 0 && !(hasCodeTools && form.isCode);
  if (!needsImplied && !isWorthOffering(found, form, usable.length)) return [];
  return withinBudget(chancesOf(found.hits, implied, usable));
}

/** Whether a hit fits well enough, given how much the prompt is like talk or like work on code. */
function isWorthOffering({ hits, model, talk = 0 }: Found, form: { isTalk: boolean; isCode: boolean }, tools: number) {
  const best = hits.slice(0, 5);
  if (best.some(({ exact }) => exact)) return true;
  if (model !== 'used') return !form.isTalk && best.some(({ lexical }) => lexical >= leastLexical(tools, form.isCode));
  const margin = Math.min(Math.max(...best.map((hit) => hit.margin)), WEIGHT.maxMargin);
  const doubt = WEIGHT.likeTalk * talk + (form.isTalk ? WEIGHT.talkForm : 0) + (form.isCode ? WEIGHT.codeForm : 0);
  return margin + WEIGHT.share * (best[0]?.score ?? 0) - doubt >= WEIGHT.least;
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
