import type { Manifest } from './object.ts';

type Metadata = Pick<Manifest, 'labels' | 'annotations'>;

/** Flux reads a policy from a label or an annotation, and its value in any case. */
export function hasFluxPolicy({ labels, annotations }: Metadata, policy: string, value: string): boolean {
  const key = `kustomize.toolkit.fluxcd.io/${policy}`;
  return [labels[key], annotations[key]].some((stated) => stated?.toLowerCase() === value.toLowerCase());
}

export function isIgnoredByFlux(manifest: Metadata): boolean {
  return hasFluxPolicy(manifest, 'reconcile', 'disabled') || hasFluxPolicy(manifest, 'ssa', 'Ignore');
}
