import { ToolwayError } from '../../base/errors.js';
import type { JsonObject } from '../../base/json.js';
import type { ToolResult } from '../../base/mcp.js';
import { contentText } from '../../results/original.js';
import type { ToolRequest } from '../request.js';
import { inHostsSearchMode, inSearchMode, type MetaTool, STRING } from './meta-tool.js';

/** A script can read far more than fits in memory, so the token statistics count only this much of its results. */
const MAX_COUNTED_LENGTH = 32e6;

function scriptTool(name: string, description: string, readOnly: boolean): MetaTool {
  return {
    definition: {
      name,
      description,
      inputSchema: { type: 'object', properties: { code: STRING }, required: ['code'] },
      annotations: { readOnlyHint: readOnly },
    },
    isListed: readOnly ? inHostsSearchMode : inSearchMode,
    run: (args, request) => run(name, args, request),
    forWrites: readOnly ? 'run_script' : undefined,
  };
}

async function run(name: string, args: JsonObject, request: ToolRequest): Promise<ToolResult> {
  if (request.context.idempotencyKey !== undefined) {
    const advice = 'Use call_tool for each write that needs one.';
    throw new ToolwayError('invalid_arguments', `A script takes no idempotency key. ${advice}`);
  }
  const [scripts, { scriptReply }] = await Promise.all([import('../script/run.js'), import('../script/reply.js')]);
  let counted = 0;
  const onResult = (result: ToolResult) => {
    if ((counted += contentText(result).length) <= MAX_COUNTED_LENGTH) request.whole.push(result);
  };
  const code = args.code as string;
  const ended = await scripts.runScript(code, request.context, onResult);
  return scriptReply(code, ended, (result, maxTokens) => request.brief(result, name, maxTokens));
}

export const runScript = scriptTool(
  'run_script',
  'Run JavaScript that calls tools, to loop, branch or join. code is the body of an async function, with no modules, files or network. `await tools.NAME(args)` gives the whole value, parsed unless declared a string, or throws; `tools.NAME.raw(args)` gives the MCP result; `await result(id)` gives a briefed one. You see only what it returns or logs.',
  false,
);

/** `run_script` for reads alone, which a host can allow once and for all. */
export const runReadScript = scriptTool('run_read_script', 'Like run_script, for tools marked [read] only.', true);
