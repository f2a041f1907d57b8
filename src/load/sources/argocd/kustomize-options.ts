import { join } from 'node:path';
import { listAt, recordAt, textAt, textsAt, valueAt, type JsonObject } from '../../../model/json.ts';
import type { Folder } from '../../files/confine.ts';
import { kindOfPath } from '../../files/files.ts';
import { mapTexts } from '../../yaml/transform-values.ts';
import { imagesIn } from '../read-folder.ts';
import { expanderOf, type AppSource } from './application-source.ts';

/** What Argo CD would change in the kustomization before it builds. */
export function editsOf(part: AppSource, folder: Folder): JsonObject {
  const options = valueAt(part.source, 'kustomize');
  const expand = expanderOf(part);
  const isSet = (key: string): boolean => valueAt(options, key) === true;
  const pairs = mapTexts(recordAt(options, 'commonLabels'), expand);
  const annotations = recordAt(options, 'commonAnnotations');
  const labels = {
    pairs,
    includeSelectors: !isSet('labelWithoutSelector'),
    includeTemplates: isSet('labelIncludeTemplates'),
  };
  return {
    ...Object.fromEntries(
      ['namePrefix', 'nameSuffix', 'namespace'].map((key) => [key, textAt(options, key) || undefined]),
    ),
    images: textsAt(options, 'images').map((image) => keepingStarred(imageEdit(expand(image)), folder)),
    replicas: listAt(options, 'replicas').map((entry) => ({
      name: textAt(entry, 'name'),
      count: Number(valueAt(entry, 'count')),
    })),
    labels: Object.keys(recordAt(pairs)).length > 0 ? [labels] : [],
    commonAnnotations: isSet('commonAnnotationsEnvsubst') ? mapTexts(annotations, expand) : annotations,
    patches: [...listAt(options, 'patches')],
    components: textsAt(options, 'components').filter(
      (path) => !isSet('ignoreMissingComponents') || kindOfPath(join(folder.path, path)),
    ),
  };
}

/** `[old=]new[:tag][@digest]` */
function imageEdit(text: string): JsonObject {
  const cut = text.indexOf('=');
  const [tagged = '', digest] = text.slice(cut + 1).split('@');
  const colon = tagged.lastIndexOf(':');
  const [name, newTag] = colon > tagged.lastIndexOf('/') ? [tagged.slice(0, colon), tagged.slice(colon + 1)] : [tagged];
  return cut < 0 ? { name, newTag, digest } : { name: text.slice(0, cut), newName: name, newTag, digest };
}

/** In `kustomize edit set image`, a `*` keeps what the kustomization has. */
function keepingStarred(edit: JsonObject, folder: Folder): JsonObject {
  const existing = imagesIn(folder).find((entry) => textAt(entry, 'name') === edit.name);
  return Object.fromEntries(
    Object.entries(edit).map(([key, value]) => [key, value === '*' ? valueAt(existing, key) : value]),
  );
}
