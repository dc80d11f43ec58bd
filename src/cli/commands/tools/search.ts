import type { Command } from 'commander';
import { declaredSignature } from '../../../call/result-types/result-types.js';
import type { Toolway } from '../../../toolway.js';
import { warnOfMissing, withToolway } from '../../open.js';
import { print, printJson } from '../../terminal/output.js';
import { CONFIG, integer, JSON_OUTPUT } from '../options.js';

const QUIET_MS = 5000;

interface Options {
  config?: string;
  json?: boolean;
  domain?: string;
  limit: number;
}

export const define = (command: Command) =>
  command
    .description('find the tools for a task, as search_tools does')
    .argument('<query...>')
    .option(...CONFIG)
    .option(...JSON_OUTPUT)
    .option('--domain <name>', 'search this domain alone')
    .option('--limit <count>', 'how many tools to show', integer(1, 25), 5)
    .action((words, options) => search(words.join(' '), options));

function search(query: string, { config, json, domain, limit }: Options): Promise<void> {
  return withToolway(config, { selection: { domain } }, async (toolway) => {
    if (query.trim()) await untilReady(toolway);
    if (!json) return print(await toolway.view.directory.search({ query, limit }));
    warnOfMissing(toolway);
    const hits = await toolway.search(query, { limit });
    printJson(
      hits.map(({ tool, score, weak }) => {
        const { name, server, kind, description } = tool;
        return { name, server, kind, score, weak, description, signature: declaredSignature(tool) };
      }),
    );
  });
}

/** A command has no later search that the embeddings could be ready for. */
export async function untilReady(toolway: Toolway): Promise<void> {
  const { length } = await toolway.tools();
  const explain = () =>
    process.stderr.write(`\r\x1b[KPreparing to search ${length} tools. Later searches are quicker.\n`);
  const timer = process.stderr.isTTY ? setTimeout(explain, QUIET_MS) : undefined;
  await toolway.ready();
  clearTimeout(timer);
}
