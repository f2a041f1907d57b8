// How soon `check` refuses input that is past a limit, as a whole process with a small heap.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { asYaml, configMap } from '../test/engine/objects.ts';

const PROGRAM = process.env.TIDEWAY ?? 'dist/tideway.cjs';
const HEAP_MB = 64;

const readyWhen = (expression: string) => asYaml([configMap('a', { 'tideway.dev/ready-when': expression })]);
const aliases = Array.from({ length: 40 }, (_, level) => `l${level + 1}: &l${level + 1} [*l${level}, *l${level}]`);
const INPUTS: Record<string, (file: string) => void> = {
  'a file of 4 GiB': (file) => (writeFileSync(file, ''), truncateSync(file, 2 ** 32)),
  '1,000,000 levels': (file) => writeFileSync(file, '['.repeat(1_000_000)),
  'aliases that double 40 times': (file) => writeFileSync(file, ['l0: &l0 [x]', ...aliases].join('\n')),
  'CEL of 1,000,000 characters': (file) => writeFileSync(file, readyWhen(`${'true && '.repeat(125_000)}true`)),
  'CEL with 20 nested loops': (file) =>
    writeFileSync(file, readyWhen(`${'[1, 2, 3].all(x, '.repeat(20)}true${')'.repeat(20)}`)),
};

const folder = mkdtempSync(join(tmpdir(), 'tideway-bench-'));
try {
  const file = join(folder, 'input.yaml');
  const rows = Object.entries(INPUTS).map(([name, write]) => {
    write(file);
    const start = performance.now();
    const { status, stderr } = spawnSync(process.execPath, [`--max-old-space-size=${HEAP_MB}`, PROGRAM, 'check', file]);
    if (status !== 2) throw new Error(`${name} exited with ${status}: ${stderr}`);
    return [name, { seconds: +((performance.now() - start) / 1000).toFixed(2), target: 1 }];
  });
  console.table(Object.fromEntries(rows));
} finally {
  rmSync(folder, { recursive: true });
}
