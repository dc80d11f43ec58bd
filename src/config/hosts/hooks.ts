import type { Path } from '../formats/document.js';
import type { Machine } from './machine.js';

/** How a host tells a command the user's prompt before its model sees it. */
export interface PromptHook {
  /** The list in its settings that the hook joins. */
  at: Path;
  /** The item of that list, given the command line or the plug-in's URL. */
  item(command: string): unknown;
  /** For a host without command hooks: the source of a plug-in that runs the command. */
  plugin?(words: string[], env: Record<string, string>): string;
  /** What the command prints, to add text after the prompt. By default, that text. */
  output?(text: string): string;
  /** What the host adds to a conversation's transcript when it replaces the history by a summary. */
  compactionMark?: string;
  /** Why the hook would do harm on this machine, if it would. */
  obstacle?(machine: Machine): string | undefined;
  /** What its user must do before it runs a new hook. */
  caveat?: string;
  /** Whether its config shows that the user has yet to do that. */
  isWaiting?(root: unknown): boolean;
}

/** A hook in the form that Claude Code began and others follow. */
export const onEvent = (event: string, compactionMark: string): PromptHook => ({
  compactionMark,
  at: ['hooks', event],
  item: (command) => ({ hooks: [{ type: 'command', command }] }),
  output: (additionalContext) => JSON.stringify({ hookSpecificOutput: { hookEventName: event, additionalContext } }),
});
