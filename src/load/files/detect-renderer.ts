import { join } from 'node:path';
import { kindOfPath, readText } from './files.ts';
import { remembered } from '../memo/remembered.ts';

export const CHART_FILE = 'Chart.yaml';
export const CHART_ARCHIVE = /\.(tgz|tar\.gz)$/;
export const KUSTOMIZATION_FILES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'] as const;

export type RenderTool = 'kustomize' | 'helm' | 'directory';

export const kustomizationIn = remembered((folder): string | undefined => {
  const path = KUSTOMIZATION_FILES.map((name) => join(folder, name)).find((path) => kindOfPath(path) === 'file');
  return path && !isFluxManifest(path) ? path : undefined;
});

/** People also give that name to a file that holds a Flux Kustomization. */
function isFluxManifest(path: string): boolean {
  const text = readText(path) ?? '';
  return /^apiVersion: *["']?kustomize\.toolkit\.fluxcd\.io\//m.test(text);
}

/** Chooses the renderer for a folder, in Argo CD's order of preference. */
export function toolOf(folder: string): RenderTool {
  return kustomizationIn(folder) ? 'kustomize' : kindOfPath(join(folder, CHART_FILE)) ? 'helm' : 'directory';
}
