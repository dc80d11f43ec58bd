import { ToolwayError } from '../../base/errors.js';
import { stringifyJson } from '../../base/json.js';
import { clip, plural } from '../../base/text.js';
import { type Data, readData } from '../parse/data.js';
import { membersOf, toRows } from '../rows/json.js';
import { remarksOn, withStrictComparisons } from './comparisons.js';
import { fitsJq } from './jq-memory.js';
import { jq } from './jq-runtime.js';
import type { Answer, Layout, Query } from './query.js';

/** One thing that a filter can be run on, and what a model is told of it. */
interface Input {
  json: string;
  hint: string;
  /** The JSON is several values, which the filter is to see as one array. */
  slurp?: boolean;
  /** The filter as it is to run on this input, if that differs. */
  program?: string;
}

const HINTS: Record<Data['format'], string> = {
  json: '',
  lines: 'The input is an array of records.',
  table: 'The input is an array of records.',
  tables: 'The input is an array of tables, each an array of records.',
};

/** A filter runs on the result's value. If it can't apply there, or finds only null, it runs on what else the result holds. */
export function runJq({ text, value, jq: filter, layout }: Extract<Query, { jq: string }>): Answer {
  const attempts: (Answer & { hint: string })[] = [];
  for (const { json, hint, slurp, program = filter } of inputsOf(text, value, filter)) {
    const { stdout, stderr, exitCode } = jq(json, program, slurp ? ['-s'] : []);
    const failed = exitCode !== 0 || /^jq: error/m.test(stderr);
    const isUnquoted = /syntax error/.test(stderr) && /[.{,] ?[^\0-\x7f]/.test(filter);
    const failure = `${complaint(stderr)}${isUnquoted ? ' Quote keys, as in ."名称".' : ''} ${hint}`.trim();
    attempts.push({ text: stdout, note: '', hint, failure: failed ? failure : undefined });
    if (finds(stdout) || (slurp && !failed)) break;
  }
  const last = attempts.at(-1) as (typeof attempts)[number];
  const [first = last] = attempts;
  // What is wrong with a filter for records is not that the value is a string.
  const isBetter = finds(last.text) || (first.failure && (!last.failure || value?.[0] === '"'));
  const { hint, ...answer } = isBetter ? last : first;
  if (answer.failure && !answer.text) throw new ToolwayError('invalid_arguments', answer.failure);
  if (!layout) return answer;
  const shown = layOut(answer.text ? answer.text.split('\n') : [], layout);
  return { ...shown, note: `${shown.note} ${answer.failure ? '' : hint}`.trim(), failure: answer.failure };
}

const finds = (outputs: string) => outputs !== '' && !/^\[?null(?:[,\n]null)*\]?$/.test(outputs.slice(0, 10_000));

function* inputsOf(text: string, value: string | undefined, filter: string): Generator<Input> {
  if (value !== undefined) yield { json: value, hint: value[0] === '"' ? 'The input is one string.' : '' };
  const data = readData(text);
  if (!data) {
    if (value === undefined)
      yield { json: stringifyJson(text), hint: 'The input is one string, as this result is not JSON.' };
    return;
  }
  // jq reads the server's own text where it can, so numbers keep their spelling.
  const json = data.json ?? stringifyJson(data.value);
  if (data.remarks) {
    const hint = [
      HINTS[data.format],
      ...remarksOn(filter, data.remarks)
        .slice(0, 5)
        .map(({ text }) => text),
    ].join(' ');
    return yield { json, hint, program: withStrictComparisons(filter, data.remarks) };
  }
  const isStream = data.format === 'lines';
  if (!isStream || (!/\binputs?\b/.test(filter.replace(/\.\w+|"[^"]*"/g, '')) && fitsJq(data.value)))
    yield { json, hint: HINTS[data.format], slurp: isStream };
  if (isStream) yield { json, hint: 'The filter ran once for each record.' };
}

/** Records as rows, and otherwise one output a line, with strings unquoted as from `jq -r`. */
function layOut(outputs: string[], { maxColumnsLength, isCounted }: Layout): Answer {
  const [only] = outputs.length === 1 ? outputs : [];
  const items = only?.[0] === '[' ? membersOf(only) : undefined;
  const gave = (noun: string) =>
    `jq gave ${items ? `an array of ${plural(items.length, noun)}` : plural(outputs.length, noun)}`;
  const rows = toRows(items ?? outputs);
  if (rows && rows.columns.length <= maxColumnsLength) {
    return {
      text: rows.lines.join('\n'),
      columns: rows.columns,
      note: `${gave('record')}, shown as rows below their keys.`,
    };
  }
  if (items && isCounted) return { text: items.join('\n'), note: `${gave('item')}, shown one a line.` };
  const text = outputs.map((line) => (line[0] === '"' ? JSON.parse(line) : line)).join('\n');
  return { text, note: `${gave(items ? 'item' : 'output')}.`, single: only !== undefined && !items };
}

/** jq's first error, without its pointers into a file that the caller never saw. */
function complaint(stderr: string): string {
  const [first = ''] = stderr.slice(Math.max(0, stderr.indexOf('jq: error'))).split('\n', 1);
  const cause = clip(first, 400).replace(/^jq: error( \(at [^)]*\))?:? | at <top-level>|[:.]$/g, '');
  return `jq failed: ${cause}.`;
}
