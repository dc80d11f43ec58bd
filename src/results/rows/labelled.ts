// Many servers list commits, mails or search hits as text, with a `Label: value` line for each field.

const MIN_RECORDS = 4;
const MIN_LABELS = 3;
const FIELD = /^(\p{L}[\p{L} ]{0,30}): /u;
/** The first record comes after a title at most. */
const MAX_TITLE_LINES = 4;
const DITTO = '^';

/** The text with each record's labelled lines as one row. Its other lines follow as they were. */
export function labelledRows(text: string): string | undefined {
  const lines = text.split('\n');
  const start = lines.slice(0, MAX_TITLE_LINES + 1).findIndex((_, at) => labelsAt(lines, at).length >= MIN_LABELS);
  if (start < 0) return undefined;
  const labels = labelsAt(lines, start);

  const folded: string[] = [];
  let [count, above] = [0, [] as string[]];
  for (let at = start; at < lines.length; at++) {
    const values = valuesAt(lines, at, labels);
    if (!values) {
      // It would be taken for a row.
      if ((lines[at] as string).split('|').length >= labels.length) return undefined;
      folded.push(lines[at] as string);
      continue;
    }
    if (values.includes(DITTO) || values.slice(0, -1).some((value) => value.includes('|'))) return undefined;
    // The last value may go on in the lines below, and a mark would seem to stand for those too.
    const repeats = (value: string, column: number) =>
      column < labels.length - 1 && value.length > 3 && value === above[column];
    folded.push(values.map((value, column) => (repeats(value, column) ? DITTO : value)).join('|'));
    [count, above] = [count + 1, values];
    at += labels.length - 1;
  }
  if (count < MIN_RECORDS) return undefined;
  // It gives no count, since a record may quote another, as a forwarded mail does.
  const key = `Each record is a row, and then its further lines. ${DITTO} is the value in the row above.`;
  return [...lines.slice(0, start), key, labels.join('|'), ...folded].join('\n');
}

/** The labels of the lines from `at` on, until one has none or comes again. */
function labelsAt(lines: string[], at: number): string[] {
  const labels = new Set<string>();
  for (;;) {
    const label = FIELD.exec(lines[at + labels.size] ?? '')?.[1];
    if (label === undefined || labels.has(label)) return [...labels];
    labels.add(label);
  }
}

function valuesAt(lines: string[], at: number, labels: string[]): string[] | undefined {
  if (!labels.every((label, offset) => lines[at + offset]?.startsWith(`${label}: `))) return undefined;
  return labels.map((label, offset) => (lines[at + offset] as string).slice(label.length + 2));
}
