import { posix } from 'node:path';
import { listAt, recordAt, textAt, valueAt, type Json } from '../../../model/json.ts';
import { nameOf, type Manifest } from '../../../model/object.ts';
import type { LoadContext } from '../../context/load-context.ts';
import { cacheFolder } from '../../files/cache.ts';
import type { Folder } from '../../files/confine.ts';
import { isInside, kindOfPath } from '../../files/files.ts';
import { mappedFolder } from '../../remote/remote.ts';
import { sourceMissing, UnreadSource } from '../../result/errors.ts';
import { refuseMissingSubmodules, refusePinnedArtifact, refuseSuspended } from '../deploy-guards.ts';
import { locate, pathIn } from '../locate-repository.ts';
import type { ParentStack, Repository } from '../source.ts';
import { ignoredFilesOf } from './source-ignore.ts';

/** The fields of a source's `ref`, from the one that wins. */
const REFS = ['digest', 'commit', 'name', 'semver', 'tag', 'branch'];

export function referredTo(reference: Json | undefined, from: Manifest, parent: ParentStack): Manifest | undefined {
  const [kind = '', name = ''] = [textAt(reference, 'kind'), textAt(reference, 'name')];
  const namespace = textAt(reference, 'namespace') || from.namespace || parent.namespace;
  return parent.references.find({ kind, namespace, name }, parent);
}

export interface SourceFolder {
  readonly folder: Folder;
  readonly repository: Repository;
  readonly isIgnored: (file: string) => boolean;
}

/** Finds a path in a Flux source. An undeclared source is taken to be the local checkout, as after `flux bootstrap`. */
export async function folderOf(
  reference: Json | undefined,
  path: string,
  owner: Manifest,
  parent: ParentStack,
): Promise<SourceFolder> {
  const original =
    textAt(reference, 'kind') === 'ExternalArtifact' ? copiedFrom(reference, path, owner, parent) : { reference, path };
  const source = referredTo(original.reference, owner, parent);
  const spec = valueAt(source?.body, 'spec');
  const { live } = parent.context.options;
  if (live && source) refuseSuspended(source, `its ${nameOf(source)}`);
  const url = textAt(spec, 'url') ?? [textAt(spec, 'endpoint'), textAt(spec, 'bucketName')].filter(Boolean).join('/');
  const revision = REFS.map((key) => textAt(spec, 'ref', key)).find(Boolean) ?? '';
  const isArtifact = textAt(original.reference, 'kind') !== 'GitRepository';
  const repository = await locate({ url, revision, path: original.path, isArtifact }, owner, parent);
  if (live && source) refuseDifferingFiles(source, { ...repository, url }, original.path, parent);
  const folder = { path: pathIn(repository, original.path), repository: repository.path };
  if (live && valueAt(spec, 'recurseSubmodules') === true) refuseMissingSubmodules(folder);
  return { folder, repository, isIgnored: ignoredFilesOf(repository.path, spec) };
}

/** Throws if the local files may differ from the source's artifact. */
function refuseDifferingFiles(
  source: Manifest,
  { url, revision, path }: Repository,
  inner: string,
  parent: ParentStack,
): void {
  if (mappedFolder({ kind: 'git', url, revision }, parent.context.config)) return;
  const refuse = (cause: string): never => {
    const remedy = "give its artifact's folder under `repositories` in tideway.yaml";
    throw new UnreadSource('unsupported-source', `its ${nameOf(source)} ${cause}; ${remedy}`);
  };
  const spec = valueAt(source.body, 'spec');
  if (source.kind === 'OCIRepository') refusePinnedArtifact(url, revision, parent.context);
  if (valueAt(spec, 'verify') && isInside(cacheFolder(), path))
    refuse('asks for a signature that Tideway does not check');
  for (const entry of listAt(spec, 'include')) {
    const target = textAt(entry, 'toPath') || (textAt(entry, 'repository', 'name') ?? '');
    if (overlap(target, inner)) refuse(`includes another repository at ${target}`);
  }
}

function overlap(a: string, b: string): boolean {
  const [first, second] = [posix.join('/', a, '/'), posix.join('/', b, '/')];
  return first.startsWith(second) || second.startsWith(first);
}

/** On a deploy, throws if a build has read a file that Flux leaves out of the artifact. */
export function refuseIgnored(files: readonly string[], { isIgnored }: SourceFolder, context: LoadContext): void {
  const file = context.options.live && files.find((path) => isIgnored(path) && kindOfPath(path) === 'file');
  if (file) throw sourceMissing(`it uses ${context.show(file)}, which its source ignores`);
}

/** Where an ArtifactGenerator copies a folder of one of its artifacts from. */
function copiedFrom(
  reference: Json | undefined,
  path: string,
  owner: Manifest,
  parent: ParentStack,
): { reference: Json; path: string } {
  const name = textAt(reference, 'name');
  const generator = referredTo(reference, owner, parent);
  const artifact = listAt(generator?.body, 'spec', 'artifacts').find((entry) => textAt(entry, 'name') === name);
  const targetOf = (copy: Json): string => posix.join('/', textAt(copy, 'to')?.replace('@artifact', '') ?? '');
  const origins = listAt(artifact, 'copy').flatMap((copy) => {
    const [, alias, from = ''] = /^@([^/]+)\/((?:[^*]*\/)?)\*\*$/.exec(textAt(copy, 'from') ?? '') ?? [];
    const rest = posix.relative(targetOf(copy), posix.join('/', path));
    const source = listAt(generator?.body, 'spec', 'sources').find((entry) => textAt(entry, 'alias') === alias);
    return source && !rest.startsWith('..')
      ? { reference: { namespace: generator!.namespace, ...recordAt(source) }, path: posix.join(from, rest) }
      : [];
  });
  const touching = listAt(artifact, 'copy').filter((copy) => overlap(targetOf(copy), path));
  const isWhole = touching.length === 1 && listAt(touching[0], 'exclude').length === 0;
  if (origins.length === 1 && (isWhole || !parent.context.options.live)) return origins[0]!;
  throw new UnreadSource(
    'source-missing',
    `no ArtifactGenerator in the input makes ${path} of ExternalArtifact ${name} as a copy of one folder; check that folder by itself`,
  );
}

/** With `kubeConfig`, the objects go to the cluster that the Secret or the ConfigMap of that name leads to. */
export function clusterOf(owner: Manifest, parent: ParentStack): string | undefined {
  const config = valueAt(owner.body, 'spec', 'kubeConfig');
  const name = textAt(config, 'secretRef', 'name') ?? textAt(config, 'configMapRef', 'name');
  return name === undefined ? parent.cluster : `${owner.namespace || parent.namespace}/${name}`;
}

export function describeReference(reference: Json | undefined): string {
  return `${textAt(reference, 'kind')} ${textAt(reference, 'name')}`;
}
