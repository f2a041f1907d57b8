import { join } from 'node:path';
import { applyMergePatch } from '../../../kube/merge-patch.ts';
import {
  listAt,
  recordAt,
  textAt,
  textsAt,
  toJsonText,
  toYamlText,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../model/json.ts';
import type { Manifest } from '../../../model/object.ts';
import type { LoadContext } from '../../context/load-context.ts';
import { kustomizationIn } from '../../files/detect-renderer.ts';
import { kindOfPath } from '../../files/files.ts';
import { buildOverlay, renderOverlay } from '../../render/kustomize/render-overlay.ts';
import { readParts } from '../../result/omissions.ts';
import {
  joinContents,
  LoadMessages,
  owningFiles,
  renderFailed,
  sourceMissing,
  type Content,
} from '../../result/result.ts';
import { withBody } from '../../yaml/manifests.ts';
import { filesOwnedBy, imagesIn, readFolder } from '../read-folder.ts';
import type { LoadedSource, ParentStack } from '../source.ts';
import { postBuild } from './post-build.ts';
import { clusterOf, folderOf, refuseIgnored, type SourceFolder } from './source-ref.ts';

export async function readKustomization(owner: Manifest, parent: ParentStack): Promise<LoadedSource> {
  const spec = valueAt(owner.body, 'spec');
  const source = await folderOf(valueAt(spec, 'sourceRef'), textAt(spec, 'path') ?? '.', owner, parent);
  const { folder, repository } = source;

  const built = await owningFiles(
    () => filesOwnedBy(folder),
    () => build(source, editsIn(spec, source), owner, parent.context),
  );

  const messages = new LoadMessages(built.messages);
  const destination = { namespace: textAt(spec, 'targetNamespace') || 'default', cluster: clusterOf(owner, parent) };
  // A Kustomization often declares its own variables. Those that need no substitution themselves can be used at once.
  const constants = built.manifests.filter(
    ({ kind, body }) => (kind === 'ConfigMap' || kind === 'Secret') && !/\$[${]/.test(toJsonText(body)),
  );
  const above = [{ ...destination, manifests: constants }, ...parent.above];
  const substituted = await owningFiles(
    () => built.files,
    () => {
      refuseIgnored(built.files, source, parent.context);
      return postBuild(built.manifests, owner, { ...parent, above }, messages);
    },
  );
  const manifests = withCommonMetadata(substituted, owner, messages);
  return { manifests, files: built.files, messages, deployer: 'flux', ...destination, repositories: [repository] };
}

function editsIn(spec: Json | undefined, { folder }: SourceFolder): JsonObject {
  const mayBeMissing = valueAt(spec, 'ignoreMissingComponents') === true;
  const images = listAt(spec, 'images');
  const edits = {
    namespace: textAt(spec, 'targetNamespace'),
    namePrefix: textAt(spec, 'namePrefix'),
    nameSuffix: textAt(spec, 'nameSuffix'),
    patches: patchesIn(spec),
    images: images.length > 0 ? mergeImages(imagesIn(folder), images) : [],
    components: textsAt(spec, 'components').filter((path) => !mayBeMissing || kindOfPath(join(folder.path, path))),
  };
  return Object.fromEntries(Object.entries(edits).filter(([, edit]) => edit?.length));
}

/** Where there is no kustomization, Flux makes one of every YAML file and every overlay that it finds. */
async function build(
  { folder, isIgnored }: SourceFolder,
  edits: JsonObject,
  owner: Manifest,
  context: LoadContext,
): Promise<Content> {
  const own = kustomizationIn(folder.path);
  if (own && !isIgnored(own)) return renderOverlay(folder, edits, context);
  const overlays: string[] = [];
  const enters = (path: string): boolean => {
    const file = kustomizationIn(path);
    return !(file && !isIgnored(file) && overlays.push(path));
  };
  const plain = readFolder(folder, { enters, takes: (file) => /\.ya?ml$/.test(file) && !isIgnored(file) }, context);
  const stray = context.options.live && plain.messages.assumed.find(({ code }) => code === 'not-a-manifest');
  if (stray) {
    const remedy = 'correct it, or list it in .sourceignore';
    throw renderFailed(`Flux fails on ${stray.origin?.file}, which holds no manifest; ${remedy}`);
  }
  const rendered = overlays.map((path) => renderOverlay({ ...folder, path }, {}, context));
  const reads = plain.manifests.length > 0 ? [Promise.resolve(plain), ...rendered] : rendered;
  const { parts, omitted } = await readParts(reads, owner, context.options);
  const content = joinContents([...new Set([plain, ...parts]), omitted]);
  if (Object.keys(edits).length === 0) return content;
  if (own) throw sourceMissing(`its source ignores ${context.show(own)}; remove the file or the pattern`);
  return buildOverlay(folder, edits, context, { objects: content });
}

/** The patches of a Kustomization or a post-renderer, with those in the fields of older API versions. */
export function patchesIn(spec: Json | undefined): Json[] {
  const inline = listAt(spec, 'patchesStrategicMerge').map((patch) => ({ patch: toYamlText(patch) }));
  const operations = listAt(spec, 'patchesJson6902').map((entry) => ({
    target: valueAt(entry, 'target'),
    patch: toYamlText(valueAt(entry, 'patch')),
  }));
  return [...listAt(spec, 'patches'), ...inline, ...operations];
}

/** Flux merges an image into the kustomization's entry of that name, and takes a tag and a digest as one field. */
function mergeImages(existing: readonly Json[], added: readonly Json[]): JsonObject[] {
  const images = new Map<string | undefined, JsonObject>();
  for (const image of added) {
    const [name, newName, newTag, digest] = ['name', 'newName', 'newTag', 'digest'].map(
      (key) => textAt(image, key) || undefined,
    );
    const base = images.get(name) ?? recordAt(existing.find((entry) => textAt(entry, 'name') === name) ?? image);
    images.set(name, { ...base, ...(newName && { newName }), ...((newTag || digest) && { newTag, digest }) });
  }
  return [...images.values()];
}

export function withCommonMetadata(
  manifests: readonly Manifest[],
  owner: Manifest,
  messages: LoadMessages,
): Manifest[] {
  const metadata = recordAt(owner.body, 'spec', 'commonMetadata');
  if (Object.keys(metadata).length === 0) return [...manifests];
  return manifests.flatMap((manifest) => withBody(manifest, applyMergePatch(manifest.body, { metadata }), messages));
}
