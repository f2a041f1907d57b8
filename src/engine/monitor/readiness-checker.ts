import { hasStatus } from '../../cluster/port.ts';
import { isHook } from '../../deployers/tideway/hook-annotations.ts';
import { CRD } from '../../kube/crd.ts';
import { isCustom } from '../../kube/group-kind.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { withMaskedStatus } from '../../kube/secrets/mask-status.ts';
import { cached } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Needs } from '../../needs/find-needs.ts';
import { assess } from '../../readiness/assess.ts';
import { crdHintsOf, type CrdHints } from '../../readiness/crd-hints.ts';
import { podsAdmitted } from '../../readiness/pods.ts';
import { DEFAULT_POLICY } from '../../readiness/policy.ts';
import { maskedReadiness, ready, type Readiness } from '../../readiness/readiness.ts';
import type { Requests } from '../clients/requests.ts';
import type { PreparedRun } from '../prepare/prepared-run.ts';
import { expressionsUnder, isInstantUnder } from '../prepare/run-graph.ts';
import { maskerFor, maskerWith, sentenceMaskerFor } from '../prepare/run-maskers.ts';
import { secretsOfPod } from './log-tail.ts';

/** `age` is the milliseconds since the object was written. */
export type ReadinessCheck = (live: LiveObject, age: number) => Readiness;

export interface ReadinessChecker {
  /** Whether the object is ready once it exists, so that its metadata is all that needs reading. */
  isInstant(object: KubeObject): boolean;
  checkFor(object: KubeObject): Promise<ReadinessCheck>;
  hasPods(live: LiveObject): boolean;
}

const EXISTS = ready('it exists');
const [DEFINITION_KIND, ...DEFINITION_GROUP] = CRD.split('.');

export function createReadinessChecker(requests: Requests, needs: Needs): ReadinessChecker {
  const hints = new Map<string, Promise<CrdHints>>();
  const isInstant = isInstantUnder(needs);
  return {
    isInstant,
    hasPods: podsAdmitted,
    async checkFor(object) {
      if (isInstant(object)) return () => EXISTS;
      const checks = expressionsUnder(needs, object);
      const key = `${object.cluster}|${object.type}|${object.version}`;
      const byStatus = isCustom(object) && checks.readyWhen.length === 0 && !checks.healthCheck;
      const crd = byStatus ? await cached(hints, key, () => readCrdHints(requests, object)) : DEFAULT_POLICY.crd;
      const policy = { ...checks, crd, mustFinish: isHook(object) };
      return (live, age) => assess(live, policy, age);
    },
  };
}

async function readCrdHints(requests: Requests, object: KubeObject): Promise<CrdHints> {
  const address = await requests.addressOf(object, 'any');
  const definition = { group: DEFINITION_GROUP.join('.'), kind: DEFINITION_KIND!, version: 'v1', type: CRD };
  try {
    const crd = await requests.get({ ...object, ...definition, name: `${address?.type.plural}.${object.group}` });
    return crd ? crdHintsOf(crd, object.version) : DEFAULT_POLICY.crd;
  } catch (error) {
    if (hasStatus(error, 403)) return { status: 'possible' };
    throw error;
  }
}

/** Wraps a checker so that Secret values are masked wherever a reason quotes an object's status. */
export function withMaskedReasons(
  checker: ReadinessChecker,
  requests: Requests,
  prepared: PreparedRun,
): ReadinessChecker {
  return {
    ...checker,
    async checkFor(object): Promise<ReadinessCheck> {
      const assess = await checker.checkFor(object);
      if (checker.isInstant(object)) return assess;
      const own =
        object.type === 'Pod' ? await secretsOfPod(requests, object, object.home, object.body.spec) : undefined;
      const mask = own?.secrets.length ? maskerWith(prepared, own.secrets) : maskerFor(prepared);
      // A Secret that is missing now will exist when the pod runs, and its values are unknown.
      const knowsAllSecrets = !own?.hasUnreadable && !own?.hasMissing;
      return (live, age) => {
        const masked = withMaskedStatus(live, mask, knowsAllSecrets);
        const readiness = maskedReadiness(live, masked, (each) => assess(each, age));
        return { ...readiness, reason: sentenceMaskerFor(prepared)(readiness.reason) };
      };
    },
  };
}
