import { textResult } from '../../base/mcp.js';
import type { HostTraits } from '../../config/hosts/limits.js';
import { callToolsFor, inSearchMode, type MetaTool, STRING } from './meta-tool.js';

const description =
  'Find a tool that is not listed, by what it does. This searches tools, not files or data. Without a query, lists the domains, or the tools and instructions of one.';
const QUERY = { ...STRING, description: 'An action in any language, such as "read a file"' };

/** Starts the paragraph that tells how to call a tool that is not listed. */
export const NEXT_STEP = 'Nothing has run yet.';

const nextStep = (host?: HostTraits) =>
  `${NEXT_STEP} If one of these fits the task, call ${callToolsFor(host)} now, with its name and arguments.`;

export const searchTools: MetaTool = {
  definition: {
    name: 'search_tools',
    description,
    inputSchema: {
      type: 'object',
      properties: { query: QUERY, domain: STRING, limit: { type: 'integer', default: 5 } },
    },
    annotations: { readOnlyHint: true },
  },
  role: 'lookup',
  isListed: inSearchMode,
  describe: ({ overview }) => `${description} Domains: ${overview}.`,
  async run(args, { view: { directory, catalog }, context: { caller }, audience }) {
    // A call of the best hit is likely to follow, and its server can start while the model writes that call.
    const found = await directory.search(args, ({ server }) => catalog.upstream(server)?.warm(caller));
    // A model that is only shown a signature may write the call out as its answer.
    return textResult(/^\/\/ \[/m.test(found) ? `${found}\n\n${nextStep(audience.traits)}` : found);
  },
};
