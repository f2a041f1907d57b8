import { toJsonSchema } from '@valibot/to-json-schema';
import { expect, it } from 'vitest';
import { compiledRules } from '../../scripts/shipped-rules.js';
import { ConfigSchema } from '../../src/load/config/schema.ts';
import { shippedRules } from '../../src/load/config/shipped-rules.ts';

it('has a published JSON Schema that is current; `npm run generate` writes it', async () => {
  const schema = { title: 'tideway.yaml', ...toJsonSchema(ConfigSchema) };
  expect(schema.additionalProperties).toBe(false);
  await expect(`${JSON.stringify(schema, undefined, 2)}\n`).toMatchFileSnapshot('../../schema/tideway.schema.json');
});

it('bundles the very rules that reading and checking their files gives', () => {
  expect(compiledRules()).toEqual(shippedRules());
});
