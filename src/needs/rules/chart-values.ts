import { loadAll, YAMLException } from 'js-yaml';
import { HELM_RELEASE } from '../../kube/gitops-types.ts';
import { KUBECTL_SCHEMA } from '../../kube/yaml-scalars.ts';
import { isRecord, listAt, textAt, valueAt, type Json } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { chartSourcesOf } from './installers.ts';

/** What one HelmRelease, or one source of an Application, gives its chart. */
interface ChartValues {
  /** Returns what the manifest itself sets at a path such as `crds.enabled`, or `undefined`. */
  at(path: string): Json | undefined;
  /** Whether further values come from files, ConfigMaps or Secrets. */
  readonly hasMore: boolean;
}

/** `isChart` picks among the sources of an Application. Values that are not YAML give `undefined`. */
export function chartValuesOf(installer: KubeObject, isChart: (name: string) => boolean): ChartValues | undefined {
  const spec = valueAt(installer.body, 'spec');
  if (installer.type === HELM_RELEASE) {
    const more = [...listAt(spec, 'valuesFrom'), ...listAt(spec, 'chart', 'spec', 'valuesFiles')];
    return { at: (path) => valueAt(spec, 'values', ...path.split('.')), hasMore: more.length > 0 };
  }
  const helm = valueAt(chartSourcesOf(installer).find(({ chart }) => isChart(chart))?.source, 'helm');
  // Argo CD ignores `values` beside `valuesObject`, and parameters win over both.
  const object = valueAt(helm, 'valuesObject');
  const documents = isRecord(object) ? [object] : documentsIn(textAt(helm, 'values') ?? '');
  if (!documents) return undefined;
  const at = (path: string): Json | undefined => {
    const stated = documents.map((values) => valueAt(values, ...path.split('.')));
    const set = listAt(helm, 'parameters').map((parameter) => parameterAt(parameter, path));
    return [...stated, ...set].findLast((value) => value !== undefined);
  };
  return { at, hasMore: listAt(helm, 'valueFiles').length > 0 };
}

function documentsIn(text: string): Json[] | undefined {
  try {
    return loadAll(text, { schema: KUBECTL_SCHEMA, json: true }) as Json[];
  } catch (error) {
    if (error instanceof YAMLException) return undefined;
    throw error;
  }
}

/** A parameter below the path shows that there is a map or a list, and not what else it holds. */
function parameterAt(parameter: Json, path: string): Json | undefined {
  const name = textAt(parameter, 'name') ?? '';
  if (name !== path) return name.startsWith(`${path}.`) || name.startsWith(`${path}[`) ? {} : undefined;
  const value = valueAt(parameter, 'value') ?? '';
  const isTyped = typeof value === 'string' && valueAt(parameter, 'forceString') !== true;
  return isTyped && /^(true|false|null|0|-?[1-9]\d*)$/i.test(value) ? (JSON.parse(value.toLowerCase()) as Json) : value;
}
