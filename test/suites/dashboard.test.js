import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { attached } from '../journal/support.js';
import { fixture } from '../support/fixture.js';
import { configFile, startHttp, textOf } from '../support/gateway.js';
import { replay } from '../support/replay.js';
import { tempDir } from '../support/temp.js';
import { visit } from './dashboard/page.js';

const shop = () => ({ mcpServers: { shop: fixture(), gone: { command: 'no-such-program' } }, mode: 'search' });

async function work({ host, call }) {
  await host.listTools();
  await call('call_read_tool', { name: 'shop__orders', arguments: { count: 2000 } });
  const wait = { tool: 'shop__wait', arguments: { ms: 100 } };
  const steps = [
    { id: 'a', ...wait },
    { id: 'b', ...wait, after: ['a'] },
    { id: 'c', tool: 'shop__fail' },
  ];
  await call('call_batch', { steps });
}

test('calls appear live in the tables, the charts and the waterfall', async () => {
  const gateway = await attached(shop());
  const { page, shows } = await visit(gateway.url);
  await shows('#calls').toContain(`No calls yet. Point a host at ${gateway.url}/mcp`);
  await shows('#connections').toMatch(/gone failed.*"no-such-program" was not found.*shop connected/);

  await gateway.host.listTools();
  await shows('#summary .card:last-child').toContain('peak');

  await work(gateway);
  await shows('#calls').toMatch(/shop__wait .*? 2 100%.*shop__fail .*? 1 0%/);
  await shows('#tokens').toMatch(/Tool lists .*shop__orders \S+ \S+ \S+ 1 1 .*Estimates of o200k/);
  await shows('#summary').toMatch(/1 of 2 1 failed, 1 running.*Calls 4 1 failed/);
  expect(await page.locator('#summary path.after:not([d=""])').count()).toBe(3);

  await page.getByRole('button', { name: 'Pause' }).click();
  const spans = page.locator('.trace').first().locator('.span');
  const boxOf = (tool, at) => spans.filter({ hasText: tool }).nth(at).locator('.bar').boundingBox();
  const [batch, a, b] = await Promise.all([boxOf('call_batch', 0), boxOf('wait', 0), boxOf('wait', 1)]);
  expect(b.x).toBeGreaterThan(a.x + a.width - 4);
  expect(batch.width).toBeGreaterThan(a.width + b.width - 4);
  const axis = page.locator('.ruler .track').first();
  const [, end, unit] = /([\d.]+) (m?s)$/.exec(await axis.innerText());
  const drawnMs = (b.width / (await axis.boundingBox()).width) * end * (unit === 's' ? 1000 : 1);
  const took = await spans.filter({ hasText: 'wait' }).nth(1).locator('.took').innerText();
  expect(drawnMs / Number.parseFloat(took)).toBeCloseTo(1, 1);
  expect(await spans.filter({ hasText: 'shop__fail' }).innerText()).toContain('tool error');

  await gateway.call('shop__media');
  await page.waitForTimeout(1500);
  expect(await page.innerText('#calls')).not.toContain('media');
  await page.getByRole('button', { name: 'Resume' }).click();
  await shows('#calls').toContain('shop__media');
});

test('the keyboard reaches the catalog and the search, which shows what a model gets', async () => {
  const gateway = await attached(shop());
  const { page, shows } = await visit(gateway.url);
  await shows('#catalog').toMatch(/shop__echo Say a message back read \d+ \d+/);
  const tabTo = async (selector) => {
    const focused = () => page.evaluate((wanted) => document.activeElement.matches(wanted), selector);
    for (let presses = 0; presses < 80 && !(await focused()); presses++) await page.keyboard.press('Tab');
    expect(await focused()).toBe(true);
  };

  await tabTo('#calls .body');
  await work(gateway);
  await shows('#calls').toContain('shop__wait');
  expect(await page.evaluate(() => document.activeElement.ariaLabel)).toBe('Calls');

  await tabTo('#catalog input');
  await page.keyboard.type('ORDERS');
  await shows('#catalog').toMatch(/1 tool, about \d+ tokens.*shop__orders/);
  await page.keyboard.type('x');
  await shows('#catalog').toContain('No tool’s name has “ordersx”');

  await tabTo('#search input');
  await page.keyboard.type('recent orders & 订单');
  await page.keyboard.press('Enter');
  const answer = await gateway.call('search_tools', { query: 'recent orders & 订单' });
  await expect
    .poll(() => page.textContent('#search pre'))
    .toBe(textOf(answer).replace(/\n\nNothing has run yet.*/, ''));
  await shows('#summary').toContain('for 1 turn on searches and 0 on briefs');
});

test('names, descriptions and errors from servers stay text', async () => {
  const markup = '<b id=injected>bold</b>';
  const file = join(tempDir(), 'tools.json');
  writeFileSync(
    file,
    JSON.stringify({ tools: [{ name: 'marked', description: markup, inputSchema: { type: 'object' } }] }),
  );
  const dies = { command: process.execPath, args: ['-e', `console.error('${markup}'); process.exit(1)`] };
  const { url } = await startHttp({ mcpServers: { [markup]: replay(file), dies }, store: 'memory' });
  const { page, shows } = await visit(url);
  await shows('#connections table').toContain(markup);
  await shows('#connections .error').toContain(markup);
  await shows('#catalog').toContain(markup);
  await page.getByRole('button', { name: 'Search' }).click();
  await shows('#search pre').toContain(markup);
  expect(await page.locator('#injected').count()).toBe(0);
});

test.each(['light', 'dark'])('in %s, on a phone, all text has contrast and the page fits', async (colorScheme) => {
  const gateway = await attached(shop());
  await work(gateway);
  const { page, shows } = await visit(gateway.url, { colorScheme, viewport: { width: 360, height: 740 } });
  await shows('#catalog').toContain('shop__echo');

  const { background, worst, width } = await page.evaluate(() => {
    const luminance = (colour) => {
      const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
      const [red, green, blue] = colour.match(/[\d.]+/g).map((value) => linear(value / 255));
      return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
    };
    const behind = (element) => {
      const { backgroundColor } = getComputedStyle(element);
      return backgroundColor === 'rgba(0, 0, 0, 0)' ? behind(element.parentElement) : luminance(backgroundColor);
    };
    const contrasts = [...document.querySelectorAll('body *')]
      .filter((element) => element.checkVisibility() && element.firstChild?.nodeValue?.trim())
      .map((element) => [luminance(getComputedStyle(element).color), behind(element)])
      .map((pair) => (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05));
    return {
      background: behind(document.body),
      worst: Math.min(...contrasts),
      width: document.documentElement.scrollWidth,
    };
  });
  expect(background < 0.5).toBe(colorScheme === 'dark');
  expect(worst).toBeGreaterThanOrEqual(4.5);
  expect(width).toBe(360);
});

test('it asks for a token, and shows that client its part', async () => {
  const token = 'shop-token-0123456789';
  const { url } = await startHttp({ ...shop(), clients: { sales: { token, domains: ['shop'] } }, store: 'memory' });
  const { page, shows } = await visit(url);
  const enter = async (text) => {
    await page.getByLabel('Token', { exact: true }).fill(text);
    await page.keyboard.press('Enter');
  };
  await enter('wrong');
  await shows('#problem').toBe('The gateway does not know that token.');
  expect(await page.isVisible('main')).toBe(false);

  await enter(` ${token} `);
  await shows('#about').toContain('sales, own calls only');
  await page.reload();
  await shows('#catalog').toContain('shop__echo');
  expect(await page.innerText('#connections')).not.toContain('gone');
  expect(page.url()).not.toContain(token);
});

test('it says what to do with no servers, follows the config, and says when the gateway is gone', async () => {
  const file = configFile({ mcpServers: {}, store: 'memory' });
  const { url, child, exited } = await startHttp(file, { env: {} });
  const { page, shows } = await visit(url);
  await shows('#connections').toContain('toolway init');
  await shows('#catalog').toContain('No server has listed its tools yet');

  writeFileSync(file, JSON.stringify({ mcpServers: { shop: fixture('legacy', { prewarm: true }) }, store: 'memory' }));
  await shows('#catalog').toContain('shop__echo');

  child.kill();
  await exited;
  await shows('#problem').toMatch(/^The gateway does not answer\. These figures are from \d\d:\d\d:\d\d/);
  await page.getByRole('button', { name: 'Search' }).click();
  await shows('#search .error').toBe('The gateway does not answer.');
});
