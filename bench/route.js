// How often the router offers a right tool, and how often it keeps quiet. `npm run bench:route -- DIR FILE...`
//
// DIR holds tools.json, and each FILE has requests, as the head of bench/search.js describes. A request with no relevant
// tool should get none. Tokens are the mean of the signatures, over the requests that got any.
import { basename, dirname } from 'node:path';
import { loadTokenCounter } from '../src/base/tokens/estimate.js';
import { declaredSignature } from '../src/call/result-types/result-types.js';
import { routeTools } from '../src/view/router.js';
import { withCatalog } from './agent-data.js';
import { readSet, readTools } from './support/sets.js';

const [folder, ...files] = process.argv.slice(2);
if (files.length === 0) {
  console.error('Usage: npm run bench:route -- DIR FILE...');
  process.exit(2);
}

const count = await loadTokenCounter();
const share = (some, holds) => (some.length ? `${((100 * some.filter(holds).length) / some.length).toFixed(1)}%` : '-');
const tokensOf = (tools) => count(tools.map(declaredSignature).join('\n'));

await withCatalog(readTools(folder), async (toolway, names) => {
  console.log(
    '| Set | Requests | A right tool | All that it needs | In the top 5 of a search | Tokens | Need none | Got none |',
  );
  console.log('| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |');
  for (const file of files) {
    const answers = [];
    for (const { query, groups } of readSet(dirname(file), basename(file))) {
      const tools = await routeTools(toolway.view, query, { hasCodeTools: true });
      const found = groups.length > 0 ? (await toolway.search(query)).map(({ tool }) => tool) : [];
      const met = (some) => groups.map((group) => group.some((id) => some.some(({ name }) => name === names.get(id))));
      answers.push({ tools, routed: met(tools), searched: met(found) });
    }
    const needing = answers.filter(({ routed }) => routed.length > 0);
    const others = answers.filter(({ routed }) => routed.length === 0);
    const sizes = needing.flatMap(({ tools }) => (tools.length > 0 ? tokensOf(tools) : []));
    const cells = [
      basename(file, '.jsonl'),
      needing.length,
      share(needing, ({ routed }) => routed.some(Boolean)),
      share(needing, ({ routed }) => routed.every(Boolean)),
      share(needing, ({ searched }) => searched.some(Boolean)),
      sizes.length > 0 ? Math.round(sizes.reduce((sum, size) => sum + size) / sizes.length) : '-',
      others.length,
      share(others, ({ tools }) => tools.length === 0),
    ];
    console.log(`| ${cells.join(' | ')} |`);
  }
});
