// The objects that stand for the releases of a helmfile. They own the releases' stacks, and are never written.
import { HELMFILE_RELEASE } from '../../../kube/gitops-types.ts';
import type { HelmfileReleaseSpec } from '../../../kube/helmfile-release.ts';
import { distinct, groupBy } from '../../../model/collections.ts';
import { textsAt, type JsonObject, type Path } from '../../../model/json.ts';
import type { Manifest } from '../../../model/object.ts';
import { withoutCredentials } from '../../remote/remote.ts';
import { invalid } from './fault.ts';
import { AT, type RepositoryEntry } from './parse-state.ts';
import type { State } from './read-state.ts';
import type { ReleaseNode } from './release-graph.ts';
import type { Release } from './resolve-release.ts';
import type { StateFiles } from './state-files.ts';

export interface DeclaredRelease extends ReleaseNode, Pick<HelmfileReleaseSpec, 'file' | 'after' | 'skipped'> {
  readonly release: Release;
  readonly state: State;
  readonly files: StateFiles;
  readonly repositories: ReadonlyMap<string, RepositoryEntry>;
}

/** Values may be secret, so what a release is rendered from is kept beside its object. */
const declarations = new WeakMap<Manifest, DeclaredRelease>();

export function declarationOf(owner: Manifest): DeclaredRelease | undefined {
  return declarations.get(owner);
}

export function ownersOf(all: readonly DeclaredRelease[]): Manifest[] {
  const namespaceOf = ({ release, files }: DeclaredRelease): string =>
    release.namespace || files.context.options.namespace;
  const idOf = (one: DeclaredRelease): string => `${contextOf(one) ?? ''}/${namespaceOf(one)}/${one.release.name}`;
  const kept = [...groupBy(all, idOf).values()].map((twins) => {
    const [first = twins[0]!, second] = twins.filter(({ skipped }) => !skipped);
    if (!second) return first;
    const { file, line } = first.release[AT]();
    throw invalid(second.release[AT](), `the release ${first.release.name} is already declared at ${file}:${line}`);
  });
  // Releases of one name in two clusters must not share an object.
  const hasContexts = distinct(kept.map(contextOf)).length > 1;
  const identities = new Map(
    kept.map((one) => {
      const context = hasContexts ? contextOf(one) : undefined;
      return [one.release, { namespace: namespaceOf(one), name: one.release.name + (context ? `@${context}` : '') }];
    }),
  );
  return kept.map((one) => {
    const { release, needs } = one;
    const metadata = identities.get(release)!;
    const spec = { ...specOf(one), needs: needs.map((need) => identities.get(need.release)!) };
    const origin = release[AT]();
    const lineOf = ([first, key, index]: Path): number => {
      if (first !== 'spec' || key === undefined) return origin.line;
      const entry = key === 'needs' && typeof index === 'number' ? needs[index]?.index : undefined;
      const { file, line } = entry === undefined ? release[AT](key) : release[AT](key, entry);
      return file === origin.file ? line : origin.line;
    };
    const [kind, group, version] = ['Release', HELMFILE_RELEASE.slice('Release.'.length), 'v1'];
    const defined = Object.fromEntries(Object.entries(spec).filter(([, value]) => value !== undefined));
    const body = { apiVersion: `${group}/${version}`, kind, metadata, spec: defined };
    const owner = { group, version, kind, ...metadata, labels: {}, annotations: {}, body, origin, lineOf };
    declarations.set(owner, one);
    return owner;
  });
}

function contextOf({ release, state: { environment, fields } }: DeclaredRelease): string | undefined {
  return release.kubeContext || fields.environments?.[environment.name]?.kubeContext || undefined;
}

function specOf(declared: DeclaredRelease): Omit<HelmfileReleaseSpec, 'needs'> {
  const { release, state, file, after, group, skipped } = declared;
  const defaults = state.fields.helmDefaults;
  const args = ['args', 'syncArgs'].flatMap((key) => textsAt(defaults as object as JsonObject, key));
  const isOn = (key: 'wait' | 'waitForJobs' | 'atomic' | 'rollbackOnFailure' | 'deleteWait'): boolean =>
    release[key] ?? defaults?.[key] ?? false;
  const trackMode = release.trackMode ?? defaults?.trackMode;
  // Helm waits for a release that it may have to roll back, and kubedog waits in Helm's place.
  const waits = isOn('wait') || isOn('atomic') || isOn('rollbackOnFailure') || trackMode === 'kubedog';
  return {
    releaseName: release.name,
    chart: withoutCredentials(release.chart).replace(/\?.*/, ''),
    version: release.version || undefined,
    kubeContext: contextOf(declared),
    ...{ file, after, group, skipped },
    wait:
      waits && trackMode === 'helm-legacy' ? 'legacy' : waits || args.includes('--wait') || args.includes('--atomic'),
    waitForJobs: isOn('waitForJobs') || args.includes('--wait-for-jobs'),
    deleteWait: isOn('deleteWait'),
    createNamespace: release.createNamespace ?? defaults?.createNamespace ?? true,
    timeout: release.timeout ?? defaults?.timeout,
  };
}
