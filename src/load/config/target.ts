import type { Origin } from '../../model/object.ts';
import type { DeployerName } from '../../model/stack.ts';

/** One thing that is deployed, as `targets` in tideway.yaml lists it. */
export interface Target {
  readonly name?: string;
  readonly paths: readonly string[];
  readonly values: readonly string[];
  readonly release?: string;
  readonly namespace?: string;
  readonly environment?: string;
  readonly deployer?: DeployerName;
  readonly snapshot?: string;
  readonly origin: Origin;
}

export function labelOfTarget(
  { name, paths, values, environment }: Omit<Target, 'origin'>,
  show: (path: string) => string,
): string {
  const listed = (some: readonly string[]): string => some.map(show).join(', ');
  if (environment) return name ?? `${listed(paths)} in ${environment}`;
  return name ?? (values.length > 0 ? `${listed(paths)} with ${listed(values)}` : listed(paths));
}

export function targetWithPaths(target: Target, change: (path: string) => string): Target {
  const { paths, values, snapshot } = target;
  return { ...target, paths: paths.map(change), values: values.map(change), snapshot: snapshot && change(snapshot) };
}
