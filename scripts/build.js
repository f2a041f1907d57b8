import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { buildSynthesizer } from './build-synthesizer.js';
import { bundle, bundleLibrary } from './bundle.js';
import { bundledPackages, cycloneDx, licenceTexts } from './bundled-packages.js';

rmSync('dist', { recursive: true, force: true });
const [program, library] = await Promise.all([bundle('dist'), bundleLibrary('dist'), buildSynthesizer('dist')]);
copyFileSync('src/library/public.d.ts', 'dist/index.d.ts');
const packages = bundledPackages([program.metafile, library.metafile]);
writeFileSync('dist/THIRD-PARTY-LICENCES.txt', licenceTexts(packages));
writeFileSync('dist/tideway.cdx.json', `${JSON.stringify(cycloneDx(packages), undefined, 2)}\n`);
