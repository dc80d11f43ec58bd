import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/**
 * A model API on loopback whose part is played by `script`, from the host's first request on. The script gets:
 * - `use(name, input)`: calls a tool by the host's name for it, and resolves to the text that the host gives back
 * - `requests`: the conversation's request bodies so far
 * - `tools()`: the names of the tools in the last request
 * `finished` settles as the script does. The conversation ends with it.
 */
export async function scriptedModel(api, script) {
  const requests = [];
  let waiting;
  let onRequest;
  const nextRequest = () => new Promise((resolve) => (onRequest = resolve));
  const answer = (response, step) =>
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(api.reply(step));

  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    if (!body) return response.writeHead(404).end();
    if (/count_?tokens/i.test(request.url)) {
      // Claude Code decides by this count whether a result is too big.
      const tokens = Math.ceil(JSON.stringify(body.messages ?? body).length / 4);
      return response
        .writeHead(200, { 'content-type': 'application/json' })
        .end(JSON.stringify({ input_tokens: tokens, totalTokens: tokens }));
    }
    // Gemini CLI asks for its summaries without a stream.
    if (request.url.includes(':generateContent'))
      return response
        .setHeader('content-type', 'application/json')
        .end(api.reply({ text: 'Done.' }).replace('data:', ''));
    if (!api.isTurn(body) || !onRequest) return answer(response, { id: 'aside', text: 'Done.' });
    requests.push(body);
    waiting = response;
    onRequest(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  async function use(name, input, namespace) {
    const id = `call_${requests.length}`;
    const next = nextRequest();
    answer(waiting, { id, name, input, namespace });
    return api.result(await next, id);
  }

  const finished = nextRequest()
    .then(() => script({ use, requests, tools: () => api.tools(requests.at(-1)) }))
    .finally(() => {
      onRequest = undefined;
      answer(waiting, { id: 'end', text: 'Done.' });
    });
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    finished,
    close: () => server.close().closeAllConnections(),
  };
}
