// The tests start the command many hundred times, and half of a short run is V8 compiling the same script.
import { execFileSync } from 'node:child_process';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const LAUNCHER = `#!/usr/bin/env node
const { readFileSync, writeFileSync } = require('node:fs');
const [filename, cache] = ['bundle.cjs', 'bundle.cache'].map((name) => require('node:path').join(__dirname, name));
const source = '(function (require, module, exports) {' + readFileSync(filename, 'utf8').replace(/^#!.*/, '') + '\\n})';
const isFirst = process.env.WRITE_CODE_CACHE !== undefined;
const script = new (require('node:vm').Script)(source, { filename, cachedData: isFirst ? undefined : readFileSync(cache) });
if (isFirst) process.on('exit', () => writeFileSync(cache, script.createCachedData()));
script.runInThisContext()(require, module, exports);
`;

/** Makes the folder's `tideway.cjs` start from what V8 compiled in one run. The release's tests run it as it ships. */
export function addCodeCache(folder: string): void {
  const program = join(folder, 'tideway.cjs');
  renameSync(program, join(folder, 'bundle.cjs'));
  writeFileSync(program, LAUNCHER, { mode: 0o755 });
  const env = { ...process.env, WRITE_CODE_CACHE: '1', XDG_CACHE_HOME: join(folder, 'cache') };
  execFileSync(process.execPath, [program, 'rehearse', 'examples/shop/v1', '-n', 'shop'], { env, stdio: 'ignore' });
}
