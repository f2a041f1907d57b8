/**
 * How much of the input was read. A release is an Application, a Flux Kustomization, a HelmRelease, a chart or an
 * overlay. One that holds other releases counts through them, and a generator that was not expanded counts as one.
 */
export interface ReleaseCount {
  readonly releases: number;
  /** Those that were read whole. */
  readonly read: number;
  /** Those that were read without a remote file or a dependency. */
  readonly partlyRead: number;
}

export interface Coverage extends ReleaseCount {
  /** The custom kinds, as `Kind.group`, that nothing in their entry point defines or is known to install. */
  readonly kindsWithoutProvider: readonly string[];
}

export function sumOfCounts(counts: readonly ReleaseCount[]): ReleaseCount {
  const sum = (field: keyof ReleaseCount): number => counts.reduce((total, count) => total + count[field], 0);
  return { releases: sum('releases'), read: sum('read'), partlyRead: sum('partlyRead') };
}
