// The objects that stand for the releases of a helmfile. They own the releases' stacks, and are never written.
import { HELMFILE_RELEASE } from '../../../kube/gitops-types.ts';
import { parseGroupKind } from '../../../kube/group-kind.ts';
import type { HelmfileReleaseSpec } from '../../../kube/helmfile-release.ts';
import { groupBy } from '../../../model/collections.ts';
import { textsAt, type JsonObject, type Path } from '../../../model/json.ts';
import type { Manifest } from '../../../model/object.ts';
import { printableUrl } from '../../remote/remote.ts';
import { invalid } from './fault.ts';
import { AT, type RepositoryEntry } from './parse-state.ts';
import type { State } from './read-state.ts';
import type { ReleaseNode } from './release-graph.ts';
import type { Release } from './resolve-release.ts';
import type { StateFiles } from './state-files.ts';

export interface DeclaredRelease
  extends ReleaseNode, Pick<HelmfileReleaseSpec, 'file' | 'after' | 'skipped' | 'uninstalls'> {
  readonly release: Release;
  readonly state: State;
  readonly files: StateFiles;
  readonly repositories: ReadonlyMap<string, RepositoryEntry>;
}

export interface Declaration extends DeclaredRelease {
  /** The objects of all the helmfile's releases, this one included. */
  readonly owners: readonly Manifest[];
}

/** Values may be secret, so what a release is rendered from is kept beside its object. */
const declarations = new WeakMap<Manifest, Declaration>();

export function declarationOf(owner: Manifest): Declaration | undefined {
  return declarations.get(owner);
}

export function ownersOf(all: readonly DeclaredRelease[]): Manifest[] {
  const namespaceOf = ({ release, files }: DeclaredRelease): string =>
    release.namespace || files.context.options.namespace;
  const placeOf = (one: DeclaredRelease): string => `${namespaceOf(one)}/${one.release.name}`;
  const kept = [...groupBy(all, (one) => `${contextOf(one) ?? ''}/${placeOf(one)}`).values()].map((twins) => {
    const [first = twins[0]!, second] = twins.filter(({ skipped }) => !skipped);
    if (!second) return first;
    const { file, line } = first.release[AT]();
    throw invalid(second.release[AT](), `the release ${first.release.name} is already declared at ${file}:${line}`);
  });
  // Releases of one name in two clusters must not share an object.
  const namesakes = groupBy(kept, placeOf);
  const names = new Map(
    kept.map((one) => {
      const context = namesakes.get(placeOf(one))!.length > 1 ? contextOf(one) : undefined;
      return [one.release, one.release.name + (context ? `@${context}` : '')];
    }),
  );
  const idOf = (release: Release): string => `${release.namespace ?? ''}/${names.get(release)}`;
  const owners = kept.map((one): Manifest => {
    const { release, needs } = one;
    const metadata = { namespace: namespaceOf(one), name: names.get(release)! };
    const spec = { id: idOf(release), ...specOf(one), needs: needs.map((need) => idOf(need.release)) };
    const origin = release[AT]();
    const lineOf = ([first, key, index]: Path): number => {
      if (first !== 'spec' || key === undefined) return origin.line;
      const entry = key === 'needs' && typeof index === 'number' ? needs[index]?.index : undefined;
      const { file, line } = entry === undefined ? release[AT](key) : release[AT](key, entry);
      return file === origin.file ? line : origin.line;
    };
    const { group, kind } = parseGroupKind(HELMFILE_RELEASE);
    const version = 'v1';
    const defined = Object.fromEntries(Object.entries(spec).filter(([, value]) => value !== undefined));
    const body = { apiVersion: `${group}/${version}`, kind, metadata, spec: defined };
    return { group, version, kind, ...metadata, labels: {}, annotations: {}, body, origin, lineOf };
  });
  owners.forEach((owner, index) => declarations.set(owner, { ...kept[index]!, owners }));
  return owners;
}

function contextOf({ release, state: { environment, fields } }: DeclaredRelease): string | undefined {
  return release.kubeContext || fields.environments?.[environment.name]?.kubeContext || undefined;
}

function specOf(declared: DeclaredRelease): Omit<HelmfileReleaseSpec, 'id' | 'needs'> {
  const { release, state, file, after, group, skipped, uninstalls } = declared;
  const defaults = state.fields.helmDefaults;
  const args = ['args', 'syncArgs'].flatMap((key) => textsAt(defaults as object as JsonObject, key));
  const isOn = (
    key: 'wait' | 'waitForJobs' | 'atomic' | 'rollbackOnFailure' | 'deleteWait' | 'takeOwnership',
  ): boolean => release[key] ?? defaults?.[key] ?? false;
  const trackMode = release.trackMode ?? defaults?.trackMode;
  // Helm waits for a release that it may have to roll back, and kubedog waits in Helm's place.
  const waits = isOn('wait') || isOn('atomic') || isOn('rollbackOnFailure') || trackMode === 'kubedog';
  return {
    releaseName: release.name,
    chart: printableUrl(release.chart),
    version: release.version || undefined,
    kubeContext: contextOf(declared),
    file,
    after,
    group,
    skipped,
    uninstalls,
    wait:
      waits && trackMode === 'helm-legacy' ? 'legacy' : waits || args.includes('--wait') || args.includes('--atomic'),
    waitForJobs: isOn('waitForJobs') || args.includes('--wait-for-jobs'),
    deleteWait: isOn('deleteWait'),
    takeOwnership: isOn('takeOwnership') || args.includes('--take-ownership'),
    createNamespace: release.createNamespace ?? defaults?.createNamespace ?? true,
    timeout: release.timeout ?? defaults?.timeout,
  };
}
