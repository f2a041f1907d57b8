import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { GENERATED } from './items.ts';

/** Writes manifests as a folder of plain files or as a chart, and gives its path. */
export function writeInput(folder: string, manifests: readonly object[], isChart: boolean): string {
  const text = manifests.map((manifest) => `---\n${JSON.stringify(manifest)}\n`).join('');
  mkdirSync(isChart ? join(folder, 'templates') : folder, { recursive: true });
  if (!isChart) {
    writeFileSync(join(folder, 'all.yaml'), text);
    return folder;
  }
  const variables = Object.keys(GENERATED).map((name) => `{{- $${name} := randAlphaNum 20 }}\n`);
  const template = Object.entries(GENERATED).reduce(
    (sofar, [name, placeholder]) => sofar.replaceAll(placeholder, () => `{{ $${name} }}`),
    text,
  );
  writeFileSync(join(folder, 'Chart.yaml'), 'apiVersion: v2\nname: app\nversion: 1.0.0\n');
  writeFileSync(join(folder, 'templates', 'all.yaml'), variables.join('') + template);
  return folder;
}
