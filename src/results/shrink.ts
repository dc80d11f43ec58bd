// A result that a model reads whole, in fewer tokens and with nothing lost.

import { isDeepStrictEqual } from 'node:util';
import { isObject, type JsonObject } from '../base/json.js';
import type { ToolDefinition, ToolResult } from '../base/mcp.js';
import { estimateTokens, withinTokens } from '../base/tokens/estimate.js';
import { wrapperOf } from '../schema/result-type/declared.js';
import { spaced } from '../search/text/words.js';
import { minify } from './compact.js';
import { contentText, isEcho } from './original.js';
import { type Data, readData } from './parse/data.js';
import { toTables } from './rows/json.js';
import { labelledRows } from './rows/labelled.js';
import { snapshotRows } from './rows/snapshot.js';

/** A smaller saving is not worth a form that the server's own docs don't show. */
const LEAST_SAVING = 200;
/** A longer text is briefed anyway, and takes milliseconds to parse. */
const MAX_PARSED_LENGTH = 100_000;

/** The words in a tool's name, or in an argument's, by which it may read a file or run what does. */
const READS_FILES =
  /\b(?:file|filename|filepath|path|blob|content|raw|download|fetch|cat|exec|execute(?! sql| query)|shell|bash|command|cmd|script|code|url|uri|bucket|clipboard)s?\b/i;

/** The words in a tool's name by which it gives many things. A plural is one. */
const LISTS = /\b(?:list|search|find|query|select|sql|log|history|graph|\w{2,}[^\Wsu]s)\b|列表|查询|搜索/i;

/** The call that a result came from. */
export interface Source {
  definition: ToolDefinition;
  args: JsonObject;
}

/** The result without a `structuredContent` that only repeats its text. Some hosts show that copy, escaped, or both. */
export function withoutCopy(result: ToolResult): ToolResult {
  const { structuredContent: copy, ...rest } = result;
  const text = contentText(result);
  if (copy === undefined || withinTokens(text, LEAST_SAVING) || !isAllText(result)) return result;
  if (isEcho(result, text)) return rest;
  const data = dataIn(text);
  const wrapped = isObject(copy) && Object.keys(copy).length === 1 ? Object.values(copy) : [];
  return data && [copy, ...wrapped].some((value) => isDeepStrictEqual(value, data.value)) ? rest : result;
}

/** The ways to give a result's records as rows. Each declines text that may be a file's, which a model must see as it is to edit it. */
const FORMS: ((text: string, source: Source, blocks: number) => string | undefined)[] = [
  (text, source, blocks) => (isListing(source) && !mayBeJsonFile(text, source) ? jsonRows(text, blocks) : undefined),
  (text, source) => (isListing(source) ? labelledRows(text) : undefined),
  (text, { definition }) => (/\bbrowser\b/i.test(spaced(definition.name)) ? snapshotRows(text) : undefined),
];

/** The result with its records as rows, if that saves enough. */
export function asRows(result: ToolResult, source: Source): ToolResult {
  const text = contentText(result);
  if (result.isError || result.structuredContent !== undefined || !isAllText(result) || text.length > MAX_PARSED_LENGTH)
    return result;
  for (const form of FORMS) {
    const rows = form(text, source, result.content.length);
    if (rows && estimateTokens(text) - estimateTokens(rows) >= LEAST_SAVING)
      return { ...result, content: [{ type: 'text', text: rows }] };
  }
  return result;
}

function jsonRows(text: string, blocks: number): string | undefined {
  const data = dataIn(text);
  // JSON Lines in one block are a log or a file, and in several a list.
  if (!data?.json || (data.format === 'lines' && blocks === 1)) return undefined;
  const json = minify(data.json, { unescapes: true });
  return toTables(data.format === 'lines' ? `[${json}]` : json);
}

/** A block's annotations would be lost with it. */
const isAllText = ({ content = [] }: ToolResult) =>
  content.every((block) => block?.type === 'text' && !block.annotations && !block._meta);

function dataIn(text: string): Data | undefined {
  const data = text.length <= MAX_PARSED_LENGTH && /^[[{]/.test(text) ? readData(text) : undefined;
  return data?.json && !data.aside ? data : undefined;
}

/** A tool that gives one thing, such as a note or a key's value, may give it as it was stored. A repository's path names no file. */
const isListing = ({ definition: { name }, args }: Source) =>
  LISTS.test(spaced(name)) &&
  ![name, ...Object.keys(args).filter((key) => !/^repo/i.test(key))].some((one) => READS_FILES.test(spaced(one)));

function mayBeJsonFile(text: string, { definition, args }: Source): boolean {
  // No serializer ends its text with a line break, and most files end with one.
  if (text.endsWith('\n') || wrapperOf(definition.outputSchema)?.isString) return true;
  const namesFile = (value: unknown) => typeof value === 'string' && /\.(?:nd|geo)?json[c5l]?$/i.test(value);
  return Object.values(args).flat().some(namesFile);
}
