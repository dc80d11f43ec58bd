// Records as a table, which names each key once. It works on compact JSON text, so every number keeps its spelling.

export interface Rows {
  columns: string;
  lines: string[];
}

/** Fewer records than this are cheaper to read as they are. */
const MIN_ROWS = 4;
/** Records with fewer of the columns than this share are of different kinds. */
const MIN_FILL = 0.6;
const MAX_COLUMNS = 200;

const PUNCTUATION = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{},]/g;
const KEY = /^"[^"\\]*(?:\\.[^"\\]*)*"/;
/** Text that would be taken for another type, or would run into its neighbours. */
const NEEDS_QUOTES = /^"(?:[-+.]?\d[\d.eE+-]*|true|false|null|)"$|^"[\s[{]|\s"$|[|\\]/;

/** The items of a compact JSON array, or the `"key":value` members of an object. */
export function membersOf(json: string): string[] {
  const members: string[] = [];
  let depth = 0;
  let start = 1;
  for (const { 0: token, index } of json.matchAll(PUNCTUATION)) {
    if (token === '[' || token === '{') depth++;
    else if (token === ']' || token === '}') depth--;
    if ((depth === 1 && token === ',') || (depth === 0 && index > start)) {
      members.push(json.slice(start, index));
      start = index + 1;
    }
  }
  return members;
}

/** Undefined unless these JSON values are several objects with much the same keys. */
export function toRows(values: string[]): Rows | undefined {
  if (values.length < MIN_ROWS || !values.every((value) => value[0] === '{')) return undefined;
  const columns = new Map<string, number>();
  const rows: string[][] = [];
  let cells = 0;
  for (const value of values) {
    const row: string[] = [];
    for (const member of membersOf(value)) {
      const key = KEY.exec(member)?.[0] ?? '';
      const column = columns.get(key) ?? columns.set(key, columns.size).size - 1;
      // A key that is given twice has no one cell.
      if (row[column] !== undefined) return undefined;
      row[column] = cellOf(member.slice(key.length + 1));
      cells++;
    }
    if (columns.size > MAX_COLUMNS || row.length === 0) return undefined;
    rows.push(row);
  }
  if (cells < rows.length * columns.size * MIN_FILL) return undefined;
  const lines = rows.map((row) => row.join('|') + '|'.repeat(columns.size - row.length));
  return { columns: [...columns.keys()].map(cellOf).join('|'), lines };
}

/** A cell is JSON, but for plain text, which needs no quotes. An empty cell is a key that the record lacks. */
const cellOf = (json: string) => (json[0] === '"' && !NEEDS_QUOTES.test(json) ? json.slice(1, -1) : json);

const heading = (key: string, count: number) => `${key}${count} records, as rows below their keys:`;
const HEADING = /^(".*": )?(\d+) records, as rows below their keys:$/;
const CELL = /"[^"\\]*(?:\\.[^"\\]*)*"/.source;

/** A compact JSON array of records as a table, or an object as a member a line, with its arrays as tables. */
export function toTables(json: string): string | undefined {
  const table = (key: string, value: string) => {
    const rows = value[0] === '[' && toRows(membersOf(value));
    return rows ? [heading(key, rows.lines.length), rows.columns, ...rows.lines].join('\n') : undefined;
  };
  if (json[0] !== '{') return table('', json);
  const members = membersOf(json).map((member) => {
    const key = KEY.exec(member)?.[0] ?? '';
    const value = member.slice(key.length + 1);
    return { plain: `${key}: ${value}`, rows: table(`${key}: `, value) };
  });
  return members.some(({ rows }) => rows) ? members.map(({ plain, rows }) => rows ?? plain).join('\n') : undefined;
}

/** The JSON that `toTables` was given. Undefined for any other text. */
export function fromTables(text: string): string | undefined {
  const lines = text.split('\n');
  if (!lines.some((line) => HEADING.test(line))) return undefined;
  const members: string[] = [];
  for (let at = 0; at < lines.length; at++) {
    const [, key = '', count] = HEADING.exec(lines[at] as string) ?? [];
    if (!count) {
      members.push(lines[at] as string);
      continue;
    }
    const [columns = [], ...rows] = lines.slice(at + 1, at + 2 + Number(count)).map(cellsOf);
    const recordOf = (row: string[]) => row.flatMap((cell, column) => (cell ? `${columns[column]}:${cell}` : []));
    members.push(`${key}[${rows.map((row) => `{${recordOf(row)}}`)}]`);
    at += rows.length + 1;
  }
  return text[0] === '"' ? `{${members}}` : members[0];
}

/** A row's cells as JSON. Only a string in quotes can hold a bar. */
const cellsOf = (row: string): string[] =>
  Array.from(`${row}|`.matchAll(new RegExp(`((?:${CELL}|[^|"])*)\\|`, 'g')), ([, cell = '']) =>
    !cell || /^["[{]/.test(cell) || NEEDS_QUOTES.test(`"${cell}"`) ? cell : `"${cell}"`,
  );
