// The example, against the export as it is built, fed and read by the controller's own code.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { afterAll, expect, it } from 'vitest';
import { buildSynthesizer } from '../../../scripts/build-synthesizer.js';
import { inputList, parseOutput } from '../../../src/controllers/synthesis/krm-function.ts';

const folder = mkdtempSync(join(tmpdir(), 'tideway-synthesizer-'));
afterAll(() => rmSync(folder, { recursive: true }));
await buildSynthesizer(folder);
const outfile = join(folder, 'web.mjs');
const alias = { 'tideway/synthesizer': join(folder, 'synthesizer.js') };
await build({
  entryPoints: ['examples/synthesizer/web.ts'],
  bundle: true,
  platform: 'node',
  format: 'esm',
  alias,
  outfile,
});

function synthesize(data: object) {
  const input = inputList(new Map([['settings', { metadata: {}, data }]]), []);
  return parseOutput(execFileSync(process.execPath, [outfile], { input, env: { COMPOSITION_NAME: 'web' } }));
}

it('turns inputs into objects and warnings', () => {
  expect(synthesize({ image: 'i', replicas: '0', exposed: 'true' })).toMatchObject({
    items: [{ kind: 'Deployment', metadata: { name: 'web' }, spec: { replicas: 0 } }, { kind: 'Service' }],
    results: [{ severity: 'warning' }],
  });
});

it('turns what is thrown into an error result', () => {
  expect(synthesize({})).toEqual({
    items: [],
    results: [{ severity: 'error', message: 'the settings name no image' }],
  });
});

it('ships its types', () => {
  expect(readFileSync(join(folder, 'synthesizer.d.ts'), 'utf8')).toContain('export declare function run<Inputs>');
});
