import { isObject } from '../base/json.js';
import { clip } from '../base/text.js';
import { Bm25 } from './rank/bm25.js';
import { Labels } from './rank/labels.js';
import { Names } from './rank/names.js';
import { conceptReader } from './text/concepts.js';
import { spaced, terms } from './text/words.js';

/** What the index reads of a tool. */
export interface SearchableTool {
  server: string;
  name: string;
  description?: string;
  inputSchema?: unknown;
  /** The exposed name, `server__tool`, which also counts as an exact name. */
  id?: string;
  title?: string;
  /** More words to find it by, in any language. */
  keywords?: string[];
  domains?: string[];
}

/** A longer description, or list of parameters, is read up to here. */
const MAX_FIELD_LENGTH = 5000;

const domainsOf = (tool: SearchableTool): string[] => [...new Set([tool.server, ...(tool.domains ?? [])])];

const FIELDS: [weight: number, text: (tool: SearchableTool) => string][] = [
  [1, (tool) => domainsOf(tool).join(' ')],
  [1.5, (tool) => [tool.name, tool.title].join(' ')],
  [10, (tool) => tool.keywords?.join(' ') ?? ''],
  [1, (tool) => tool.description ?? ''],
  [0.6, (tool) => parameters(tool.inputSchema)],
];

/** A tool says so of itself at the start of a sentence or in brackets. Elsewhere the word is about something else. */
const DEPRECATED =
  /(?:^|[.!。\n]|[[(（【])[*_ ]{0,5}(?:this (?:tool|endpoint|method) (?:is|has been) deprecated|deprecated\b(?! (?!in favou?r|since|use\b)\w)|(?:该|此|本)?(?:工具|接口)?已(?:废弃|弃用))/i;

export const isDeprecated = ({
  title = '',
  description = '',
}: Pick<SearchableTool, 'title' | 'description'>): boolean =>
  [title, description].some((text) => DEPRECATED.test(text.slice(0, MAX_FIELD_LENGTH)));

/** One state of a catalog, made ready for search. Its documents are the tools, then the domains with a description. */
export class Corpus<T extends SearchableTool = SearchableTool> {
  readonly tools: readonly T[];
  readonly names: Names;
  readonly keywords: Bm25;
  /** The same fields, as concepts of the thesaurus. */
  readonly concepts: Bm25;
  /** The words of each tool's name. */
  readonly toolLabels: Labels;
  /** The words of each domain's name, in the order of `domains`. */
  readonly domainLabels: Labels;
  /** Each document's text for the embedding model. */
  readonly passages: string[];
  /** The positions of each domain's tools, and of its description. */
  readonly domains: { tools: number[]; description?: number }[];
  /** The positions of the tools that call themselves deprecated. */
  readonly deprecated: number[];
  /** For each tool, the positions of its domains' descriptions. */
  readonly #descriptions: number[][];

  constructor(tools: readonly T[], descriptions: Record<string, string> = {}) {
    const documents: SearchableTool[] = [...tools];
    const domains = new Map<string, Corpus['domains'][number]>();
    tools.forEach((tool, at) => {
      for (const name of domainsOf(tool)) {
        const domain = domains.get(name) ?? { tools: [] };
        domains.set(name, domain);
        domain.tools.push(at);
      }
    });
    for (const [name, description] of Object.entries(descriptions)) {
      const domain = domains.get(name);
      if (domain && description) domain.description = documents.push({ server: name, name: '', description }) - 1;
    }
    this.tools = tools;
    this.names = new Names(tools);
    this.domains = [...domains.values()];
    this.#descriptions = tools.map((tool) => domainsOf(tool).flatMap((name) => domains.get(name)?.description ?? []));
    this.passages = passages(documents);
    this.deprecated = tools.flatMap((tool, at) => (isDeprecated(tool) ? at : []));
    this.toolLabels = new Labels(tools.map(({ name, server }) => ({ name, without: server })));
    this.domainLabels = new Labels([...domains.keys()].map((name) => ({ name, without: 'mcp server tools api' })));

    const index = (read: (text: string) => string[]) =>
      new Bm25(
        FIELDS.map(([weight, text]) => ({
          weight,
          documents: documents.map((tool) => read(text(tool).slice(0, MAX_FIELD_LENGTH))),
        })),
      );
    const known = new Map<string, string[]>();
    this.keywords = index((text) => terms(text, known));
    this.concepts = index(conceptReader());
  }

  /** Whether a tool has a score, or the description of one of its domains has. */
  isTouched(tool: number, scores: Float32Array): boolean {
    return Boolean(scores[tool] || this.#descriptions[tool]?.some((at) => scores[at]));
  }
}

function parameters(schema: unknown): string {
  const properties = isObject(schema) && isObject(schema.properties) ? schema.properties : {};
  return Object.entries(properties)
    .flatMap(([name, property]) => (isObject(property) ? [name, property.description, property.enum].flat() : name))
    .filter((text) => typeof text === 'string')
    .join(' ');
}

/** Embedding takes time by the word, so a description is read in whole sentences until it has this many characters. */
const ENOUGH_DESCRIPTION = 150;
const MAX_PASSAGE_PART = 300;
/** A sentence that this many of a server's tools share says nothing about any of them. */
const BOILERPLATE = 3;

/** What the embedding model reads of each tool: its names, and the start of its description. */
function passages(tools: SearchableTool[]): string[] {
  const sentences = tools.map(({ description }) =>
    (description ?? '')
      .slice(0, MAX_FIELD_LENGTH)
      .split(/(?<=[.!?])\s|(?<=。)|\n/)
      .map((sentence) => sentence.replace(/\s+/g, ' ').trim())
      .filter(Boolean),
  );
  const uses = new Map<string, number>();
  tools.forEach(({ server }, at) => {
    for (const sentence of new Set(sentences[at])) uses.set(server + sentence, (uses.get(server + sentence) ?? 0) + 1);
  });
  return tools.map(({ server, name, title, keywords = [] }, at) => {
    const all = sentences[at] ?? [];
    const own = all.filter((sentence) => (uses.get(server + sentence) ?? 0) < BOILERPLATE);
    const startsWithServer = spaced(name)
      .toLowerCase()
      .startsWith(`${spaced(server).toLowerCase()} `);
    const named = startsWithServer ? spaced(name) : `${server} ${spaced(name)}`.trim();
    const label = [named, title, ...keywords].filter(Boolean).join(', ');
    return `${clip(label, MAX_PASSAGE_PART)}: ${clip(opening(own.length > 0 ? own : all), MAX_PASSAGE_PART)}`;
  });
}

function opening(sentences: string[]): string {
  let text = '';
  for (const sentence of sentences) {
    if (text.length >= ENOUGH_DESCRIPTION) break;
    text = text ? `${text} ${sentence}` : sentence;
  }
  return text;
}
