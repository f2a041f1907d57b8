import { basename, posix } from 'node:path';
import { applyMergePatch } from '../../../kube/merge-patch.ts';
import { cached } from '../../../model/collections.ts';
import { fromJsonText, listAt, recordAt, textAt, toJsonText, type JsonObject } from '../../../model/json.ts';
import type { Manifest } from '../../../model/object.ts';
import type { Capabilities } from '../../config/load-options.ts';
import type { LoadContext } from '../../context/load-context.ts';
import type { Folder } from '../../files/confine.ts';
import { kustomizationIn } from '../../files/detect-renderer.ts';
import { programPath } from '../../programs/run-program.ts';
import {
  InvalidSource,
  joinContents,
  LoadMessages,
  owningFiles,
  UnreadSource,
  type Content,
} from '../../result/result.ts';
import { parseSharedDocuments, parseSharedValue } from '../../yaml/documents.ts';
import { manifestsIn } from '../../yaml/manifests.ts';
import { invalidOutput, maskedFailure, secretsOfOverlay } from '../render-errors.ts';
import { nameIn, OverlayFiles } from './overlay-files.ts';

const ORIGIN = 'config.kubernetes.io/origin';
/** Two revisions that render alike share their bodies, and are then quick to compare. */
const stripped = new WeakMap<JsonObject, JsonObject>();

/**
 * Builds a folder. Of `edits`, lists are added to those of its kustomization, and other fields replace its own.
 * `capabilities` replace those that its `helmCharts` state.
 */
export function renderOverlay(
  folder: Folder,
  edits: JsonObject,
  context: LoadContext,
  capabilities: Partial<Capabilities> = {},
): Promise<Content> {
  return context.once(['kustomize', folder, edits, capabilities], () =>
    buildOverlay(folder, edits, context, { capabilities }),
  );
}

/** Given `objects` that have been read already, it applies `edits` to those. `folder` must then hold no kustomization. */
export function buildOverlay(
  folder: Folder,
  edits: JsonObject,
  context: LoadContext,
  { objects, capabilities }: { objects?: Content; capabilities?: Partial<Capabilities> },
): Promise<Content> {
  const overlay = new OverlayFiles(context, capabilities);
  const { omissions } = overlay;
  const top = { ...folder, mount: 'repository' };
  const run = async (): Promise<Content> => {
    const resources = objects ? { resources: [overlay.addObjects(top, 'objects', objects)] } : {};
    await overlay.addFolder(top, (kustomization) =>
      edited(edited(kustomization, resources), { ...edits, buildMetadata: ['originAnnotations'] }),
    );
    overlay.writeKustomizations();
    const program = programPath('kustomize', 'kubectl');
    const args = [basename(program).startsWith('kubectl') ? 'kustomize' : 'build', nameIn(top)];
    const output = await overlay.sandbox.render(program, args, { GIT_ALLOW_PROTOCOL: 'none' }).catch((error) => {
      if (omissions.causes.length > 0) throw omissions.explain(error);
      const [lacking] = overlay.unreadInCharts;
      if (lacking && error instanceof InvalidSource) {
        throw new UnreadSource(lacking.code, `it does not build with what was read. ${lacking.message.slice(0, -1)}`);
      }
      throw maskedFailure(error, overlay.files, () => secretsOfOverlay(overlay.sandbox, edits, context), context);
    });

    const at = { file: context.show(kustomizationIn(folder.path) ?? folder.path), line: 1 };
    const omitted = omissions.content(`The overlay ${context.show(folder.path)}`, at);
    const { messages } = joinContents([...overlay.generated.values(), omitted]);
    const own = new LoadMessages();
    const manifests = parseSharedDocuments(output, '', own).flatMap(({ value }) => {
      const stated = parseSharedValue(textAt(value, 'metadata', 'annotations', ORIGIN) ?? '');
      const name = posix.join(nameIn(top), textAt(stated, 'path') ?? textAt(stated, 'configuredIn') ?? '');
      const path = overlay.sandbox.paths.get(name) ?? kustomizationIn(folder.path) ?? folder.path;
      const candidates = overlay.generated.get(name) ?? (textAt(stated, 'path') ? context.found(path) : undefined);
      const base = baseOf(recordAt(value), candidates?.manifests ?? []);
      const origin = base?.origin ?? { file: context.show(path), line: 1 };
      const lineOf = base?.lineOf ?? ((): number => origin.line);
      const body = cached(stripped, recordAt(value), () => withoutOrigin(recordAt(value)));
      return manifestsIn({ value: body, origin, lineOf, template: base?.template }, own);
    });
    const [problem] = own.problems;
    if (problem) throw invalidOutput(`what ${problem.file}:${problem.line} becomes`, problem, overlay.files, context);
    omissions.requireSome(manifests);
    return { manifests, files: [...overlay.files, ...omitted.files], messages };
  };
  return owningFiles(() => overlay.files, run);
}

function edited(kustomization: JsonObject, edits: JsonObject): JsonObject {
  const lists = Object.entries(edits).flatMap(([key, added]) => {
    if (!Array.isArray(added)) return [];
    // A second entry for an image or a workload takes the place of the first.
    const isReplaced = (name?: string): boolean =>
      name !== undefined && added.some((entry) => textAt(entry, 'name') === name);
    const kept = listAt(kustomization, key).filter(
      (entry) => !isReplaced(textAt(entry, 'name')) && !added.includes(entry),
    );
    return [[key, [...kept, ...(fromJsonText(toJsonText(added)) as [])]]];
  });
  return applyMergePatch(kustomization, { ...edits, ...(Object.fromEntries(lists) as JsonObject) });
}

/** The manifest that an object was made from. Overlays add to a name at either end. */
function baseOf(body: JsonObject, manifests: readonly Manifest[]): Manifest | undefined {
  const name = textAt(body, 'metadata', 'name') ?? '';
  const ofKind = manifests.filter(({ kind }) => kind === body.kind);
  const named = ofKind.filter((manifest) => name.includes(manifest.name)).sort((a, b) => b.name.length - a.name.length);
  const isSame = (manifest: Manifest): boolean =>
    manifest.name === name && manifest.namespace === textAt(body, 'metadata', 'namespace');
  return named.find(isSame) ?? named[0] ?? ofKind[0];
}

function withoutOrigin(body: JsonObject): JsonObject {
  const others = Object.keys(recordAt(body, 'metadata', 'annotations')).filter((key) => key !== ORIGIN);
  return applyMergePatch(body, { metadata: { annotations: others.length > 0 ? { [ORIGIN]: null } : null } });
}
