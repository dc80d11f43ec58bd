import { isObject, type JsonObject, nestsDeeperThan, stringifyJson } from '../base/json.js';
import type { ToolDefinition } from '../base/mcp.js';
import { clip } from '../base/text.js';
import { listOf, objectOf, resolveRef, typesOf } from './schema.js';
import { parameterNote } from './slim/notes.js';
import { isVital } from './slim/prose.js';

export interface Detail {
  /** Objects nested deeper than this are not spelled out. */
  depth: number;
  /** The most values of an enum, or branches of a union. */
  choices: number;
  noteChars: number;
  /** `vital` notes tell of harm, units or formats; `needed` adds those of required parameters. */
  notes: 'all' | 'needed' | 'vital';
}

/** References can multiply a small schema without end, so the work is bounded as well as the text. */
const MAX_STEPS = 3000;
const MAX_NESTING = 40;
/** Rules that the notation has no place for. */
const UNWRITTEN = ['not', 'if', 'dependentRequired', 'dependentSchemas', 'dependencies', 'contains', '$dynamicRef'];

/** An input schema as a type, and whether some of it is left out. Undefined if it needs more than `maxChars`. */
export function writeParameters(tool: ToolDefinition, detail: Detail, maxChars: number) {
  const writer = new TypeWriter(tool, detail, maxChars);
  const text = writer.type(tool.inputSchema, 0);
  if (writer.overflowed || text.length > maxChars) return undefined;
  return { text: text === 'object' || text === 'any' ? '{}' : text, cut: writer.cut };
}

class TypeWriter {
  cut = false;
  overflowed = false;
  #steps = 0;
  readonly #open = new Set<unknown>();
  readonly #tool: ToolDefinition;
  readonly #detail: Detail;
  readonly #maxChars: number;

  constructor(tool: ToolDefinition, detail: Detail, maxChars: number) {
    this.#tool = tool;
    this.#detail = detail;
    this.#maxChars = maxChars;
  }

  type(schema: unknown, depth: number): string {
    return this.#choices(schema, depth).join('|');
  }

  /** The members of the union that a schema stands for. */
  #choices(schema: unknown, depth: number): string[] {
    if (!isObject(schema)) return [schema === false ? 'never' : 'any'];
    this.overflowed ||= ++this.#steps > MAX_STEPS;
    if (this.overflowed || this.#open.has(schema) || this.#open.size > MAX_NESTING) return [this.#omit()];
    this.cut ||= UNWRITTEN.some((keyword) => keyword in schema);

    this.#open.add(schema);
    const parts = [this.#own(schema, depth)];
    if ('$ref' in schema) {
      const target = resolveRef(this.#tool.inputSchema, schema.$ref);
      parts.push(target === undefined ? [this.#omit()] : this.#choices(target, depth));
    }
    for (const branch of listOf(schema.allOf)) parts.push(this.#choices(branch, depth));
    for (const union of [schema.anyOf, schema.oneOf]) {
      parts.push(this.#some(listOf(union), (branch) => this.#choices(branch, depth)));
    }
    this.#open.delete(schema);

    let told = parts.filter((part) => part.length > 0 && !part.includes('any'));
    // A bare type says nothing beside a part that narrows it.
    if (told.length > 1 && /^(?:object|string|number|integer)$/.test(told[0]?.join() ?? '')) told = told.slice(1);
    const choices = told.length > 1 ? [told.map(grouped).join(' & ')] : (told[0] ?? ['any']);
    this.overflowed ||= choices.join('|').length > this.#maxChars;
    return this.overflowed ? ['…'] : [...new Set(schema.nullable === true ? [...choices, 'null'] : choices)];
  }

  #own(schema: JsonObject, depth: number): string[] {
    if ('const' in schema) return [this.#literal(schema.const)];
    if (Array.isArray(schema.enum)) return this.#some(schema.enum, (value) => [this.#literal(value)]);
    const implied = schema.properties || schema.required ? ['object'] : schema.items ? ['array'] : [];
    return [...new Set(schema.type ? typesOf(schema) : implied)].map((type) => {
      if (type === 'object') return this.#object(schema, depth);
      if (type === 'array') return this.#array(schema, depth);
      if (type === 'string') return `string${this.#stringRules(schema)}`;
      if (type === 'number' || type === 'integer') return type + bracketed([numberRange(schema)]);
      return type === 'boolean' || type === 'null' ? type : 'any';
    });
  }

  #object(schema: JsonObject, depth: number): string {
    const properties = new Map(Object.entries(objectOf(schema.properties)));
    const required = new Set(listOf(schema.required).filter((name) => typeof name === 'string'));
    const names = [...new Set([...properties.keys(), ...required])];
    const others = [schema.additionalProperties, ...Object.values(objectOf(schema.patternProperties))].filter(
      (other) => isObject(other) && Object.keys(other).length > 0,
    );
    if (names.length + others.length === 0) return schema.additionalProperties === false ? '{}' : 'object';
    if (depth > this.#detail.depth) return `{${this.#omit()}}`;

    // At the least detail, a very wide tool still shows what it can't do without.
    const shown =
      this.#detail.depth === 0 && names.length > 40 ? [...new Set([...required, ...names])].slice(0, 30) : names;
    const fields: string[] = [];
    let length = 0;
    for (const name of shown) {
      if (this.overflowed) break;
      const field = this.#field(name, properties.get(name), required.has(name), depth);
      fields.push(field);
      length += field.length;
      this.overflowed ||= length > this.#maxChars;
    }
    if (shown.length < names.length) fields.push(`${this.#omit()}${names.length - shown.length} more`);
    for (const other of others) fields.push(`[key: string]: ${this.type(other, depth + 1)}`);
    return `{${fields.join(', ')}}`;
  }

  #field(name: string, schema: unknown, required: boolean, depth: number): string {
    const own = objectOf(schema);
    const about = (key: string) => own[key] ?? objectOf(resolveRef(this.#tool.inputSchema, own.$ref))[key];
    // An array's description is often on its items.
    const description = about('description') ?? objectOf(own.items).description;
    const note = this.#note(name, { ...own, default: about('default'), description }, required);
    const key = /^[\p{L}_$][\p{L}\p{N}_$-]*$/u.test(name) ? name : JSON.stringify(name);
    const initial = (about('default') ?? null) === null ? '' : ` = ${this.#literal(about('default'))}`;
    const remark = [own.deprecated === true && 'deprecated', note].filter(Boolean).join('; ');
    // A branch may only require what its parent describes.
    if (schema === undefined) return key;
    return `${key}${required ? '' : '?'}: ${this.type(schema, depth + 1)}${initial}${remark && ` /* ${remark} */`}`;
  }

  #note(name: string, schema: JsonObject, required: boolean): string {
    const { notes, noteChars } = this.#detail;
    if (noteChars === 0) return '';
    const note = parameterNote(this.#tool.name, name, schema, noteChars);
    return notes === 'all' || (notes === 'needed' && required) || isVital(note) ? note : '';
  }

  #array(schema: JsonObject, depth: number): string {
    const tuple = listOf(schema.prefixItems ?? schema.items);
    if (tuple.length > 0) return `[${this.#some(tuple, (item) => [this.type(item, depth)]).join(', ')}]`;
    const count = range(schema.minItems || undefined, schema.maxItems);
    const item = grouped(this.#choices(schema.items, depth));
    // A model can miss the brackets after a long object, and send one object for the list.
    return `${/^\{.{40}/s.test(item) ? `Array<${item}>` : `${item}[]`}${bracketed([count && `${count} items`])}`;
  }

  #stringRules({ format, pattern, minLength, maxLength }: JsonObject): string {
    const length = range(minLength === 1 ? undefined : minLength || undefined, maxLength);
    // Generators spell a format out as a long pattern too.
    const rule = typeof format === 'string' ? format : typeof pattern === 'string' ? `/${pattern}/` : '';
    return bracketed([this.#short(rule.replace(/\s/g, ' ')), length && `${length} chars`]);
  }

  #some<T>(values: T[], write: (value: T) => string[]): string[] {
    const written = values.slice(0, this.#detail.choices).flatMap(write);
    const more = values.length - this.#detail.choices;
    return more > 0 ? [...written, `${this.#omit()}${more} more`] : written;
  }

  #literal(value: unknown): string {
    return nestsDeeperThan(value, MAX_NESTING) ? this.#omit() : this.#short(stringifyJson(value ?? null));
  }

  #short(text: string): string {
    this.cut ||= text.length > 80;
    return clip(text, 80);
  }

  #omit(): string {
    this.cut = true;
    return '…';
  }
}

const grouped = (choices: string[]) => (choices.length > 1 ? `(${choices.join('|')})` : choices.join(''));

function bracketed(rules: string[]): string {
  const text = rules.filter(Boolean).join(', ');
  return text && `(${text})`;
}

/** Generators bound every integer by 2^53, which tells a model nothing. */
const isBound = (value: unknown): value is number =>
  typeof value === 'number' && Math.abs(value) < Number.MAX_SAFE_INTEGER;

function range(min: unknown, max: unknown): string {
  if (isBound(min) && isBound(max)) return min === max ? `${min}` : `${min}..${max}`;
  return isBound(min) ? `>=${min}` : isBound(max) ? `<=${max}` : '';
}

function numberRange({ minimum, maximum, exclusiveMinimum, exclusiveMaximum }: JsonObject): string {
  const above = exclusiveMinimum === true ? minimum : exclusiveMinimum;
  const below = exclusiveMaximum === true ? maximum : exclusiveMaximum;
  if (!isBound(above) && !isBound(below)) return range(minimum, maximum);
  const low = isBound(above) ? `>${above}` : range(minimum, undefined);
  const high = isBound(below) ? `<${below}` : range(undefined, maximum);
  return [low, high].filter(Boolean).join(', ');
}
