import { join } from 'node:path';
import {
  listAt,
  recordAt,
  textAt,
  textsAt,
  toJsonText,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../model/json.ts';
import { nameOf, type Manifest } from '../../../model/object.ts';
import { allRead, claiming, joinContents, type Content } from '../../content.ts';
import { kindOfPath } from '../../files.ts';
import { withBody } from '../../manifests.ts';
import { merged } from '../../merge.ts';
import type { Reading } from '../../reading.ts';
import { Remarks } from '../../remarks.ts';
import type { Folder } from '../../render/chart-files.ts';
import { editObjects, renderOverlay } from '../../render/kustomize.ts';
import { kustomizationIn } from '../../tools.ts';
import { readFolder } from '../folder.ts';
import { filesAt } from '../locate.ts';
import type { Site, Source } from '../source.ts';
import { clusterOf, dataOf, folderOf } from './references.ts';
import { substituteIn, type Variables } from './substitute.ts';

const SUBSTITUTE = 'kustomize.toolkit.fluxcd.io/substitute';

export async function readKustomization(owner: Manifest, site: Site): Promise<Source> {
  const spec = valueAt(owner.body, 'spec');
  const path = textAt(spec, 'path') ?? '.';
  const { folder, repository } = await folderOf(valueAt(spec, 'sourceRef'), path, owner, site);
  const owned = (): string[] => (folder.path === folder.repository ? [] : filesAt(folder.path));
  const built = await claiming(owned, () => build(folder, editsIn(spec, folder), site.reading));

  const remarks = new Remarks();
  remarks.add(built.remarks);
  const variables = valueAt(spec, 'postBuild') ? variablesOf(owner, site, remarks) : undefined;
  const metadata = recordAt(spec, 'commonMetadata');
  const manifests = built.manifests.flatMap((manifest) => {
    const isExempt = (manifest.annotations[SUBSTITUTE] ?? manifest.labels[SUBSTITUTE]) === 'disabled';
    const body = variables && !isExempt ? substituteIn(manifest.body, variables) : manifest.body;
    if (body === manifest.body && Object.keys(metadata).length === 0) return manifest;
    return withBody(manifest, merged(body, { metadata }), remarks);
  });
  const namespace = textAt(spec, 'targetNamespace') || 'default';
  return {
    manifests,
    files: built.files,
    remarks,
    deployer: 'flux',
    namespace,
    cluster: clusterOf(owner, site),
    repositories: [repository],
  };
}

function editsIn(spec: Json | undefined, folder: Folder): JsonObject {
  const inline = listAt(spec, 'patchesStrategicMerge').map((patch) => ({ patch: toJsonText(patch) }));
  const operations = listAt(spec, 'patchesJson6902').map((entry) => ({
    target: valueAt(entry, 'target'),
    patch: toJsonText(valueAt(entry, 'patch')),
  }));
  const mayBeMissing = valueAt(spec, 'ignoreMissingComponents') === true;
  const edits = {
    namespace: textAt(spec, 'targetNamespace'),
    namePrefix: textAt(spec, 'namePrefix'),
    nameSuffix: textAt(spec, 'nameSuffix'),
    patches: [...listAt(spec, 'patches'), ...inline, ...operations],
    images: [...listAt(spec, 'images')],
    components: textsAt(spec, 'components').filter((path) => !mayBeMissing || kindOfPath(join(folder.path, path))),
  };
  return Object.fromEntries(Object.entries(edits).filter(([, edit]) => edit?.length));
}

/** Where there is no kustomization, Flux makes one of every YAML file and every overlay that it finds. */
async function build(folder: Folder, edits: JsonObject, reading: Reading): Promise<Content> {
  if (kustomizationIn(folder.path)) return renderOverlay(folder, edits, reading);
  const overlays: string[] = [];
  const enters = (path: string): boolean => !(kustomizationIn(path) && overlays.push(path));
  const plain = readFolder(folder, { enters, takes: (file) => /\.ya?ml$/.test(file) }, reading);
  const rendered = overlays.map((path) => renderOverlay({ ...folder, path }, {}, reading));
  const content = joinContents([plain, ...(await allRead(rendered, ({ files }) => files))]);
  return Object.keys(edits).length > 0 ? editObjects(content, folder, edits, reading) : content;
}

function variablesOf(owner: Manifest, site: Site, remarks: Remarks): Variables {
  const postBuild = valueAt(owner.body, 'spec', 'postBuild');
  const values = new Map<string, string>();
  let arePartial = false;
  for (const reference of listAt(postBuild, 'substituteFrom')) {
    const data = dataOf(reference, owner, site);
    for (const [name, value] of Object.entries(data ?? {})) values.set(name, value.replaceAll('\n', ''));
    if (data) continue;
    arePartial = true;
    const holder = `${textAt(reference, 'kind')} ${textAt(reference, 'name')}`;
    const message = `${holder} is encrypted or not in the input, so ${nameOf(owner)} keeps its variables as they are written.`;
    remarks.assumed.push({ code: 'unknown-values', message, origin: owner.origin });
  }
  for (const [name, value] of Object.entries(recordAt(postBuild, 'substitute'))) {
    values.set(name, typeof value === 'string' ? value.replaceAll('\n', '') : toJsonText(value ?? ''));
  }
  return { values, arePartial };
}
