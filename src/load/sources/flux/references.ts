import { recordAt, textAt, valueAt, type Json } from '../../../model/json.ts';
import type { Manifest } from '../../../model/object.ts';
import { locate } from '../locate.ts';
import type { Repository, Site } from '../source.ts';

/** The object that a `sourceRef` or the like names, if it is in the input. */
export function referredTo(reference: Json | undefined, from: Manifest, site: Site): Manifest | undefined {
  const [kind = '', name = ''] = [textAt(reference, 'kind'), textAt(reference, 'name')];
  const namespace = textAt(reference, 'namespace') || from.namespace || site.namespace;
  return site.surroundings.find({ kind, namespace, name }, site);
}

/** A source that is not in the input is taken to be the repository at hand, as after `flux bootstrap`. */
export function repositoryOf(
  reference: Json | undefined,
  path: string,
  owner: Manifest,
  site: Site,
): Promise<Repository> {
  const source = referredTo(reference, owner, site);
  const spec = valueAt(source?.body, 'spec');
  const url = textAt(spec, 'url') ?? [textAt(spec, 'endpoint'), textAt(spec, 'bucketName')].filter(Boolean).join('/');
  const revision =
    ['commit', 'name', 'semver', 'tag', 'branch'].map((key) => textAt(spec, 'ref', key)).find(Boolean) ?? '';
  return locate({ url, revision, path, isArtifact: textAt(reference, 'kind') !== 'GitRepository' }, owner, site);
}

/** The entries of a ConfigMap or a Secret. `undefined` if it is not in the input, or is encrypted. */
export function dataOf(reference: Json, from: Manifest, site: Site): Record<string, string> | undefined {
  const holder = referredTo(reference, from, site);
  if (!holder || holder.body.sops) return undefined;
  const entries = (field: string): [string, string][] =>
    Object.entries(recordAt(holder.body, field)).flatMap(([key, value]) =>
      typeof value === 'string' ? [[key, value]] : [],
    );
  const decode = (text: string): string => (holder.kind === 'Secret' ? Buffer.from(text, 'base64').toString() : text);
  return Object.fromEntries([
    ...entries('data').map(([key, value]) => [key, decode(value)] as const),
    ...entries('stringData'),
  ]);
}

/** With `kubeConfig`, the objects go to the cluster that the Secret or the ConfigMap of that name leads to. */
export function clusterOf(owner: Manifest, site: Site): string | undefined {
  const config = valueAt(owner.body, 'spec', 'kubeConfig');
  const name = textAt(config, 'secretRef', 'name') ?? textAt(config, 'configMapRef', 'name');
  return name === undefined ? site.cluster : `${owner.namespace || site.namespace}/${name}`;
}
