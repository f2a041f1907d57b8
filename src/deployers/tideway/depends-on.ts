import type { Reason } from '../../model/graph.ts';
import { annotationList, annotationPlace, keyOf, type KubeObject } from '../../model/object.ts';

export const DEPENDS_ON = 'config.kubernetes.io/depends-on';
export const DEPENDS_ON_SYNTAX = 'GROUP/KIND/NAME or GROUP/namespaces/NAMESPACE/KIND/NAME';

const REFERENCE = /^([^/]*)\/(?:namespaces\/([^/]+)\/)?([^/]+)\/([^/]+)$/;

/** The entries of the annotation, each with the key that it names if it can be read. */
export function dependenciesOf(object: KubeObject): { text: string; key?: string }[] {
  return annotationList(object, DEPENDS_ON).map((text) => {
    const [, group = '', namespace = '', kind, name] = REFERENCE.exec(text) ?? [];
    return { text, key: kind && name && keyOf({ cluster: object.cluster, group, kind, namespace, name }) };
  });
}

export function dependsOnReason(object: KubeObject, text: string): Reason {
  const at = annotationPlace(object, DEPENDS_ON);
  return { kind: 'order', because: `It says depends-on: ${text}.`, imposedBy: 'author', at, objects: [object] };
}
