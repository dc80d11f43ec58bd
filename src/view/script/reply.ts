import { isObject, parseJson } from '../../base/json.js';
import { type ToolResult, textResult } from '../../base/mcp.js';
import { clip, plural } from '../../base/text.js';
import { seemsToRead } from '../../catalog/verbs.js';
import { asValidBlock, type Block, contentText, textOf } from '../../results/original.js';
import { failureResult, withSignature } from '../failure.js';
import type { ScriptRun } from './run.js';
import { computedArguments, listWrites } from './writes.js';

/** For an error's text, and for logs that stand beside a value or an error. More than this is briefed. */
const ASIDE_TOKENS = 1500;
/** A longer value could push the list of writes past what a host passes on. */
const BESIDE_WRITES_TOKENS = 6000;
const MAX_APPROVALS = 5;
const MAX_OMITTED = 10;

const RESULT_KEYS = ['content', 'structuredContent', 'isError', 'resultType', '_meta'];

const NOTHING = 'The script returned nothing. It is the body of an async function: `return` what you want to see.';

/** Advice on common mistakes, by what the error and its line say. */
const HINTS: [RegExp, string][] = [
  [/\btools\.\w+-\w/, 'Write a name that has a hyphen as tools["a-b__c"].'],
  [
    /^ReferenceError: (require|fetch|process|Buffer|URL\w*|crypto|setInterval|window|Deno) is not|^\d+\| import\b|could not load module/m,
    'A script has only standard JavaScript, tools, result(id), console and setTimeout: no modules, files or network. Use a tool for those.',
  ],
  [
    /^ReferenceError: \S+ is not defined/,
    'If that is meant as a tool, write `await tools.NAME(args)`, with its whole name.',
  ],
  [
    /^TypeError: .*\bbigint\b/i,
    'An integer past 2^53 is a bigint. Give the other operand as BigInt(n), or round it with parseFloat(n).',
  ],
  [
    /^TypeError: .*\n.*\.(content\b|structuredContent)/,
    "A call gives the tool's value, with no `content` around it. tools.NAME.raw(args) gives the MCP result.",
  ],
  [/^ReferenceError: \w+__\w+ is not defined/, 'Call a tool as tools.NAME(args).'],
  [
    /There is no tool "(read_result|search_tools|describe_tools|call_\w+|run_\w*script)"/,
    "A script calls only servers' tools. It reads a stored result with result(id).",
  ],
];

/** What a single call would show of the result, within `maxTokens`. */
type Brief = (result: ToolResult, maxTokens?: number) => Promise<ToolResult>;

/** What a model sees of a script: its value or its error, its logs, and its writes. */
export async function scriptReply(code: string, run: ScriptRun, brief: Brief): Promise<ToolResult> {
  const { json, logs, failure, unawaited } = run;
  const briefText = async (text: string, maxTokens: number) => contentText(await brief(textResult(text), maxTokens));
  const logsAreAll = !failure && json === undefined && logs.length > 0;
  const writes = run.calls.filter(({ tool }) => tool.kind !== 'read' && !seemsToRead(tool)).map(({ call }) => call);
  const blocks = blocksIn(json);
  const main = failure
    ? await explain(code, failure, briefText)
    : await brief(
        blocks ? { content: blocks } : textResult(logsAreAll ? logs.join('\n') : valueText(json)),
        writes.length > 0 ? BESIDE_WRITES_TOKENS : undefined,
      );

  const paragraphs = [
    contentText(main),
    logs.length > 0 && !logsAreAll && `Logged:\n${await briefText(logs.join('\n'), ASIDE_TOKENS)}`,
    ...[...run.omitted].slice(0, MAX_OMITTED).map(([source, what]) => {
      const whole = /^r\d+$/.test(source) ? `String(await result("${source}"))` : `tools.${source}.raw(args)`;
      return `Beside its value, ${source} sent ${what}. ${whole} gives all.`;
    }),
    ...suspectsIn(run),
    unawaited > 0 &&
      `The script returned before ${plural(unawaited, 'call')} had ended. Reads among them were cancelled. Is an \`await\` missing?`,
    // After a failure the model has to write the rest of the work, so it sees even the arguments that it spelled out.
    writes.length > 0 && (await listWrites(writes, failure ? (args) => args : computedArguments(code), briefText)),
    failure &&
      writes.some(({ status }) => status === 'ok') &&
      'Nothing was undone. Do not repeat the writes that are done.',
    ...approvalsIn(run, contentText(main)),
  ];
  const text = paragraphs.filter(Boolean).join('\n\n').toWellFormed();
  const media = main.content.filter((block) => textOf(block) === undefined);
  return { ...main, content: [...(text || media.length === 0 ? textResult(text).content : []), ...media] };
}

/** A returned result or list of blocks that holds an image or audio. A model can see those only as blocks. */
function blocksIn(json: string | undefined): Block[] | undefined {
  if (!json || !/"type":"(?:image|audio)"/.test(json)) return undefined;
  const value = parseJson(json);
  const isResult = isObject(value) && Object.keys(value).every((key) => RESULT_KEYS.includes(key));
  const blocks = [isResult ? value.content : value].flat() as Block[];
  return blocks.every((block) => asValidBlock(block) === block) ? blocks : undefined;
}

/** A string is shown as it is, without quotes and escapes. */
const valueText = (json: string | undefined): string =>
  json === undefined ? NOTHING : (json[0] === '"' && JSON.parse(json)) || json;

async function explain(
  code: string,
  { error, line, culprit }: NonNullable<ScriptRun['failure']>,
  brief: (text: string, maxTokens: number) => Promise<string>,
): Promise<ToolResult> {
  const lines = code.split('\n');
  // A bracket that is never closed is noticed after the last line.
  const at = line && Math.min(line, code.trimEnd().split('\n').length);
  const quoted = at ? `${at}| ${clip(lines[at - 1]?.trim() ?? '', 200)}` : '';
  const failed = failureResult(error);
  const [hint] = HINTS.filter(([pattern]) => pattern.test(`${clip(error.message, 200)}\n${quoted}`)).map(
    ([, text]) => text,
  );
  const cause = error.approval ? contentText(failed) : await brief(contentText(failed), ASIDE_TOKENS);
  const heading = `The script failed${at ? ` at line ${at}` : ''}${culprit ? `, in ${culprit.tool.name}` : ''}: ${cause}`;
  const explained = { ...failed, ...textResult([heading, quoted, hint].filter(Boolean).join('\n')) };
  const mayBeArguments = culprit && ['server_error', 'invalid_arguments'].includes(error.code);
  return mayBeArguments ? withSignature(explained, culprit.tool, culprit.call.arguments) : explained;
}

function suspectsIn({ calls }: ScriptRun): string[] {
  const notes = calls.flatMap(({ call: { tool, line, suspect } }) =>
    suspect ? `At line ${line}, ${tool} may have failed. Its value was the text ${JSON.stringify(suspect)}.` : [],
  );
  return [...new Set(notes)].slice(0, MAX_OMITTED);
}

/** The user must hear of an approval that waits, even if the script caught the error that names it. */
function approvalsIn({ calls }: ScriptRun, shown: string): string[] {
  const messages = calls.flatMap(({ call: { error } }) => (error?.approval ? error.message : []));
  const unseen = [...new Set(messages)].filter((message) => !shown.includes(message));
  const more = unseen.splice(MAX_APPROVALS).length;
  return more > 0 ? [...unseen, `And ${more} more: \`toolway approve\` lists them all.`] : unseen;
}
