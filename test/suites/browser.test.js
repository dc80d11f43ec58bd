// The real Playwright MCP server in Chromium, behind a gateway with default settings. Run by .ci/suites/browser.sh.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { loadTokenCounter } from '../../src/base/tokens/estimate.js';
import { caller, metaOf, saved, textOf, times } from '../results/support.js';
import { connect } from '../support/gateway.js';
import { tempDir } from '../support/temp.js';

const count = await loadTokenCounter();

const row = (n) =>
  `<tr><td>2026-03-01 12:00:00</td><td>订单 ${n}</td><td><button onclick="document.title='Refunded ${n}'">退款 ${n}</button></td></tr>`;
const shop = (n) => `<h2>Shop ${n}</h2><table>${times(20, (at) => row(n * 20 + at)).join('')}</table>`;

const DIALOG = `<dialog aria-label="Close: it's final"><button>Keep</button><button autofocus onclick="document.title='Closed'">Close the shop</button></dialog>`;

/** `/N` is a page of N shops with twenty orders each. */
async function startSite() {
  const site = createServer(({ url }, response) => {
    response.setHeader('content-type', 'text/html; charset=utf-8');
    response.end(`<title>Orders</title><h1>Orders</h1>${times(Number(url.slice(1)) || 0, shop).join('')}${DIALOG}`);
  });
  await once(site.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => site.close());
  return `http://127.0.0.1:${site.address().port}`;
}

function playwright() {
  const launchOptions = {
    executablePath: process.env.CHROMIUM,
    // Chromium refuses to start as root with its sandbox on.
    chromiumSandbox: process.getuid?.() !== 0,
    args: ['--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  };
  const { file } = saved(JSON.stringify({ browser: { browserName: 'chromium', launchOptions } }));
  const args = [process.env.PLAYWRIGHT_SERVER, '--headless', '--isolated', '--config', file];
  return { command: process.execPath, args, cwd: tempDir() };
}

test('an element of a long page, or of its dialog, can be clicked by its reference', { timeout: 180_000 }, async () => {
  const site = await startSite();
  const call = caller(await connect({ mcpServers: { web: playwright() } }));
  const snapshot = async (shops) => {
    const visit = await call('web__browser_navigate', { url: `${site}/${shops}` });
    expect(visit.isError, textOf(visit)).toBeFalsy();
    return call('web__browser_snapshot', {});
  };
  const click = async (text, order) => {
    const [, target] = new RegExp(`button "退款 ${order}" \\[ref=(\\w+)\\]`).exec(text);
    expect(textOf(await call('web__browser_click', { element: 'Refund', target }))).toContain(`Refunded ${order}`);
  };

  // Records of this size would be briefed.
  const medium = await snapshot(8);
  expect(count(textOf(medium))).toBeGreaterThan(6000);
  expect(textOf(medium)).toMatch(/- row \[ref=\w+\]: 2026-03-01 12:00:00\|订单 139\|\{button "退款 139"/);
  expect(medium._meta?.['toolway/result']).toBeUndefined();
  await click(textOf(medium), 139);

  const long = await snapshot(60);
  const { id } = metaOf(long);
  expect(count(textOf(long))).toBeLessThan(16_000);
  await click(textOf(long), 3);
  await click(textOf(await call('read_result', { id, grep: '退款 1187' })), 1187);
  // The row's first cell stands further from its button than grep shows by itself.
  await click(textOf(await call('read_result', { id, grep: '订单 1186"', context: 3 })), 1186);
  const line = /^(\d+): .*heading "Shop 41"/m.exec(textOf(long))[1];
  await click(textOf(await call('read_result', { id, cursor: `L${line}-${Number(line) + 30}` })), 821);

  await call('web__browser_evaluate', { function: "() => document.querySelector('dialog').showModal()" });
  const asking = textOf(await call('web__browser_snapshot', {}));
  expect(asking).toMatch(/^Open dialogs.*\n\d+: dialog "Close: it's final" \[ref=\w+\]\n \d+: button "Keep"/m);
  const [, target] = /^Focus, at line \d+: button "Close the shop" \[active\] \[ref=(\w+)\]/m.exec(asking);
  expect(textOf(await call('web__browser_click', { element: 'Close', target }))).toContain('Page Title: Closed');
});
