import { ToolwayError } from '../../base/errors.js';
import { resolveTool } from '../../call/dispatch.js';
import { asArguments, unwrapped } from '../arguments.js';
import { inHostsSearchMode, inSearchMode, type MetaTool, OBJECT, STRING } from './meta-tool.js';

export const callAnyTool: MetaTool = {
  definition: {
    name: 'call_tool',
    description: 'Call a tool that is not listed, by its name.',
    inputSchema: {
      type: 'object',
      properties: {
        name: STRING,
        arguments: OBJECT,
        idempotency_key: { ...STRING, description: 'A repeat with the same key does not run again' },
      },
      required: ['name'],
    },
    annotations: { readOnlyHint: false },
  },
  role: 'forward',
  isListed: inSearchMode,
  callsOf: (args) => [{ name: args.name as string, args: args.arguments }],
  async run(given, request) {
    const { context } = request;
    const args = asArguments(given.arguments);
    if (typeof given.idempotency_key === 'string') context.idempotencyKey = given.idempotency_key;
    if (request.view.metaTool(given.name as string))
      throw new ToolwayError('invalid_arguments', `Call ${given.name} directly, as a tool of its own.`);
    const tool = await resolveTool(context, given.name as string, args);
    return request.forward(tool, unwrapped(args, tool.inputSchema));
  },
};

/** `call_tool` for reads alone, which a host can allow once and for all. */
export const callReadTool: MetaTool = {
  ...callAnyTool,
  definition: {
    name: 'call_read_tool',
    description: 'Like call_tool, for tools marked [read]. Prefer it for those.',
    inputSchema: { type: 'object', properties: { name: STRING, arguments: OBJECT }, required: ['name'] },
    annotations: { readOnlyHint: true },
  },
  forWrites: 'call_tool',
  isListed: inHostsSearchMode,
};
