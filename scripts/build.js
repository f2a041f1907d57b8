import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { buildSynthesizer } from './build-synthesizer.js';
import { bundle, bundleLibrary } from './bundle.js';
import { licencesOf } from './licences.js';

rmSync('dist', { recursive: true, force: true });
const [{ metafile }] = await Promise.all([bundle('dist'), bundleLibrary('dist'), buildSynthesizer('dist')]);
copyFileSync('src/library/public.d.ts', 'dist/index.d.ts');
writeFileSync('dist/THIRD-PARTY-LICENCES.txt', licencesOf(Object.keys(metafile.inputs)));
