// The parts of a result that hold the words of the user's request. They often spare the turn that would ask for them.

import { isObject, stringifyJson } from '../../base/json.js';
import { clip, plural } from '../../base/text.js';
import { withoutNames } from '../../search/text/query.js';
import { terms, words } from '../../search/text/words.js';
import type { Data } from '../parse/data.js';
import { splitLines } from '../parse/lines.js';
import { toRows } from '../rows/json.js';
import { findRecords } from './data/main-array.js';
import { cost, take } from './layout.js';

const MAX_WORDS = 30;
/** A word that more of the parts hold than this share picks out nothing. */
const MAX_SHARE = 0.4;
/** Parts that hold less than this share of the best one's evidence are noise. */
const LEAST_SCORE = 0.6;
const MAX_GROUPS = 3;
const LINE_LENGTH = 240;
const RECORD_LENGTH = 1000;

/** A result as things that can match: its records, or else its lines. */
interface Parts {
  noun: string;
  /** What is searched of each. */
  texts: string[];
  /** The lines that show these parts, in their order. The first `head` of them show none. */
  show(positions: number[], first: RegExp): { head: number; lines: string[] };
}

/** The parts that hold the same words of the request. */
interface Group {
  words: Sought[];
  score: number;
  positions: number[];
}

type Sought = { word: string; pattern: RegExp };

/** Gives the lines that show the best matches within a budget. Each count is of the whole result. */
export function matchesOf(request: string, text: string, data: Data | undefined): (budget: number) => string[] {
  const items = data && (data.format === 'json' ? findRecords(data.value)?.items : (data.value as unknown[]));
  const parts = items?.some(isObject) ? records(items) : lines(text);
  const groups = groupsIn(parts.texts, soughtIn(request));
  return (budget) => {
    const shown: string[] = [];
    for (const { words, positions } of groups) {
      const held = words.map(({ word }) => JSON.stringify(word)).join(' and ');
      const title = (count: number) =>
        `For the request: ${plural(positions.length, parts.noun)} with ${held}${count < positions.length ? `; the first ${count}` : ''}:`;
      const { head, lines } = parts.show(positions.slice(0, budget), (words[0] as Sought).pattern);
      const fitting = take(lines, budget - cost([...shown, title(0)]) - 2);
      if (fitting.length <= head) break;
      shown.push(title(fitting.length - head), ...fitting);
    }
    return shown;
  };
}

/** The request's words and ids, but not the names of files, which say where to look and not what for. */
function soughtIn(request: string): Sought[] {
  const pieces = withoutNames(request).match(/[a-z\d]+(?:[-_.@][a-z\d]+)*|[^\0-\x7f]+/gi) ?? [];
  const all = pieces.flatMap((piece) => (/^\w/.test(piece) ? piece : words(piece)));
  const telling = all.filter((word) => word.length >= (/^[a-z]+$/i.test(word) ? 3 : 2) && terms(word).length > 0);
  return [...new Set(telling.map((word) => word.toLowerCase()))].slice(0, MAX_WORDS).map((word) => {
    if (!/^\w/.test(word)) return { word, pattern: new RegExp(word, 'i') };
    // An id matches whole, and a word in any inflection.
    const stem = /^[a-z]{5,}$/.test(word) && word.replace(/(?<=.{3})(?:ing|ed|es|e|s)$/, '');
    const source = stem ? `${stem}(?:ing|ed|es|e|s)?` : word.replaceAll('.', '\\.');
    return { word, pattern: new RegExp(`(?<![a-z\\d]|\\d\\.)${source}(?![a-z\\d]|\\.\\d)`, 'i') };
  });
}

/** The best groups first. A group's count takes in the parts of a better one that holds its words too. */
function groupsIn(texts: string[], sought: Sought[]): Group[] {
  if (sought.length === 0) return [];
  const any = new RegExp(sought.map(({ pattern }) => pattern.source).join('|'), 'i');
  const candidates = [...texts.keys()].filter((at) => any.test(texts[at] as string));
  const found = sought
    .map((one) => ({ ...one, holders: new Set(candidates.filter((at) => one.pattern.test(texts[at] as string))) }))
    .filter(({ holders }) => holders.size > 0 && holders.size <= texts.length * MAX_SHARE)
    .sort((a, b) => a.holders.size - b.holders.size);
  const kinds = new Map<string, typeof found>();
  for (const at of candidates) {
    const held = found.filter(({ holders }) => holders.has(at));
    if (held.length > 0) kinds.set(held.map(({ word }) => word).join(), held);
  }
  const scored = [...kinds.values()]
    .map((held) => ({ held, score: held.reduce((sum, { holders }) => sum + Math.log(texts.length / holders.size), 0) }))
    .sort((a, b) => b.score - a.score);
  const groups: Group[] = [];
  for (const { held, score } of scored) {
    if (groups.length === MAX_GROUPS || score < LEAST_SCORE * (groups[0]?.score ?? 0)) break;
    // It would repeat the parts of a group above it.
    if (groups.some(({ words }) => held.every((one) => words.includes(one)))) continue;
    groups.push({
      words: held,
      score,
      positions: candidates.filter((at) => held.every(({ holders }) => holders.has(at))),
    });
  }
  return groups;
}

function records(items: unknown[]): Parts {
  const valuesOf = (value: unknown): string =>
    typeof value === 'object' && value !== null ? Object.values(value).map(valuesOf).join('\n') : String(value);
  return {
    noun: 'record',
    texts: items.map(valuesOf),
    show(positions) {
      const json = positions.map((at) => stringifyJson(items[at]));
      const rows = json.every(({ length }) => length <= RECORD_LENGTH) && toRows(json);
      if (rows) return { head: 1, lines: [rows.columns, ...rows.lines] };
      return { head: 0, lines: json.map((one, at) => `[${positions[at]}] ${clip(one, RECORD_LENGTH)}`) };
    },
  };
}

function lines(text: string): Parts {
  const texts = splitLines(text);
  const excerpt = (at: number, first: RegExp) => {
    const line = (texts[at] as string).trim();
    const start = line.length > LINE_LENGTH ? Math.max(0, line.search(first) - LINE_LENGTH / 3) : 0;
    return `${at + 1}: ${start > 0 ? '…' : ''}${clip(line.slice(start), LINE_LENGTH)}`.toWellFormed();
  };
  return {
    noun: 'line',
    texts,
    show: (positions, first) => ({ head: 0, lines: positions.map((at) => excerpt(at, first)) }),
  };
}
