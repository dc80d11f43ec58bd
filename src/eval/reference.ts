import type { CallResult, Message } from '../agent/context/history.js';
import type { Model, ModelRequest, Usage } from '../agent/model.js';
import { isObject, type JsonObject, mapStrings, stringifyJson } from '../base/json.js';
import { clip } from '../base/text.js';
import { queryValues } from '../results/query/query.js';
import { fromTables } from '../results/rows/json.js';
import type { Solution, SolutionStep } from './tasks.js';

/** A shorter prompt is not cached, by Anthropic or by OpenAI. */
export const LEAST_CACHED = 1024;
const BRIEF_ID = /\br\d{20,}\b/;

export interface ReferenceSetup {
  count(text: string): number;
  /** The stored original of a brief. */
  original(id: string): Promise<string>;
}

type PlannedCall = [name: string, args: JsonObject];
/** Yields the calls of each turn, is given their results, and returns the answer. */
type Turns<Result = string> = AsyncGenerator<PlannedCall[], Result, CallResult[]>;

/**
 * A stand-in for a model that follows a task's solution and makes no mistake. It takes the extra turns that a mode
 * costs: it searches for a tool that it wasn't shown, and queries a result that came as a brief.
 */
export function referenceModel(solution: Solution, setup: ReferenceSetup): Model {
  const bill = billing(setup.count);
  let script: Turns | undefined;
  let made = 0;
  return {
    provider: 'reference',
    name: 'solution',
    contextWindow: Infinity,
    async send(request) {
      script ??= follow(solution, new Set(request.tools.map(({ name }) => name)), setup.original);
      const last = request.messages.at(-1);
      const next = await script.next(last?.role === 'tool' ? last.results : []);
      const calls = next.done
        ? []
        : next.value.map(([name, args]) => ({ id: `call_${++made}`, name, arguments: stringifyJson(args) }));
      const message = { role: 'assistant' as const, text: next.done ? next.value : '', calls };
      return { message, usage: bill(request, message) };
    },
  };
}

async function* follow({ turns, answer }: Solution, listed: Set<string>, original: ReferenceSetup['original']): Turns {
  const known = new Set(listed);
  const values: JsonObject = {};
  for (const turn of turns) {
    const steps = turn.map((step) => ({ ...step, arguments: fill(step.arguments, values) as JsonObject }));
    yield* lookUp([...new Set(steps.map(({ tool }) => tool))], known);
    const results = yield steps.map(({ tool, arguments: args }) =>
      listed.has(tool) ? [tool, args] : ['call_tool', { name: tool, arguments: args }],
    );
    yield* read(steps, results, values, original);
  }
  const filled = fill(answer, values);
  return typeof filled === 'string' ? filled : stringifyJson(filled);
}

/** Searches in the words of each unknown tool's name, and asks for it by name if that doesn't find it. */
async function* lookUp(tools: string[], known: Set<string>): Turns<void> {
  const unknown = () => tools.filter((tool) => !known.has(tool));
  if (unknown().length === 0) return;
  const replies = yield unknown().map((tool) => ['search_tools', { query: tool.replace(/[_-]+/g, ' ') }]);
  for (const { text } of replies) for (const [name] of text.matchAll(/^[\w-]+(?=\()/gm)) known.add(name);
  if (unknown().length > 0) yield [['describe_tools', { names: unknown() }]];
  for (const tool of tools) known.add(tool);
}

/** Adds to `values` what the steps' filters pick from their results. Those behind a brief cost a turn to fetch. */
async function* read(
  steps: SolutionStep[],
  results: CallResult[],
  values: JsonObject,
  original: ReferenceSetup['original'],
): Turns<void> {
  const queries: { id: string; jq: string; picked: JsonObject }[] = [];
  for (const [at, { tool, jq: filter }] of steps.entries()) {
    const { text, isError } = results[at] as CallResult;
    if (isError) throw new Error(`${tool} failed: ${clip(text, 200)}`);
    if (!filter) continue;
    const jq = fill(filter, values) as string;
    const id = text.includes('read_result') ? BRIEF_ID.exec(text)?.[0] : undefined;
    const [picked] = await queryValues(id ? await original(id) : (fromTables(text) ?? text), jq);
    if (!isObject(picked)) throw new Error(`The "jq" of ${tool} must give an object, such as {total: length}.`);
    Object.assign(values, picked);
    if (id) queries.push({ id, jq, picked });
  }
  if (queries.length === 0) return;
  const replies = yield queries.map(({ id, jq }) => ['read_result', { id, jq }]);
  const unseen = queries.find(({ picked }, at) => !replies[at]?.text.includes(stringifyJson(picked)));
  if (unseen) throw new Error(`read_result did not show the whole answer to ${clip(unseen.jq, 200)}`);
}

/** Replaces each `{{name}}` with a value that was read. A text that is nothing else takes the value's type. */
const fill = (template: unknown, values: JsonObject): unknown =>
  mapStrings(template, (text) => {
    const whole = /^\{\{(\w+)\}\}$/.exec(text)?.[1];
    if (whole && Object.hasOwn(values, whole)) return values[whole];
    return text.replace(/\{\{(\w+)\}\}/g, (placeholder, name) => {
      const value = Object.hasOwn(values, name) ? values[name] : placeholder;
      return typeof value === 'string' ? value : stringifyJson(value);
    });
  });

/** Counts a run's requests as a provider with a prompt cache would. Each reads the one before it from the cache. */
function billing(count: ReferenceSetup['count']): (request: ModelRequest, reply: Message) => Usage {
  let counted = 0;
  let size = 0;
  let cached = 0;
  return ({ tools, system, messages }, reply) => {
    if (counted === 0) size = count(stringifyJson(tools) + system);
    for (const message of messages.slice(counted)) size += count(textOf(message));
    counted = messages.length;
    const output = count(textOf(reply));
    if (size < LEAST_CACHED) return { input: size, cacheRead: 0, cacheWrite: 0, output };
    const usage = { input: 0, cacheRead: cached, cacheWrite: size - cached, output };
    cached = size;
    return usage;
  };
}

function textOf(message: Message): string {
  if (message.role === 'tool') return message.results.map(({ text }) => text).join('\n');
  const calls = message.role === 'assistant' ? message.calls : [];
  return [message.text, ...calls.map((call) => `${call.name}${call.arguments}`)].join('\n');
}
