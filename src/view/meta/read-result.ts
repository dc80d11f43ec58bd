import { type MetaTool, STRING } from './meta-tool.js';

export const readResult: MetaTool = {
  definition: {
    name: 'read_result',
    description: 'Read more of a [Brief of result ID] by page, jq or grep.',
    inputSchema: {
      type: 'object',
      properties: {
        id: STRING,
        cursor: STRING,
        jq: STRING,
        grep: STRING,
        context: { type: 'integer' },
        limit: { type: 'integer' },
      },
      required: ['id'],
    },
    annotations: { readOnlyHint: true },
  },
  role: 'lookup',
  isListed: ({ config }) => config.results !== false,
  run: (args, { view, signal, audience }) =>
    view.runtime.results.read(view.scope.person, args as { id: string }, signal, audience.traits?.limits),
};
