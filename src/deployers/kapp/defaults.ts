import { CRD, typeDefinedBy } from '../../kube/crd.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { parseRule, type ChangeRule, type Ordering } from './rules.ts';

const GROUP = 'change-groups.kapp.k14s.io/';

/** kapp compares exact versions. It lists StorageClass under a version that does not exist, so that never matches. */
const POD_RELATED = new Set([
  ...['ResourceQuota', 'LimitRange', 'ServiceAccount', 'Secret', 'ConfigMap'].map((kind) => `v1/${kind}`),
  ...['networking.k8s.io/v1/NetworkPolicy', 'policy/v1beta1/PodSecurityPolicy', 'policy/v1beta1/PodDisruptionBudget'],
  ...['v1alpha1', 'v1beta1', 'v1'].map((version) => `scheduling.k8s.io/${version}/PriorityClass`),
  ...['v1alpha1', 'v1beta1'].map((version) => `node.k8s.io/${version}/RuntimeClass`),
]);

export function defaultOrdering(object: KubeObject): Ordering {
  const { type, kind, group, namespace, name } = object;
  const isRbac = group === 'rbac.authorization.k8s.io';
  const isBinding = isRbac && kind.endsWith('Binding');
  const isStorage = type === 'PersistentVolume' || type === 'PersistentVolumeClaim';
  const isPodRelated = POD_RELATED.has(`${textAt(object.body, 'apiVersion')}/${kind}`);
  const isPackage = type === 'App.kappctrl.k14s.io' || type === 'PackageInstall.packaging.carvel.dev';
  const optsIn = !('kapp.k14s.io/disable-default-change-group-and-rules' in object.annotations);

  const groups = [
    type === CRD && 'crds',
    type === CRD && `crds-${typeDefinedBy(object)}`,
    type === 'Namespace' && `namespaces-${name}`,
    isStorage && 'storage',
    isRbac && 'rbac',
    isRbac && !isBinding && 'rbac-roles',
    isPodRelated && 'pod-related',
    isPackage && 'packages',
  ];
  const required = [
    isCustom(object) && `upsert after upserting crds-${type}`,
    namespace !== '' && `upsert after upserting namespaces-${namespace}`,
  ];
  const optional = [
    isCustom(object) ? 'delete before deleting crds' : type !== CRD && 'delete after deleting crds',
    type === 'ServiceAccount' && `delete before deleting namespaces-${namespace}`,
    isBinding && 'upsert after upserting rbac-roles',
    (isRbac || type === 'ServiceAccount') && 'upsert before upserting packages',
    (isRbac || type === 'ServiceAccount') && 'delete after deleting packages',
  ];
  const isOther = namespace !== '' && !isRbac && !isStorage && !isPodRelated;
  const always = isOther ? ['rbac', 'storage', 'pod-related'].map((first) => `upsert after upserting ${first}`) : [];
  return {
    groups: groups.flatMap((suffix) => (suffix ? GROUP + suffix : [])),
    rules: [...rulesOf(optsIn ? required : [], false), ...rulesOf([...(optsIn ? optional : []), ...always], true)],
  };
}

function rulesOf(texts: readonly (string | false)[], optional: boolean): ChangeRule[] {
  return texts.flatMap((text) => {
    if (!text) return [];
    return parseRule(text.replace(/\S+$/, `${GROUP}$&`), { optional, because: `By default, kapp says "${text}".` });
  });
}
