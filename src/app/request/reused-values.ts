// Which earlier values a chart starts from: the last revision's, or those of a Helm release that is taken over.
import type { HelmRelease } from '../../engine/adopt/helm-release.ts';
import type { Ledger } from '../../engine/ledger/read-ledger.ts';
import type { ReusedValues } from '../../load/config/load-options.ts';
import { ownReleases, type ChartRelease } from '../../model/chart-release.ts';
import { InputError } from '../../model/problem.ts';
import type { StackId } from '../../model/stack.ts';

interface Reuse {
  readonly adopt?: boolean;
  readonly reuseValues?: boolean;
}

export function valuesToReuse(
  { name }: StackId,
  ledger: Ledger | undefined,
  release: HelmRelease | undefined,
  { adopt, reuseValues }: Reuse,
): ReusedValues | undefined {
  const { values } = (ledger ? ownReleases(ledger.revision.releases)[0] : release?.recorded) ?? {};
  if (reuseValues && !values && ledger?.revision.releases?.some(({ owner }) => owner)) {
    throw new InputError(
      `The releases of ${name} get their values from their source, such as a helmfile. Leave out --reuse-values.`,
    );
  }
  if (reuseValues && ledger && !values) {
    throw new InputError(
      `Revision ${ledger.revision.number} of ${name} has no recorded values. Give them all once, without --reuse-values.`,
    );
  }
  if (reuseValues) return values && { values };
  // A takeover that is repeated, or a Composition that goes on adopting, must give the same result.
  const inherits = adopt && values && (!ledger || values.inherited) && Object.keys(values.tree).length > 0;
  return inherits ? { values, unlessGiven: true } : undefined;
}

/** Says where values that the user did not give came from. It throws if no chart was there to reuse any. */
export function reuseWarnings(
  { name, namespace }: StackId,
  releases: readonly ChartRelease[] | undefined,
  { reuseValues }: Reuse,
): string[] {
  const [release] = ownReleases(releases);
  if (reuseValues && !release) throw new InputError('--reuse-values is for a chart, and none is among the paths');
  if (!release?.values?.inherited) return [];
  const save = `tideway get values ${name} -n ${namespace} --show-secrets > values.yaml`;
  return [
    `No values were given, so those of Helm release ${release.name} are reused. ` +
      `Once it is taken over, save them with \`${save}\`, and give them to every later run.`,
  ];
}
