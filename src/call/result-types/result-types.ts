import { setImmediate as nextTurn } from 'node:timers/promises';
import { within } from '../../base/abort.js';
import { digest } from '../../base/hash.js';
import type { JsonObject } from '../../base/json.js';
import type { ToolResult } from '../../base/mcp.js';
import { entry, memoize } from '../../base/memo.js';
import { WorkerPool } from '../../base/threads/jobs.js';
import { TokenBucket } from '../../base/token-bucket.js';
import type { Catalog } from '../../catalog/catalog.js';
import { definitionOf, type Tool } from '../../catalog/tool.js';
import { contentText } from '../../results/original.js';
import type { ResultType } from '../../results/value.js';
import { choosesShape, type Learned, typeOf } from '../../schema/result-type/learn.js';
import { signature } from '../../schema/signature.js';
import type { Scope } from '../../store/scope.js';
import { keyOf } from '../../store/scope.js';
import type { Store } from '../../store/store.js';
import type { Step } from '../call.js';
import type { Sample } from './sample.js';

const KEPT_MS = 30 * 86_400_000;
/** A longer result takes some milliseconds to read, so it goes to a thread. */
const INLINE_LENGTH = 100_000;
const MAX_LENGTH = 8_000_000;
/** A search doesn't wait longer than this for a slow store. */
const LOOK_UP_MS = 1000;
const CLOSE_MS = 2000;

const pool = new WorkerPool<Sample, Learned>('shape', { size: 1, timeLimitMs: () => 10_000 });

/** A tool's signature before anything has been learned of its results. */
export const declaredSignature = memoize((tool: Tool) => signature(tool.name, definitionOf(tool), tool.kind));

/** How many results are read: for each tool and person a burst and then a few a minute, and fewer of the long ones. */
const newAllowance = () => ({ short: new TokenBucket(30, 1 / 5), long: new TokenBucket(3, 1 / 600) });

/**
 * The types of what tools return, learned from their results for each person apart. They live in the store alone, under
 * a digest of the definition, so replicas share them and a changed tool starts afresh.
 */
export class ResultTypes {
  readonly #store: Store;
  readonly #allowances = memoize((_definition: object) => new Map<string, ReturnType<typeof newAllowance>>());
  /** The last update of each key that is under way. */
  readonly #updates = new Map<string, Promise<void>>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** The tool's signature, which ends in the type of its result if that is declared or has been learned. */
  async signatureOf(tool: Tool, catalog: Catalog, scope: Scope): Promise<string> {
    const learned = typeOf(await this.#learnedOf(tool, catalog, scope));
    return learned ? signature(tool.name, definitionOf(tool), tool.kind, learned) : declaredSignature(tool);
  }

  /** How this person's results of the tool are to be read, so that they fit its signature. */
  async typeOf(tool: Tool, catalog: Catalog, scope: Scope): Promise<ResultType> {
    return resultTypeOf(tool, await this.#learnedOf(tool, catalog, scope));
  }

  /** Whether the next result of the tool is one of those that are read. */
  wants(tool: Tool, { person }: Scope): boolean {
    return entry(this.#allowances(tool.definition), person, newAllowance).short.take() === 0;
  }

  /** Reads the result after its caller has had it. */
  note(tool: Tool, catalog: Catalog, scope: Scope, args: JsonObject, result: ToolResult): void {
    const key = keyFor(tool, catalog, scope);
    if (!key) return;
    const { long } = entry(this.#allowances(tool.definition), scope.person, newAllowance);
    const update = Promise.all([this.#updates.get(key), nextTurn()])
      .then(() => this.#update(key, tool, args, result, long))
      // A type is only a hint, so a failure to learn it is no one's error.
      .catch(() => {})
      .finally(() => this.#updates.get(key) === update && this.#updates.delete(key));
    this.#updates.set(key, update);
  }

  /** Waits a little for what is still being learned. */
  async close(): Promise<void> {
    await within(CLOSE_MS, Promise.all(this.#updates.values()));
  }

  async #learnedOf(tool: Tool, catalog: Catalog, scope: Scope): Promise<Learned | undefined> {
    const key = keyFor(tool, catalog, scope);
    if (!key) return undefined;
    const learned = Promise.resolve(this.#updates.get(key)).then(() => this.#load(key));
    return within(LOOK_UP_MS, learned).catch(() => undefined);
  }

  async #update(key: string, tool: Tool, args: JsonObject, result: ToolResult, longOnes: TokenBucket): Promise<void> {
    const known = await this.#load(key);
    if (known === 'varies') return;
    const { length } = contentText(result);
    if (length > MAX_LENGTH || (length > INLINE_LENGTH && longOnes.take() > 0)) return;
    const given = Object.values(args)
      .flat()
      .filter((value) => typeof value === 'string');
    const sample = { result, given, known, type: resultTypeOf(tool, known) };
    const read = async () =>
      length > INLINE_LENGTH ? pool.run(sample) : (await import('./sample.js')).learnFrom(sample);
    const json = JSON.stringify(choosesShape(args) ? 'varies' : await read());
    if (json !== JSON.stringify(known)) await this.#store.set(key, json, KEPT_MS);
  }

  async #load(key: string): Promise<Learned | undefined> {
    const json = await this.#store.get(key);
    try {
      const learned = JSON.parse(json ?? '');
      return learned === 'varies' || learned.shape ? learned : undefined;
    } catch {
      return undefined;
    }
  }
}

/** Shows a sample of each tool's results to its `ResultTypes`. */
export const typeLearning: Step = {
  appliesTo: ({ route: { tool }, context, caller }) =>
    tool !== undefined && context.access.catalog.config.learn && context.services.types.wants(tool, caller.scope),
  async run(call, next) {
    const { route, context, caller, args } = call;
    const result = (await next(call)) as ToolResult;
    if (!result.isError && result.resultType !== 'input_required')
      context.services.types.note(route.tool as Tool, context.access.catalog, caller.scope, args, result);
    return result;
  },
};

/** Undefined with learning off, and for a caller's own function, which no search shows. */
function keyFor(tool: Tool, catalog: Catalog, scope: Scope): string | undefined {
  const server = catalog.config.learn ? catalog.upstream(tool.server) : undefined;
  return server && keyOf.resultType(scope, server.key, digestOf(tool.definition));
}

const digestOf = memoize((definition: object) => digest(definition));

function resultTypeOf({ definition: { outputSchema } }: Tool, learned: Learned | undefined): ResultType {
  const fields = typeof learned === 'object' && learned.isBlockList ? learned.shape.items?.fields : undefined;
  return { outputSchema, itemFields: fields?.flatMap(({ name, optional }) => (optional ? [] : name)) };
}
