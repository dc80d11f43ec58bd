import fc from 'fast-check';
import { expect, test } from 'vitest';
import { signature } from '../../src/schema/signature.js';
import { hostileSchemas, someSchema } from './schemas.js';

const POINTER = ' // shortened: describe_tools has the whole schema';
const call = (inputSchema) => signature('t', { name: 't', inputSchema }, 'read').split('\n')[1];

test('gives the class, the description, and the parameters with their notes', () => {
  const properties = {
    customer: { type: 'string', description: 'Email address or customer number.' },
    status: { enum: ['open', 'paid'], description: 'The status' },
    limit: { type: 'integer', minimum: 1, maximum: 100, default: 20 },
  };
  const tool = { name: 'list', description: 'List orders.', inputSchema: { properties, required: ['customer'] } };
  expect(signature('orders__list', tool, 'unknown')).toBe(
    '// [may write] List orders.\n' +
      'orders__list({customer: string /* Email address or customer number */, status?: "open"|"paid", limit?: integer(1..100) = 20})',
  );
});

test.each([
  [{ anyOf: [{ type: 'string', format: 'date' }, { type: 'null' }], default: null }, 'string(date)|null'],
  [{ type: 'array', items: { type: ['string', 'number'] }, maxItems: 5 }, '(string|number)[](<=5 items)'],
  [
    { type: 'array', items: { properties: { entityName: { type: 'string' }, observation: { type: 'string' } } } },
    'Array<{entityName?: string, observation?: string}>',
  ],
  [{ type: 'array', prefixItems: [{ type: 'number' }, { const: 2n ** 60n }] }, '[number, 1152921504606846976]'],
  [{ type: 'integer', exclusiveMinimum: 0, maximum: Number.MAX_SAFE_INTEGER }, 'integer(>0)'],
  [{ type: 'object', additionalProperties: { type: 'string' } }, '{[key: string]: string}'],
  [{ type: 'string', oneOf: [{ const: 'a' }, { const: 'b' }] }, '"a"|"b"'],
  [{ allOf: [{ $ref: '#/$defs/point' }] }, '{"a b": boolean}'],
])('writes %o', (x, type) => {
  const $defs = { point: { properties: { 'a b': { type: 'boolean' } }, required: ['a b'] } };
  expect(call({ type: 'object', properties: { x }, $defs })).toBe(`t({x?: ${type}})`);
});

test('shows a choice of required parameters without losing their types', () => {
  const properties = { id: { type: 'number' }, url: { type: 'string' } };
  expect(call({ properties, oneOf: [{ required: ['id'] }, { required: ['url'] }] })).toBe(
    't({id?: number, url?: string} & ({id}|{url}))',
  );
});

test('cuts a recursive schema or a long enum, and says where the rest is', () => {
  expect(call({ properties: { children: { items: { $ref: '#' } } } })).toBe(`t({children?: …[]})${POINTER}`);
  expect(call({ properties: { n: { enum: [...Array(500).keys()] } } })).toContain(`|39|…460 more})${POINTER}`);
});

test('a wide tool gives up plain notes before units, and before any parameter', () => {
  const properties = Object.fromEntries(
    Array.from({ length: 60 }, (_, n) => [`p${n}`, { type: 'string', description: 'Narrows the listing somewhat' }]),
  );
  const text = call({ properties: { ...properties, since: { type: 'number', description: 'Unix time' } } });
  expect(text).toMatch(/p59\?: string, since\?: number \/\* Unix time \*\/}\)$/);
});

test.each(hostileSchemas())('stays short on a %s schema', (name, schema) => {
  expect(call(schema).length).toBeLessThan(2100);
  if (name === 'wide') expect(call(schema)).toMatch(/^t\({p4999: any, .*describe_tools/);
});

test('is always two lines, with balanced brackets', () => {
  const property = (inputSchema) => {
    const text = signature('t', { name: 't', description: 'One.\nTwo.', inputSchema }, 'write');
    expect(text.split('\n')).toHaveLength(2);
    expect(text.match(/[({[]/g).length).toBe(text.match(/[)}\]]/g).length);
  };
  fc.assert(fc.property(someSchema, property));
});
