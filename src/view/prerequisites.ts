import { stringifyJson } from '../base/json.js';
import { memoize } from '../base/memo.js';
import type { Tool } from '../catalog/tool.js';

const MAX_PREREQUISITES = 2;
const FINDERS = /^(?:list|search|find|resolve|query|lookup)$/;
/** `channel_id`, `pageId` and `issue_number` name a thing that the user knows by another name. */
const IDENTIFIER = /^(?:id|iid|ids|number|token|uid)$/;

const wordsOf = (name: string) =>
  name.split(/[\W_]+|(?<=[a-z\d])(?=[A-Z])/).map((word) => word.toLowerCase().replace(/(?<=\w{3})s$/, ''));

const wordsOfName = memoize(({ definition }: Tool) => wordsOf(definition.name));
const textOf = memoize((tool: Tool) => `${tool.description} ${stringifyJson(tool.inputSchema)}`);

/** The tools of its server that are likely to be called before it: those that it names, and those that find its ids. */
export function prerequisitesOf(tool: Tool, siblings: Tool[]): Tool[] {
  const others = siblings.filter((sibling) => sibling !== tool && sibling.kind !== 'write');
  const named = others.filter(({ definition: { name } }) => /[_-]/.test(name) && textOf(tool).includes(name));
  const required = Array.isArray(tool.inputSchema.required) ? tool.inputSchema.required : [];
  const finders = required.flatMap((parameter) => {
    const words = wordsOf(String(parameter));
    const things = words.filter((word) => !IDENTIFIER.test(word));
    if (things.length === 0 || things.length === words.length) return [];
    const finding = others.filter((other) => {
      const name = wordsOfName(other);
      return name.some((word) => FINDERS.test(word)) && things.every((thing) => name.includes(thing));
    });
    // `list_issues` is more to the point than `list_issue_emoji_reactions`.
    return finding.sort((a, b) => a.name.length - b.name.length).slice(0, 1);
  });
  return [...new Set([...finders, ...named])].slice(0, MAX_PREREQUISITES);
}
