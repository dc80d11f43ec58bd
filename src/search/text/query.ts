import { clip } from '../../base/text.js';
import { mentions } from './concepts.js';
import { terms, words } from './words.js';

const MAX_MODEL_TEXT_LENGTH = 1000;
/** A longer text has context enough for the model. */
const MAX_GLOSSED_LENGTH = 160;

/** Words with which people ask, whatever they ask for. They are rare in descriptions, so BM25 would score them high. */
const FILLER = new Set(
  terms(`want need like help assist provide give tell let know able looking interested trying wondering kindly thanks
    hi hello hey some any about there these those they them their his her its have has had been being will should
    were did am ll ve re d if so but also just really very much more most than such into specific specifically
    regarding currently 需要 想要 帮我 帮忙 麻烦 请问 谢谢 这个 那个 一些 现在 就 都 也 呢 吧 啊`),
);

/** A request, or one of its intents, as search reads it. */
export interface Query {
  /** Its distinct words, stemmed. */
  terms: string[];
  /** Its phrases that the thesaurus knows, each as terms, with the concepts that it may mean. */
  phrases: { terms: string[]; concepts: string[] }[];
  /** With each value replaced by its kind. */
  plain: string;
  /** The text for the embedding model. */
  modelText: string;
}

/** The whole request, then each of its intents if it has several. */
export const parse = (request: string): [Query, ...Query[]] => [parseText(request), ...intents(request).map(parseText)];

export const conceptsOf = ({ phrases }: Query): string[] => [...new Set(phrases.flatMap(({ concepts }) => concepts))];

function parseText(text: string): Query {
  const plain = withoutValues(clip(text, MAX_MODEL_TEXT_LENGTH));
  const found = mentions(plain, 'inRequests');
  // The kinds of its values count as words too.
  const all = [...new Set([...terms(text), ...terms(plain)])];
  const telling = all.filter((word) => !FILLER.has(word));

  // The model is also told the usual English word for each unambiguous phrase: "Close my PR (pull request)".
  const glosses = found
    .flatMap(({ concepts, phrase }) => (concepts.length === 1 && phrase.length > 1 ? concepts : []))
    .filter((concept) => !terms(concept).every((term) => all.includes(term)));
  const isGlossed = glosses.length > 0 && plain.length < MAX_GLOSSED_LENGTH;
  return {
    terms: telling.length > 0 ? telling : all,
    phrases: found.map(({ phrase, concepts }) => ({ terms: terms(phrase), concepts })),
    plain,
    modelText: isGlossed ? `${plain} (${[...new Set(glosses)].join(', ')})` : plain,
  };
}

const MAX_INTENTS = 12;
/** Fewer words than this are an item of a list or a lead-in, and stay with their neighbour. */
const MIN_WORDS = 3;

const SENTENCE_END = /(?<=[.?!]['")]?)\s(?!\p{Ll})|[\n;；。？！]/u;
/** Conjunctions that start another clause, in English and Chinese. */
const CLAUSE_START =
  /(,? (?:and then|and also|and|then|as well as|after that) |[，,] ?(?:再|并|还|也|和)|然后|并且|接着|同时|以及|另外|此外|顺便)/i;

/** The separate things that a request asks for; none when it asks for one. */
export function intents(request: string): string[] {
  const parts = request.split(SENTENCE_END).flatMap(clauses);
  const distinct = [...new Set(parts)].filter((part) => words(part).length > 1);
  // In a long text, what is asked for stands before or after what was pasted.
  return distinct.length > 1 ? distinct.toSpliced(MAX_INTENTS / 2, distinct.length - MAX_INTENTS) : [];
}

function clauses(sentence: string): string[] {
  const found: string[] = [];
  const pieces = sentence.split(CLAUSE_START);
  let clause = pieces[0] ?? '';
  for (let at = 1; at < pieces.length; at += 2) {
    const [joint = '', next = ''] = pieces.slice(at, at + 2);
    if (isShort(clause) || isShort(next)) clause += joint + next;
    else {
      found.push(clause.trim());
      clause = next;
    }
  }
  return [...found, clause.trim()];
}

const isShort = (text: string) => words(text.slice(0, 100)).length < MIN_WORDS;

const URL =
  /https?:\/\/[!#-&*-;=?-Z_a-z~]+|(?<![\w.@-])(?:[a-z\d-]+\.)+(?:com|org|net|io|cn|dev|ai)\b(?:\/[\w./?=&%#~-]*)?/gi;
const EMAIL = /(?<![\w.+-])[\w.+-]+@[a-z\d-]+(?:\.[a-z\d-]+)+/gi;
const IP_ADDRESS = /(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)/g;
const COORDINATES = /(?<![\d.])-?\d{1,3}\.\d{3,}, ?-?\d{1,3}\.\d{3,}/g;
const PATH = /(?:(?<![\w/])(?:~|\.{1,2})?\/|\b[A-Z]:\\)[\w.\\/-]+/g;
const EXTENSIONS =
  'md|txt|log|[ct]sv|jsonl?|ya?ml|toml|ini|xml|html|css|sql|pdf|docx?|xlsx?|pptx?|png|jpe?g|zip|[jt]sx?|py|go|rs|java|rb|sh|cpp';
/** `Next.js` and its like are products, and no files. */
export const PRODUCT = String.raw`(?:node|next|vue|nuxt|react|express|three|chart|d3)\.js\b`;
/** A name in Chinese has no clear start, so only its extension is taken. */
const FILE_NAME = new RegExp(
  String.raw`(?:(?<![\w./-])(?!${PRODUCT})\w[\w./-]*|(?<=\p{sc=Han}))\.(${EXTENSIONS})\b`,
  'giu',
);
const FOLDER = /(?<![\w./-])\w[\w./-]*\/(?![\w/])/g;
const CHANNEL = /(?<![\w/])#(?![\da-f]{3,8}\b)[a-z][\w-]+/g;
const MERGE_REQUEST = /(?<![\w!]|(?:mr|request) ?)!\d+\b/gi;
const ISSUE = /(?<=^|(?:\b(?:on|in|of|to|close|see)|[看把在]) ?)#\d+\b/gi;
const NUMBER = /[#!]?(?<![A-Za-z\d])\d+(?:[.,:-]\d+)*(?![A-Za-z\d])/g;

/**
 * A request with each value replaced by its kind. Values are arguments, and their spelling would mislead the model:
 * `~/Pictures/budget.csv` is about neither pictures nor budgets.
 */
export function withoutValues(request: string): string {
  const kindOfPath = (path: string) => path.match(/\.(\w{1,5})\.?$/)?.[1]?.concat(' file') ?? 'directory';
  const plain = request
    .replace(URL, 'URL')
    .replace(EMAIL, 'email')
    .replace(IP_ADDRESS, 'IP')
    .replace(COORDINATES, 'coordinates')
    .replace(PATH, kindOfPath)
    .replace(FILE_NAME, '$1 file')
    .replace(FOLDER, 'directory')
    .replace(CHANNEL, 'channel')
    .replace(MERGE_REQUEST, 'merge request')
    .replace(ISSUE, 'issue')
    .replace(NUMBER, '');
  return plain.replace(/ +/g, ' ').trim() || request;
}

/** What a request takes for granted. "What is the total in sales.csv?" asks for no tool, and needs one. */
const IMPLIED: [said: RegExp, step: string][] = [
  [new RegExp(`(?:${EXTENSIONS}) file|\\bdirectory\\b`, 'i'), 'read text file, file system'],
  [/\b(?:directory|folder)\b|文件夹|目录/i, 'list directory, file system'],
];

/** Queries for the steps that come before what a request asks for. */
export function impliedSteps(request: string): string[] {
  const plain = withoutValues(request);
  return [...IMPLIED.flatMap(([said, step]) => (said.test(plain) ? step : [])), ...linkedThings(request)];
}

/** A link says what it leads to: its site, and the word before the id, as in `github.com/acme/shop/issues/7`. */
function linkedThings(request: string): string[] {
  return (request.match(URL) ?? []).slice(0, 2).flatMap((url) => {
    const [, site, kind] = /([a-z]+)\.[a-z]+(?:\/[^?#]*?)?\/([a-z_]{3,})\/[\w-]*\d[\w-]*(?:$|[^\w-])/i.exec(url) ?? [];
    return kind ? `get ${site} ${kind}` : [];
  });
}

/** A request without its URLs, paths and names of files. */
export const withoutNames = (request: string): string =>
  [URL, PATH, FILE_NAME, FOLDER].reduce((text, name) => text.replace(name, ' '), request);
