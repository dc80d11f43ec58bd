// Playwright's snapshot of a page gives each cell of a table a line of its own, most of which is its role and its ref.

interface Node {
  /** Its role, name, state and ref, as written. */
  text: string;
  children: Node[];
}

const SNAPSHOT = /(?<=^#* *-? ?(?:Page )?Snapshot:?\n```yaml\n).*?(?=\n```$)/ms;
/** A row with all that is below it. */
const ROW = /^( *)- row .*:(?:\n\1 {2}.*)+/gm;
const STRING = /"(?:[^"\\\n]|\\.)*"/g;
/** A row or cell that has no state, such as being selected or taking clicks. */
const PLAIN = new RegExp(String.raw`^(?:row|cell)(?: (${STRING.source}))? \[ref=(\w+)\]$`);
const REF = /\[ref=(\w+)\]/;

const KEY =
  '# A row is one line: its cells between bars, with their content in braces. For the refs of cells that show none, count on from the last ref shown, one for each cell. Names that only repeat the content are left out.';

/** The text with a line for each row of the snapshot's tables. Undefined if it has none. */
export function snapshotRows(text: string): string | undefined {
  const folded = text.replace(SNAPSHOT, (tree) => {
    const rows = foldRows(tree);
    return rows === tree ? tree : `${KEY}\n${rows}`;
  });
  return folded === text ? undefined : folded;
}

/** Pages use tables for layout too, so a row that stays as it is may hold others. */
const foldRows = (tree: string): string =>
  tree.replace(ROW, (lines: string, indent: string) => rowLine(lines, indent) ?? lines.replace(/\n.*/s, foldRows));

/** Undefined for a row that holds a table, or that one line can't give without doubt. */
function rowLine(lines: string, indent: string): string | undefined {
  if (/[|{};]|\n *- '?row /.test(lines.replace(STRING, ''))) return undefined;
  const row = treeOf(lines.split('\n'));
  let ref = row && refOf(row);
  if (!row || !ref || !row.children.every(refOf)) return undefined;
  const cells = row.children.map((cell) => {
    const isNext = PLAIN.exec(cell.text)?.[2] === ref?.replace(/\d+$/, (number) => String(Number(number) + 1));
    ref = lastRefIn(cell);
    return (isNext ? shortCell(cell) : undefined) ?? inline(cell);
  });
  const head = PLAIN.test(row.text) && repeatsContent(row) ? `row [ref=${refOf(row)}]` : row.text;
  return `${indent}- ${head}: ${cells.join('|')}`;
}

/** Undefined unless each line is a node, two spaces to the right of its parent. */
function treeOf(lines: string[]): Node | undefined {
  const path: Node[] = [];
  const margin = lines[0]?.indexOf('-') ?? 0;
  for (const line of lines) {
    const [, indent = '', text] = /^( *)- (.+?):?$/.exec(line.slice(margin)) ?? [];
    const depth = indent.length / 2;
    if (!text || !Number.isInteger(depth) || depth > path.length) return undefined;
    const node = { text, children: [] };
    path[depth - 1]?.children.push(node);
    path.splice(depth, Infinity, node);
  }
  return path[0];
}

/** A cell without its role and ref. */
function shortCell(cell: Node): string | undefined {
  if (cell.children.length > 0) return repeatsContent(cell) ? contentOf(cell) : undefined;
  const name = PLAIN.exec(cell.text)?.[1] ?? '';
  return /^"(?!\s)[^|{}[\]\\]+(?<!\s)"$/.test(name) ? name.slice(1, -1) : name;
}

const inline = (node: Node): string => (node.children.length > 0 ? `${node.text} ${contentOf(node)}` : node.text);
const contentOf = ({ children }: Node) => `{${children.map(inline).join('; ')}}`;

const refOf = ({ text }: Node) => REF.exec(text.replace(STRING, ''))?.[1];
const lastRefIn = (node: Node): string | undefined => node.children.map(lastRefIn).findLast(Boolean) ?? refOf(node);

const nameOf = ({ text }: Node) => /^\w+ "((?:[^"\\]|\\.)*)"/.exec(text)?.[1];

/** Also true of a node that has no name. */
function repeatsContent(node: Node): boolean {
  const name = nameOf(node);
  return name === undefined || name === node.children.flatMap((child) => nameOf(child) ?? []).join(' ');
}
