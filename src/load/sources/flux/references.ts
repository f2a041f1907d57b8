import { posix } from 'node:path';
import { listAt, recordAt, textAt, valueAt, type Json } from '../../../model/json.ts';
import type { Manifest } from '../../../model/object.ts';
import { Unread } from '../../content.ts';
import type { Folder } from '../../render/chart-files.ts';
import { locate, pathIn } from '../locate.ts';
import type { Repository, Site } from '../source.ts';

/** The object that a `sourceRef` or the like names, if it is in the input. */
export function referredTo(reference: Json | undefined, from: Manifest, site: Site): Manifest | undefined {
  const [kind = '', name = ''] = [textAt(reference, 'kind'), textAt(reference, 'name')];
  const namespace = textAt(reference, 'namespace') || from.namespace || site.namespace;
  return site.surroundings.find({ kind, namespace, name }, site);
}

/** A path of a source. One that is not in the input is taken to be the repository at hand, as after `flux bootstrap`. */
export async function folderOf(
  reference: Json | undefined,
  path: string,
  owner: Manifest,
  site: Site,
): Promise<{ folder: Folder; repository: Repository }> {
  const original =
    textAt(reference, 'kind') === 'ExternalArtifact' ? copiedFrom(reference, path, owner, site) : { reference, path };
  const spec = valueAt(referredTo(original.reference, owner, site)?.body, 'spec');
  const url = textAt(spec, 'url') ?? [textAt(spec, 'endpoint'), textAt(spec, 'bucketName')].filter(Boolean).join('/');
  const revision =
    ['commit', 'name', 'semver', 'tag', 'branch'].map((key) => textAt(spec, 'ref', key)).find(Boolean) ?? '';
  const isArtifact = textAt(original.reference, 'kind') !== 'GitRepository';
  const repository = await locate({ url, revision, path: original.path, isArtifact }, owner, site);
  return { folder: { path: pathIn(repository, original.path), repository: repository.path }, repository };
}

/** Where an ArtifactGenerator copies a folder of one of its artifacts from. */
function copiedFrom(
  reference: Json | undefined,
  path: string,
  owner: Manifest,
  site: Site,
): { reference: Json; path: string } {
  const name = textAt(reference, 'name');
  const generator = referredTo(reference, owner, site);
  const artifact = listAt(generator?.body, 'spec', 'artifacts').find((entry) => textAt(entry, 'name') === name);
  const origins = listAt(artifact, 'copy').flatMap((copy) => {
    const [, alias, from = ''] = /^@([^/]+)\/((?:[^*]*\/)?)\*\*$/.exec(textAt(copy, 'from') ?? '') ?? [];
    const to = posix.join('/', textAt(copy, 'to')?.replace('@artifact', '') ?? '');
    const rest = posix.relative(to, posix.join('/', path));
    const source = listAt(generator?.body, 'spec', 'sources').find((entry) => textAt(entry, 'alias') === alias);
    return source && !rest.startsWith('..')
      ? { reference: { namespace: generator!.namespace, ...recordAt(source) }, path: posix.join(from, rest) }
      : [];
  });
  if (origins.length === 1) return origins[0]!;
  throw new Unread(
    'source-missing',
    `no ArtifactGenerator in the input makes ${path} of ExternalArtifact ${name} as a copy of one folder; check that folder by itself`,
  );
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
