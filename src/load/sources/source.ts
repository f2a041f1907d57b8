import { isDeepStrictEqual } from 'node:util';
import { keyAt, type Destination } from '../../kube/placement.ts';
import { distinct, pushTo } from '../../model/collections.ts';
import { listAt, textAt } from '../../model/json.ts';
import type { Manifest } from '../../model/object.ts';
import type { DeployerName } from '../../model/stack.ts';
import type { LiveOptions } from '../config/load-options.ts';
import type { LoadContext } from '../context/load-context.ts';
import { ancestorsOf, isInside } from '../files/files.ts';
import type { Content } from '../result/result.ts';

export interface StackManifests extends Destination {
  readonly manifests: readonly Manifest[];
}

/** A revision of a git repository, and where it is on this machine. */
export interface Repository {
  /** Canonical. Empty where the input does not say. */
  readonly url: string;
  readonly revision: string;
  readonly path: string;
  /** Its URL is a remote of the user's checkout. */
  readonly isOwn?: boolean;
  /** The user's checkout has other remotes, and is taken for a fork of it only since it has the path. */
  readonly mayBeOther?: boolean;
  /** The Flux source that stands for it. */
  readonly name?: string;
}

/** The stack that contains an owner, with what is needed to load that owner's source. */
export interface ParentStack extends Destination {
  readonly context: LoadContext;
  /** The folder of its entry point. */
  readonly start: string;
  /** This stack, then its ancestors. */
  readonly above: readonly StackManifests[];
  readonly references: ReferenceIndex;
  /** The repositories that these stacks were read from, nearest first. */
  readonly repositories: readonly Repository[];
}

/** The stack that an owner declares, before its own owners are followed. */
export interface LoadedSource extends Content, Destination {
  readonly deployer: DeployerName;
  readonly repositories?: readonly Repository[];
}

/** The cluster as a child release sees it. A new one is an install, whatever the revision of the stack that it joins. */
export function liveOptionsOf(owner: Manifest, parent: ParentStack): LiveOptions | undefined {
  const { live } = parent.context.options;
  return live?.isNew?.(keyAt(owner, parent)) ? { ...live, upgrade: false, revision: 1 } : live;
}

const REFERRED_TO = /^(ConfigMap|Secret|Bucket|HelmChart|ResourceSetInputProvider|\w+Repository)$/;
/** No object can have this name. */
const ANY_NAME = '/';

type LocalRef = Pick<Manifest, 'kind' | 'namespace' | 'name'>;

/** Indexes the ConfigMaps, Secrets and Flux sources that the previous pass over the tree found. */
export class ReferenceIndex {
  readonly #known = new Map<string, { manifest: Manifest; start: string }[]>();
  readonly #asked = new Set<string>();

  constructor(levels: readonly (StackManifests & { readonly start: string })[]) {
    for (const { manifests, namespace, cluster, start } of levels) {
      for (const manifest of manifests) {
        for (const { kind, name } of namesOf(manifest)) {
          const reference = { kind, name, namespace: manifest.namespace || namespace };
          pushTo(this.#known, keyIn(cluster, reference), { manifest, start });
          pushTo(this.#known, keyIn(cluster, { ...reference, name: ANY_NAME }), { manifest, start });
        }
      }
    }
  }

  /** Looks in the parent and its ancestors, then in the nearest entry point, which is likely the same cluster's. */
  find(reference: LocalRef, parent: ParentStack): Manifest | undefined {
    const { kind, namespace, name } = reference;
    for (const level of parent.above.filter(({ cluster }) => cluster === parent.cluster)) {
      const found = level.manifests.find(
        (manifest) =>
          manifest.name === name && manifest.kind === kind && (manifest.namespace || level.namespace) === namespace,
      );
      if (found) return found;
    }
    const key = keyIn(parent.cluster, reference);
    const known = this.#known.get(key);
    this.#asked.add(key);
    if (!known) return undefined;
    const nearestIn = (folder: string): Manifest | undefined =>
      (known.find(({ start }) => start === folder) ?? known.find(({ start }) => isInside(folder, start)))?.manifest;
    return ancestorsOf(parent.start).map(nearestIn).find(Boolean);
  }

  /** Finds every object of a kind in a namespace. */
  all(reference: Omit<LocalRef, 'name'>, parent: ParentStack): Manifest[] {
    const key = keyIn(parent.cluster, { ...reference, name: ANY_NAME });
    this.#asked.add(key);
    const names = distinct(this.#known.get(key)?.map(({ manifest }) => manifest.name) ?? []);
    return names.flatMap((name) => this.find({ ...reference, name }, parent) ?? []);
  }

  /** Whether `other` would answer any lookup made so far differently, so that another pass is needed. */
  differsFrom(other: ReferenceIndex): boolean {
    const bodiesIn = (references: ReferenceIndex, key: string): unknown =>
      references.#known.get(key)?.map(({ manifest }) => manifest.body);
    return [...this.#asked].some((key) => !isDeepStrictEqual(bodiesIn(this, key), bodiesIn(other, key)));
  }
}

function keyIn(cluster: string | undefined, { kind, namespace, name }: LocalRef): string {
  return [cluster, kind, namespace, name].join('|');
}

/** An ArtifactGenerator stands for the artifacts that it will make. */
function namesOf(manifest: Manifest): Omit<LocalRef, 'namespace'>[] {
  if (manifest.kind !== 'ArtifactGenerator') return REFERRED_TO.test(manifest.kind) ? [manifest] : [];
  return listAt(manifest.body, 'spec', 'artifacts').map((entry) => ({
    kind: 'ExternalArtifact',
    name: textAt(entry, 'name') ?? '',
  }));
}
