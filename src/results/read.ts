import { messageOf, ToolwayError } from '../base/errors.js';
import { isObject } from '../base/json.js';
import type { ToolResult } from '../base/mcp.js';
import { clip } from '../base/text.js';
import { estimateTokens } from '../base/tokens/estimate.js';
import { type Archive, type Label, newId, resultUri } from './archive.js';
import { beside, type HostLimits, reserve } from './host-limits.js';
import { answerIdOf, pageEnd, type Span, spanOf } from './page.js';
import { countLines, lineAt, lineStart } from './parse/lines.js';
import { type Answer, runQuery } from './query/query.js';

export interface ReadRequest {
  id: string;
  cursor?: string;
  jq?: string;
  grep?: string;
  /** How many lines grep shows on each side of a match. */
  context?: number;
  /** The most lines on a page. Each row of jq and each match of grep is a line. */
  limit?: number;
}

export const META_KEY = 'toolway/result';

/** Room for the notice after a page. Its characters include the JSON around the blocks, and its lines an empty one. */
const NOTICE = { tokens: 100, chars: 500, lines: 2 };

/** The size of a page, without its notice. */
interface Room {
  tokens: number;
  host: HostLimits;
  limit?: number;
}

/** `read_result`: a page of an original, or of the answer to a query on it. */
export class Reader {
  readonly #archive: Archive;
  readonly #pageTokens: number;

  constructor(archive: Archive, maxTokens: number) {
    this.#archive = archive;
    this.#pageTokens = Math.max(maxTokens - NOTICE.tokens, maxTokens / 2);
  }

  async read(
    client: string,
    request: ReadRequest,
    signal: AbortSignal | undefined,
    hostLimits: HostLimits,
  ): Promise<ToolResult> {
    // Models in strict mode fill the arguments that they don't use with empty strings and zeros.
    const { id, jq, grep } = request;
    const cursor = String(request.cursor || 0).trim();
    const answerId = answerIdOf(cursor);
    const host = reserve(hostLimits, NOTICE.chars, NOTICE.lines);
    const room = { tokens: this.#pageTokens, host, limit: readLines('limit', request.limit) || undefined };
    const { label, value: text } = await this.#archive.load(client, answerId ?? id).catch((error) => {
      if (!answerId || error.code !== 'result_not_found') throw error;
      throw new ToolwayError('result_not_found', 'The answer that this cursor continues is gone. Run the query again.');
    });
    if (!answerId && [cursor !== '0', jq, grep].filter(Boolean).length > 1) {
      throw new ToolwayError('invalid_arguments', 'Give only one of cursor, jq and grep.');
    }
    if (label.binary) {
      const advice = `Read the resource ${resultUri(id)} instead.`;
      throw new ToolwayError('invalid_arguments', `Result ${id} is ${label.mimeType}, not text. ${advice}`);
    }
    if (!answerId && (jq || grep)) {
      const layout = { maxColumnsLength: Math.min(room.tokens / 2, host.maxChars / 8), isCounted: !!room.limit };
      const context = readLines('context', request.context) ?? (room.limit ? 0 : undefined);
      const query = jq ? { jq } : { grep: grep as string, context };
      const answer = await runQuery({ text, layout, ...query }, { client, signal });
      return this.#firstPageOf(answer, id, label, room);
    }
    const span = spanOf(cursor, text);
    const end = endOfPage(text, span, room, label.heading);
    const rest = `${answerId ? `${answerId}:` : ''}${end}${span.end < text.length ? `-${span.end}` : ''}`;
    const nextCursor = end < span.end ? rest : undefined;
    const notice = placeOf(text, { start: span.start, end }) + onward(id, nextCursor, room, end === text.length);
    return reply({ id, nextCursor }, label.heading, text.slice(span.start, end), notice);
  }

  /** A long answer is stored in its turn, so that a cursor alone goes on, in any process. */
  async #firstPageOf(answer: Answer, id: string, label: Label, room: Room): Promise<ToolResult> {
    const text = answer.text.toWellFormed();
    const note = (
      answer.failure ? `${answer.note} It may be incomplete: ${answer.failure}` : answer.note
    ).toWellFormed();
    const heading = answer.columns ? `[${note}]\n${answer.columns.toWellFormed()}` : `[${note}]`;
    const end = endOfPage(text, { start: 0, end: text.length }, room, heading);
    if (end === text.length) {
      if (!answer.single) return reply({ id }, heading, text || '(nothing)');
      // Model APIs refuse an empty block.
      return text && !isBareJson(text)
        ? reply({ id }, '', text, note)
        : reply({ id }, '', `${text || '(nothing)'}\n${heading}`);
    }
    const answerId = newId();
    try {
      await this.#archive.save(answerId, text, { ...label, mimeType: 'text/plain', heading });
    } catch (error) {
      const why = clip(messageOf(error), 100);
      return reply(
        { id },
        heading,
        text.slice(0, end),
        `This is only the start, as the rest can't be stored (${why}).`,
      );
    }
    const nextCursor = `${answerId}:${end}`;
    const notice = placeOf(text, { start: 0, end }) + onward(id, nextCursor, room, false);
    return reply({ id, nextCursor }, heading, text.slice(0, end), notice);
  }
}

function readLines(name: 'limit' | 'context', given: unknown): number | undefined {
  if (given === undefined || given === null || given === '') return undefined;
  const lines = Number(given);
  if (Number.isInteger(lines) && lines >= 0) return lines;
  throw new ToolwayError('invalid_arguments', `\`${name}\` must be a whole number of lines, such as 20.`);
}

function endOfPage(text: string, { start, end }: Span, { tokens, host, limit }: Room, heading = ''): number {
  const span = { start, end: limit ? Math.min(end, lineStart(text, limit + 1, start)) : end };
  const stop = pageEnd(text, span, tokens - estimateTokens(heading), beside(host, heading));
  // A whole JSON array can't be the first block (see `reply`). As two pages, the first blocks still add up to it.
  const isWholeArray = !heading && start === 0 && stop === text.length && isBareJson(text);
  return isWholeArray ? pageEnd(text, span, estimateTokens(text) * 0.75) : stop;
}

function placeOf(text: string, { start, end }: Span): string {
  const lines = countLines(text);
  return lines > 1
    ? `Lines ${lineAt(text, start)}-${lineAt(text, end - 1)} of ${lines}.`
    : `Characters ${start + 1}-${end} of ${text.length}.`;
}

function onward(id: string, cursor: string | undefined, { limit }: Room, isEnd: boolean): string {
  if (cursor) return ` More: read_result ${JSON.stringify({ id, cursor, limit })}`;
  return isEnd ? ' This is the end.' : '';
}

/** Gemini CLI takes a first block that parses as JSON for `structuredContent`, and fails unless that is an object. */
function reply(
  { id, nextCursor }: { id: string; nextCursor?: string },
  heading: string | undefined,
  page: string,
  notice?: string,
): ToolResult {
  const texts = [heading ? `${heading}\n${page}` : page, ...(notice ? [`[${notice}]`] : [])];
  if (!heading && isBareJson(page)) texts.reverse();
  return {
    content: texts.map((text) => ({ type: 'text', text })),
    _meta: { [META_KEY]: nextCursor ? { id, nextCursor } : { id } },
  };
}

/** Whether the text is JSON of any type but an object. */
function isBareJson(text: string): boolean {
  try {
    return !isObject(JSON.parse(text));
  } catch {
    return false;
  }
}
