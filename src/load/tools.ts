import { join } from 'node:path';
import { kindOfPath } from './files.ts';

export const CHART_FILE = 'Chart.yaml';
export const KUSTOMIZATION_FILES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'] as const;

export type Tool = 'kustomize' | 'helm' | 'directory';

export function kustomizationIn(folder: string): string | undefined {
  return KUSTOMIZATION_FILES.map((name) => join(folder, name)).find((path) => kindOfPath(path) === 'file');
}

/** What a folder is rendered with, in Argo CD's order of preference. */
export function toolOf(folder: string): Tool {
  return kustomizationIn(folder) ? 'kustomize' : kindOfPath(join(folder, CHART_FILE)) ? 'helm' : 'directory';
}
