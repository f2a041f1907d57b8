import { hasStatus } from '../cluster/port.ts';
import { isHook } from '../deployers/tideway/hook-annotations.ts';
import { CRD } from '../kube/crd.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { cached } from '../model/collections.ts';
import { isPatch } from '../model/eno/patch.ts';
import type { KubeObject } from '../model/object.ts';
import { isCustom } from '../needs/builder/object-index.ts';
import type { Knowledge } from '../needs/find-needs.ts';
import { assess } from '../readiness/assess.ts';
import { BUILT_IN_RULES } from '../readiness/built-in-kinds.ts';
import type { StatusOutlook } from '../readiness/custom-resources.ts';
import { podsAdmitted } from '../readiness/pods.ts';
import { expressionsOf, outlookOf } from '../readiness/policy.ts';
import { ready, type Readiness } from '../readiness/readiness.ts';
import type { Requests } from './requests.ts';

/** `age` is the milliseconds since the object was written. */
export type Assessor = (live: LiveObject, age: number) => Readiness;

/** Says how each object's readiness is told. */
export interface Judge {
  /** Whether the object is ready once it exists, so that its metadata is all that needs reading. */
  isInstant(object: KubeObject): boolean;
  assessorOf(object: KubeObject): Promise<Assessor>;
  hasPods(live: LiveObject): boolean;
}

const EXISTS = ready('it exists');
const [DEFINITION_KIND, ...DEFINITION_GROUP] = CRD.split('.');

function checksOf(object: KubeObject, { rulesAbout }: Knowledge): ReturnType<typeof expressionsOf> {
  return expressionsOf(object, rulesAbout.get(object) ?? []);
}

export function isInstantUnder(knowledge: Knowledge): Judge['isInstant'] {
  return (object) => {
    const { readyWhen, failedWhen } = checksOf(object, knowledge);
    if (readyWhen.length + failedWhen.length > 0) return false;
    if (isPatch(object)) return true;
    // A claim that binds only for a pod, where none starts now, is as ready as it will get.
    if (knowledge.idleClaims.has(object)) return true;
    return !(isCustom(object) || object.type === 'Pod' || BUILT_IN_RULES.has(object.type));
  };
}

export function judgeOf(requests: Requests, knowledge: Knowledge): Judge {
  const outlooks = new Map<string, Promise<StatusOutlook>>();
  const isInstant = isInstantUnder(knowledge);
  return {
    isInstant,
    hasPods: podsAdmitted,
    async assessorOf(object) {
      if (isInstant(object)) return () => EXISTS;
      const checks = checksOf(object, knowledge);
      const key = `${object.cluster}|${object.type}|${object.version}`;
      const byStatus = isCustom(object) && checks.readyWhen.length === 0;
      const outlook = byStatus ? await cached(outlooks, key, () => readOutlook(requests, object)) : 'none';
      const policy = { ...checks, outlook, mustFinish: isHook(object) };
      return (live, age) => assess(live, policy, age);
    },
  };
}

async function readOutlook(requests: Requests, object: KubeObject): Promise<StatusOutlook> {
  const address = await requests.addressOf(object, 'any');
  const definition = { group: DEFINITION_GROUP.join('.'), kind: DEFINITION_KIND!, version: 'v1', type: CRD };
  try {
    const crd = await requests.get({ ...object, ...definition, name: `${address?.type.plural}.${object.group}` });
    return crd ? outlookOf(crd, object.version) : 'none';
  } catch (error) {
    if (hasStatus(error, 403)) return 'possible';
    throw error;
  }
}
