import { chmodSync, copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { buildSynthesizer } from './build-synthesizer.js';
import { bundle } from './bundle.js';
import { licencesOf } from './licences.js';

rmSync('dist', { recursive: true, force: true });
const { metafile } = await bundle('dist', { index: 'src/library/index.ts' });
await buildSynthesizer('dist');
copyFileSync('src/library/public.d.ts', 'dist/index.d.ts');
writeFileSync('dist/THIRD-PARTY-LICENCES.txt', licencesOf(Object.keys(metafile.inputs)));
chmodSync('dist/tideway.js', 0o755);
