import { randomBytes } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { ToolwayError } from '../base/errors.js';
import { clip } from '../base/text.js';
import type { ResultsConfig } from '../config/config.js';
import { Records } from '../store/scope.js';
import type { Store } from '../store/store.js';

/** Kept apart from the original, so that the original's file holds nothing else and an expired id can be explained. */
export interface Label {
  client: string;
  tool: string;
  mimeType: string;
  /** The value is base64. */
  binary?: boolean;
  /** For a query's answer, the lines that stand above each of its pages: the total, and any column names. */
  heading?: string;
  /** The CRC-32 of the value. Release 0.1.0 stored none. */
  checksum?: number;
}

const ORIGINALS = 'result-1';
const LABELS = 'result-label-1';
const LABEL_OUTLIVES_MS = 7 * 86_400_000;
const SWEEP_EVERY_MS = 60_000;
/** The share of `maxBytes` that a sweep leaves free, and that a process may fill before it sweeps again. */
const SLACK = 0.05;

/** 96 random bits, in digits because those cost the fewest tokens. */
export const newId = (): string => `r${BigInt(`0x${randomBytes(12).toString('hex')}`)}`;

export const resultUri = (id: string): string => `toolway://results/${id}`;

/** The stored originals: whose they are, and when they go. Any number of processes may share the store. */
export class Archive {
  readonly #store: Store;
  readonly #config: ResultsConfig;
  #unsweptBytes = 0;
  #sweptAt = 0;

  constructor(store: Store, config: ResultsConfig) {
    this.#store = store;
    this.#config = config;
  }

  pathOf(id: string): string | undefined {
    return this.#store.pathOf?.(`${ORIGINALS}/${id}`);
  }

  async save(id: string, value: string, label: Label, ttlMs = this.#config.ttlMs): Promise<void> {
    const { maxBytes } = this.#config;
    const bytes = Buffer.byteLength(value);
    if (bytes > maxBytes) throw new ToolwayError('limit_exceeded', 'it is larger than results.maxBytes');
    await Promise.all([
      this.#store.set(`${ORIGINALS}/${id}`, value, ttlMs),
      this.#store.set(
        `${LABELS}/${id}`,
        JSON.stringify({ ...label, checksum: crc32(value) }),
        ttlMs + LABEL_OUTLIVES_MS,
      ),
    ]);
    this.#unsweptBytes += bytes;
    if (this.#unsweptBytes > maxBytes * SLACK || Date.now() - this.#sweptAt > SWEEP_EVERY_MS) {
      // The result is safe, whatever becomes of the sweep; the next one makes up for it.
      await this.#sweep(`${ORIGINALS}/${id}`).catch(() => {});
    }
  }

  async load(client: string, id: string): Promise<{ label: Label; value: string }> {
    const stored = /^r\d{1,30}$/.test(id) ? await this.#store.get(`${LABELS}/${id}`) : undefined;
    const label = stored === undefined ? undefined : readLabel(stored, id);
    // Another client's id is answered like one that never was.
    if (label?.client !== client) {
      // Models take `read_result` for a way to read files and records.
      const advice = /^r?\d{8}/.test(id)
        ? 'Copy the id from the brief, or call the tool again.'
        : 'read_result reads only briefs of earlier results. For a file or other data, use another tool.';
      throw new ToolwayError('result_not_found', `There is no result ${JSON.stringify(clip(id, 60))}. ${advice}`);
    }
    const value = await this.#store.get(`${ORIGINALS}/${id}`);
    if (value === undefined) throw gone(id, 'has expired', label.tool);
    if (!isIntact(value, label)) throw gone(id, 'was damaged in the store', label.tool);
    return { label, value };
  }

  /** The tool that gave a result, while its label is kept. */
  async toolOf(id: string): Promise<string | undefined> {
    try {
      return readLabel((await this.#store.get(`${LABELS}/${id}`)) ?? '', id).tool;
    } catch {
      return undefined;
    }
  }

  /** Deletes the oldest originals until the rest fit. It goes by the store's list, which has every process's entries. */
  async #sweep(newest: string): Promise<void> {
    this.#unsweptBytes = 0;
    this.#sweptAt = Date.now();
    const entries = await (this.#store instanceof Records
      ? this.#store.listOwn(ORIGINALS)
      : this.#store.list(ORIGINALS));
    let excess = entries.reduce((sum, { bytes }) => sum + bytes, 0) - this.#config.maxBytes * (1 - SLACK);
    for (const { key, bytes } of entries.sort((a, b) => a.expiresAt - b.expiresAt)) {
      if (excess <= 0) break;
      if (key === newest) continue;
      await this.#store.delete(key);
      excess -= bytes;
    }
  }
}

const gone = (id: string, why: string, tool: string) =>
  new ToolwayError(
    'result_not_found',
    `Result ${id} ${why}. Call ${tool} again for a new one, unless that would repeat a change.`,
  );

function readLabel(stored: string, id: string): Label {
  try {
    const label = JSON.parse(stored);
    if (typeof label.client === 'string') return label;
  } catch {
    // It is as damaged as one that parses and names no client.
  }
  throw gone(id, 'was damaged in the store', 'the tool');
}

/** Without a checksum, only JSON shows that it was cut short. */
function isIntact(value: string, { checksum, mimeType }: Label): boolean {
  if (checksum !== undefined) return crc32(value) === checksum;
  if (mimeType !== 'application/json') return true;
  try {
    JSON.parse(value.trim());
    return true;
  } catch {
    return false;
  }
}
