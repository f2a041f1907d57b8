import type { Path } from './json.ts';

/** A path as users write it: `spec.template.cliques[0].name`. */
export function fieldName(path: Path): string {
  return path.map((step, index) => (typeof step === 'number' ? `[${step}]` : index > 0 ? `.${step}` : step)).join('');
}
