// Run by test/suites/llama/run.sh. Nothing here is scripted: the replies are a real model's.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { anthropic, openai, runAgent } from '../../src/agent/index.js';
import { SHOP } from '../agent/shop.js';
import { sharing } from '../agent/support.js';
import { startLlama } from './llama/server.js';

const SLOW = 1_200_000;
const options = { temperature: 0, max_tokens: 48 };

const shop = sharing({ travel: { ...SHOP.travel, includeTools: ['weather_forecast', 'exchange_rate'] } });
let llama;
beforeAll(async () => {
  llama = await startLlama({ context: 2048 });
}, SLOW);
afterAll(() => llama.close());

const MODELS = {
  'Chat Completions': () => openai('granite', { baseUrl: llama.url, options }),
  Messages: () => anthropic('granite', { baseUrl: llama.origin, options }),
};

test.for(Object.keys(MODELS))(
  'over %s, the model calls a tool and answers from its result',
  { timeout: SLOW },
  async (api) => {
    const events = [];
    const run = await runAgent({
      toolway: shop.toolway,
      model: MODELS[api](),
      prompt: 'What is the weather forecast for Oslo?',
      slim: 'lean',
      toolChoice: ({ turn }) => (turn === 1 ? 'any' : 'none'),
      onEvent: (event) => events.push(event),
    });
    console.log(run.history.messages.map(({ native: _, ...message }) => JSON.stringify(message)).join('\n'), run.usage);
    expect(events.filter(({ type }) => type === 'tool_call')).toMatchObject([
      { name: 'travel__weather_forecast', arguments: { city: 'Oslo' } },
    ]);
    expect(run.text).toMatch(/drizzl/i);
    expect(run.usage.cacheRead).toBeGreaterThan(0);
  },
);

test("the server's own word that the context is full ends the run", { timeout: SLOW }, async () => {
  const run = await runAgent({
    toolway: shop.toolway,
    model: MODELS['Chat Completions'](),
    prompt: 'word '.repeat(3000),
  });
  expect(run.stopReason).toBe('context_full');
});
