import { randomUUID } from 'node:crypto';
import { ToolwayError } from '../../base/errors.js';
import { digest } from '../../base/hash.js';
import { stringifyJson } from '../../base/json.js';
import { estimateTokens } from '../../base/tokens/estimate.js';
import { NEXT_STEP } from '../../view/meta/search-tools.js';
import { type Model, type ModelReply, type ToolChoice, totalOf } from '../model.js';
import type { Prompt } from '../providers/requests.js';
import { textOnly } from './content.js';
import type {
  AssistantMessage,
  CallResult,
  Content,
  History,
  Message,
  OfferedTool,
  ToolCall,
  UserMessage,
} from './history.js';
import { resultTokens, sizeOf } from './trim.js';

const MAX_REFUSED_DEFERRED = 3;
/** A paragraph of a search's answer that is a tool's signature. */
const SIGNATURE = /^\/\/ \[.*\n([\w-]+)\(/;

/** The paragraph of a search's answer that gives further tools by name alone. */
const FURTHER_NAMES = /^Also, by name/;

export type Offer = Pick<History, 'instructions' | 'tools' | 'deferred'>;

type Opening = Offer & Pick<History, 'domains' | 'system'>;

const has = (tools: OfferedTool[], name: string) => tools.some((tool) => tool.name === name);

const openingTokens = ({ system, instructions, tools }: Opening) =>
  estimateTokens(system + instructions + stringifyJson(tools));

/** A history as it grows. Only `replace` and `revise` change what a model was sent, so until then the provider's cache holds. */
export class Conversation {
  readonly history: History;
  #refusedDeferred = 0;
  /** No request has got through with these tools. */
  #isOfferNew: boolean;

  /** The given history is left as it is, so one can be continued in several ways. Throws unless it is this person's. */
  constructor(history: History, person: string) {
    const last = history?.messages?.at?.(-1);
    const unanswered = last?.role === 'assistant' ? last.calls?.length : 0;
    if (history?.version !== 1 || !Array.isArray(history.messages) || unanswered !== (history.open?.calls?.length ?? 0))
      throw new ToolwayError('invalid_arguments', '`history` must be the `history` of an earlier run.');
    const owner = digest(person, 16);
    if (owner !== (history.owner ?? owner)) throw new ToolwayError('forbidden', "This `history` is another user's.");
    // Without a key of its own, an older history still gives the same one each time.
    const key = history.key ?? digest(history.messages);
    this.history = { ...history, owner, key, found: [...history.found], messages: [...history.messages] };
    this.#isOfferNew = !history.messages.some(({ role }) => role === 'assistant');
  }

  /** The history of a run that ended before it had one. Given to another run, it is as good as none. */
  static blank(): History {
    return Conversation.open({ system: '', instructions: '', tools: [], deferred: [] }, '').history;
  }

  static open(opening: Opening, person: string, messages: Message[] = []): Conversation {
    const tokens = openingTokens(opening) + sizeOf(messages);
    const conversation = new Conversation({ version: 1, ...opening, found: [], messages, tokens }, person);
    conversation.#isOfferNew = true;
    return conversation;
  }

  /** The calls of the last reply, while they lack results. */
  get calls(): ToolCall[] {
    const last = this.history.messages.at(-1);
    return last?.role === 'assistant' ? last.calls : [];
  }

  /** The history as it is now. */
  snapshot(): History {
    const { history } = this;
    return { ...history, found: [...history.found], messages: [...history.messages] };
  }

  /** Whether the model has it as a real tool. */
  offers(name: string): boolean {
    return has(this.history.tools, name);
  }

  knows(name: string): boolean {
    return this.offers(name) || this.history.found.includes(name);
  }

  promptFor(model: Model, toolChoice: ToolChoice): Prompt {
    const { system, instructions, tools, deferred, messages } = this.history;
    const whole = [system, instructions].filter(Boolean).join('\n\n');
    return { system: whole, tools, deferred: model.defersTools ? deferred : [], messages, toolChoice };
  }

  /** Adds a message of the user's. `introduces` names the tools whose signatures are in its text. */
  ask(message: UserMessage, introduces: string[], output: History['output']): void {
    const { history } = this;
    history.messages.push({ ...message, text: message.text.toWellFormed() });
    history.tokens += resultTokens(message);
    // A user who asks for the same again wants it done again.
    history.key = randomUUID();
    if (output) history.output = output;
    else delete history.output;
    this.#find(introduces);
  }

  /** Adds words of the loop's own. */
  say(text: string): void {
    this.history.messages.push({ role: 'user', text: text.toWellFormed() });
    this.history.tokens += estimateTokens(text);
  }

  addReply({ message, usage, stopped }: ModelReply): void {
    const { history } = this;
    history.messages.push({ ...message, tokens: usage.output });
    // Not every server counts.
    history.tokens = totalOf(usage) || history.tokens + estimateTokens(stringifyJson(message));
    history.key = digest(history.key);
    this.#isOfferNew = false;
    if (message.calls.length === 0) return;
    const calls = message.calls.map(() => ({}));
    history.open = { calls, pending: [], decisions: {}, ...(stopped && { lastIsCut: true }) };
  }

  /** Keeps what the user has seen of a reply that was stopped. */
  addCutReply(text: string): void {
    this.history.messages.push({ role: 'assistant', text: text.toWellFormed(), calls: [], cut: true });
    this.history.tokens += estimateTokens(text);
  }

  /** A run that goes on asks for that reply again. */
  dropCutReply(): void {
    const last = this.history.messages.at(-1);
    if (last?.role !== 'assistant' || !last.cut) return;
    this.history.messages.pop();
    this.history.tokens -= estimateTokens(last.text);
  }

  /** Answers the last reply's calls. */
  addResults(contents: Content[]): void {
    const results = this.calls.map(({ id, name }, at): CallResult => {
      const result = { id, ...(contents[at] as Content) };
      return name === 'search_tools' ? this.#searched(result) : result;
    });
    delete this.history.open;
    this.history.messages.push({ role: 'tool', results });
    for (const result of results) this.history.tokens += resultTokens(result);
  }

  /** Takes on another system prompt or other tools, if they differ. */
  revise({ system = this.history.system, instructions, tools, deferred }: Offer & { system?: string }): void {
    const { history } = this;
    const isSame = (a: OfferedTool[], b: OfferedTool[]) => a.length === b.length && a.every((one, at) => one === b[at]);
    const hasSameTools = isSame(tools, history.tools) && isSame(deferred, history.deferred);
    if (hasSameTools && system === history.system && instructions === history.instructions) return;
    const before = openingTokens(history);
    Object.assign(history, { system, instructions, tools, deferred });
    history.tokens = Math.max(history.tokens + openingTokens(history) - before, 1);
    history.messages = history.messages.map((message) => asStale(withoutLostLoads(message, deferred)));
    this.#isOfferNew ||= !hasSameTools;
  }

  /** The size of the next request with other messages: the provider's count, scaled by the estimates of both. */
  tokensWith(messages: Message[]): number {
    const { history } = this;
    const opening = openingTokens(history);
    return Math.ceil((history.tokens * (opening + sizeOf(messages))) / (opening + sizeOf(history.messages)));
  }

  /** Puts a trimmed form of the messages in their place. */
  replace(messages: Message[]): void {
    const { history } = this;
    history.tokens = this.tokensWith(messages);
    history.messages = messages.map(asStale);
    // A tool whose signature is gone is introduced again when a message asks for it.
    const texts = messages.flatMap(
      (message) => (message.role === 'tool' ? message.results : [message]) as { text: string }[],
    );
    history.found = history.found.filter((name) => texts.some(({ text }) => text.includes(`\n${name}(`)));
  }

  /** Takes back a tool, which is possible until the provider has taken a request with it. Says whether it did. */
  withdraw(name: string): boolean {
    const { history } = this;
    if (!this.#isOfferNew || !has([...history.tools, ...history.deferred], name)) return false;
    // Each refusal costs a request and a server may have hundreds of such tools, so after a few nothing is deferred.
    if (has(history.deferred, name) && ++this.#refusedDeferred === MAX_REFUSED_DEFERRED) history.deferred = [];
    history.tools = history.tools.filter((tool) => tool.name !== name);
    history.deferred = history.deferred.filter((tool) => tool.name !== name);
    history.dropped = [...new Set(history.dropped).add(name)];
    history.messages = history.messages.map((message) => withoutLostLoads(message, history.deferred));
    return true;
  }

  /** Takes back the images since the last reply, which no request has got through with. Says whether there were any. */
  withdrawImages(): boolean {
    const { messages } = this.history;
    const named = <Part extends Content>({ images, ...part }: Part) => ({
      ...part,
      text: textOnly({ ...part, images }),
    });
    let hadAny = false;
    for (let at = messages.length - 1; at >= 0 && messages[at]?.role !== 'assistant'; at--) {
      const message = messages[at] as Exclude<Message, AssistantMessage>;
      hadAny ||= (message.role === 'user' ? [message] : message.results).some(({ images }) => images);
      messages[at] = message.role === 'user' ? named(message) : { role: 'tool', results: message.results.map(named) };
    }
    return hadAny;
  }

  /** Loading replaces an answer's text, so it is for answers that hold only signatures and further names. */
  #searched(result: CallResult): CallResult {
    const paragraphs = result.text.split('\n\n').filter((paragraph) => !paragraph.startsWith(NEXT_STEP));
    const aside = paragraphs.find((paragraph) => FURTHER_NAMES.test(paragraph));
    const names = paragraphs.filter((one) => one !== aside).map((one) => SIGNATURE.exec(one)?.[1] ?? '');
    this.#find(names.filter(Boolean));
    const loads = names.filter((name) => has(this.history.deferred, name));
    const complete = names.every((name) => loads.includes(name) || this.offers(name));
    return complete && loads[0] === names[0] ? { ...result, loads, ...(aside && { aside }) } : result;
  }

  #find(names: string[]): void {
    this.history.found.push(...names.filter((name) => !this.knows(name)));
  }
}

const asStale = (message: Message): Message =>
  message.role === 'assistant' && message.native ? { ...message, native: { ...message.native, stale: true } } : message;

/** A provider refuses a reference to a tool that it wasn't sent, so such a search's answer goes back to its text. */
function withoutLostLoads(message: Message, deferred: OfferedTool[]): Message {
  if (message.role !== 'tool') return message;
  const results = message.results.map((result) => {
    const { loads = [], aside: _, ...plain } = result;
    return loads.every((name) => has(deferred, name)) ? result : plain;
  });
  return { role: 'tool', results };
}
