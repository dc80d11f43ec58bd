import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';

const MAX_CONVERSATIONS = 500;
/** A transcript that has grown by more than this between two prompts is taken to have been compacted. */
const MAX_READ_BYTES = 2 ** 24;

interface Conversation {
  told: Set<string>;
  /** The size of its transcript at the last prompt. */
  bytes: number;
}

/** The host's file of a conversation, and the text that it adds there when it replaces the history by a summary. */
export interface Transcript {
  path: string;
  compactionMark: string;
}

/** The tools that each of the hosts' conversations has been told of, and has not lost since. */
export class Conversations {
  /** The oldest first. */
  readonly #all = new Map<string, Conversation>();

  /** The set is the conversation's own, for the caller to add to. */
  async toldIn(id: string, transcript?: Transcript): Promise<Set<string>> {
    const conversation = this.#all.get(id) ?? { told: new Set(), bytes: 0 };
    this.#all.delete(id);
    this.#all.set(id, conversation);
    if (this.#all.size > MAX_CONVERSATIONS) this.#all.delete(this.#all.keys().next().value as string);
    // A host may write the file only after its first prompt.
    if (transcript) await followTranscript(conversation, transcript).catch(() => {});
    return conversation.told;
  }
}

async function followTranscript(conversation: Conversation, { path, compactionMark }: Transcript): Promise<void> {
  const { told, bytes: start } = conversation;
  const { size } = await stat(path);
  conversation.bytes = size;
  if (told.size === 0 || size === start) return;
  const isReadable = size > start && size - start <= MAX_READ_BYTES;
  const added = isReadable && (await buffer(createReadStream(path, { start, end: size })));
  if (!added || added.includes(compactionMark)) told.clear();
}
