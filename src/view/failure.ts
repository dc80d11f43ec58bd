import type { Advice, ErrorCode, ToolwayError } from '../base/errors.js';
import { isObject, type JsonObject, stringifyJson } from '../base/json.js';
import type { ToolResult } from '../base/mcp.js';
import { clip } from '../base/text.js';
import { declaredSignature } from '../call/result-types/result-types.js';
import type { Tool } from '../catalog/tool.js';

const NEXT_STEP: Record<Advice, string> = {
  retry: 'It is safe to try again, after a moment.',
  use_another_tool: '',
  change_arguments: '',
  check_first: 'Check whether it took effect before you repeat it.',
  wait_for_user: '',
  fix_setup: 'Trying again will not help: tell the user.',
  none: '',
};

/** For the codes that need more than their advice says. */
const NEXT_STEP_BY_CODE: Partial<Record<ErrorCode, string>> = {
  circuit_open: 'Use another tool, or try again later.',
  // A server that can't start may be waiting for a port, or may lack a key that only the user can give it.
  unavailable: `${NEXT_STEP.retry} If it fails in the same way again, tell the user.`,
};

/** A failure as a model can read it: the cause, and what to try next. */
export function failureResult({ code, advice, message, retryAfterMs, approval }: ToolwayError): ToolResult {
  const next = NEXT_STEP_BY_CODE[code] ?? NEXT_STEP[advice];
  return {
    content: [{ type: 'text', text: [message, next].filter(Boolean).join('\n') }],
    isError: true,
    _meta: {
      'toolway/error': { code, advice, ...(retryAfterMs && { retryAfterMs: Math.ceil(retryAfterMs) }) },
      ...(approval && { 'toolway/approval': approval }),
    },
  };
}

/** A failed result, with the tool's signature added if the arguments don't fit it. */
export async function withSignature(result: ToolResult, tool: Tool, args: JsonObject): Promise<ToolResult> {
  const { explainMismatch } = await import('../schema/mismatch.js');
  const mismatch = await explainMismatch(tool.inputSchema, args);
  if (!mismatch) return result;
  const text = `${mismatch}\n${declaredSignature(tool)}`;
  return { ...result, content: [...result.content, { type: 'text', text }] };
}

const VALUE_CHARS = 160;
const MAX_KEYS = 12;

/** Arguments, or one value, short enough to show beside each call. What is cut says how long it was. */
export function preview(value: unknown): unknown {
  if (!isObject(value)) return shortened(value);
  const entries = Object.entries(value);
  const shown: JsonObject = Object.fromEntries(
    entries.slice(0, MAX_KEYS).map(([key, child]) => [clip(key, VALUE_CHARS), shortened(child)]),
  );
  return entries.length > MAX_KEYS ? { ...shown, '…': shortened(Object.fromEntries(entries.slice(MAX_KEYS))) } : shown;
}

function shortened(value: unknown): unknown {
  const text = typeof value === 'string' ? value : (stringifyJson(value) ?? '');
  return text.length <= VALUE_CHARS ? value : `${clip(text, VALUE_CHARS)} (${text.length} characters)`;
}
