// Follows the references of Flux's objects: to sources, to ConfigMaps and Secrets, and to clusters.
import { posix } from 'node:path';
import type { LiveMetadata } from '../../../kube/live-object.ts';
import { entriesOwning, MANAGER } from '../../../kube/managed-fields.ts';
import { encryptedFieldOf, findCiphertext } from '../../../kube/secrets/sops.ts';
import { hasFluxPolicy, isIgnoredByFlux } from '../../../model/flux-policies.ts';
import { listAt, recordAt, textAt, valueAt, type Json, type JsonObject } from '../../../model/json.ts';
import { nameOf, type Manifest } from '../../../model/object.ts';
import { messageOf } from '../../../model/problem.ts';
import type { LoadContext } from '../../context/load-context.ts';
import { cacheFolder } from '../../files/cache.ts';
import type { Folder } from '../../files/confine.ts';
import { isInside, kindOfPath } from '../../files/files.ts';
import { mappedFolder } from '../../remote/remote.ts';
import { renderFailed, sourceMissing, UnreadSource } from '../../result/result.ts';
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
  /** Its source is a GitRepository of the input, so every rule for ignoring files is known. */
  readonly isDeclaredGit: boolean;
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
  const { context } = parent;
  const { live } = context.options;
  if (live && source) refuseSuspended(source, `its ${nameOf(source)}`);
  const url = textAt(spec, 'url') ?? [textAt(spec, 'endpoint'), textAt(spec, 'bucketName')].filter(Boolean).join('/');
  const revision = REFS.map((key) => textAt(spec, 'ref', key)).find(Boolean) ?? '';
  const isArtifact = textAt(original.reference, 'kind') !== 'GitRepository';
  const repository = await locate(
    { url, revision, path: original.path, isArtifact, name: describeReference(original.reference) },
    owner,
    parent,
  );
  if (live && source && !mappedFolder({ kind: 'git', url, revision: repository.revision }, context.config)) {
    if (source.kind === 'OCIRepository') refusePinnedArtifact(url, repository.revision, context);
    const cause = whyArtifactDiffers(spec, repository, original.path);
    const remedy = "give its artifact's folder under `repositories` in tideway.yaml";
    if (cause) throw new UnreadSource('unsupported-source', `its ${nameOf(source)} ${cause}; ${remedy}`);
  }
  const folder = { path: pathIn(repository, original.path), repository: repository.path };
  if (live && valueAt(spec, 'recurseSubmodules') === true) refuseMissingSubmodules(folder);
  return {
    folder,
    repository,
    isIgnored: ignoredFilesOf(repository.path, spec),
    isDeclaredGit: source?.kind === 'GitRepository',
  };
}

/** Why the local files at `path` may differ from the artifact of the source with this `spec`. */
function whyArtifactDiffers(spec: Json | undefined, repository: Repository, path: string): string | undefined {
  if (valueAt(spec, 'verify') && isInside(cacheFolder(), repository.path))
    return 'asks for a signature that Tideway does not check';
  const included = listAt(spec, 'include')
    .map((entry) => textAt(entry, 'toPath') || (textAt(entry, 'repository', 'name') ?? ''))
    .find((target) => overlap(target, path));
  return included === undefined ? undefined : `includes another repository at ${included}`;
}

function overlap(a: string, b: string): boolean {
  const [first, second] = [posix.join('/', a, '/'), posix.join('/', b, '/')];
  return first.startsWith(second) || second.startsWith(first);
}

/** Throws if a build has read a file that Flux leaves out of the artifact. A check does so only if that is known. */
export function refuseIgnored(
  files: readonly string[],
  { isIgnored, isDeclaredGit }: SourceFolder,
  context: LoadContext,
): void {
  const applies = context.options.live !== undefined || isDeclaredGit;
  const file = applies && files.find((path) => isIgnored(path) && kindOfPath(path) === 'file');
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

type Data = Record<string, string>;

/**
 * Returns the data of the ConfigMap or Secret that `valuesFrom` or `substituteFrom` names. Offline, it is `undefined`
 * if the object is encrypted or not in the input. On a deploy, it is what the object will hold after the run: a missing
 * optional object is empty, and any other missing or encrypted one throws.
 */
export async function referencedData(reference: Json, owner: Manifest, parent: ParentStack): Promise<Data | undefined> {
  // These references have no namespace field.
  const [kind, name] = [textAt(reference, 'kind'), textAt(reference, 'name')];
  const declared = referredTo({ kind, name }, owner, parent);
  const encrypted = declared && encryptedFieldOf(declared);
  if (!parent.context.options.live) return declared && !encrypted ? entriesOf(declared.body) : undefined;

  if ((kind !== 'Secret' && kind !== 'ConfigMap') || !name)
    throw sourceMissing('each reference to values needs a name, and the kind ConfigMap or Secret');
  const namespace = owner.namespace || parent.namespace;
  const what = `${kind} ${namespace}/${name}`;
  if (parent.cluster !== undefined && !declared)
    throw new UnreadSource('source-missing', `${what} is not in the input, and is in another cluster; declare it`);
  const read = parent.cluster === undefined ? parent.context.options.live.read : undefined;
  const live = await read?.(kind, namespace, name).catch((error: unknown) => {
    throw sourceMissing(`${what} could not be read: ${messageOf(error)}`);
  });
  const isWritten = declared && !isIgnoredByFlux(declared) && !(live && hasFluxPolicy(declared, 'ssa', 'IfNotPresent'));
  if (!isWritten && !live) {
    if (valueAt(reference, 'optional') === true) return {};
    throw sourceMissing(`${what} is neither in the cluster nor in a source that was read; create it first`);
  }
  const data = isWritten ? { ...entriesOfOthers(live), ...entriesOf(declared.body) } : entriesOf(live);
  if ((isWritten && encrypted) || findCiphertext(data))
    throw renderFailed(`it takes values from ${what}, which is encrypted with SOPS; decrypt that first`);
  return data;
}

function entriesOf(body: JsonObject | undefined): Data {
  const entries = (field: string): [string, string][] =>
    Object.entries(recordAt(body, field)).flatMap(([key, value]) =>
      typeof value === 'string' || value === null ? [[key, value ?? '']] : [],
    );
  const decode = (text: string): string => (body?.kind === 'Secret' ? Buffer.from(text, 'base64').toString() : text);
  return Object.fromEntries([
    ...entries('data').map(([key, value]) => [key, decode(value)] as const),
    ...entries('stringData'),
  ]);
}

/** The entries that another field manager wrote, which stay when Tideway applies the declared ones. */
function entriesOfOthers(live: JsonObject | undefined): Data {
  const metadata = recordAt(live, 'metadata') as LiveMetadata;
  const isOthers = (key: string): boolean =>
    entriesOwning(metadata, 'data', key).some(({ manager }) => manager !== MANAGER);
  return Object.fromEntries(Object.entries(entriesOf(live)).filter(([key]) => isOthers(key)));
}
