import { maskedReadiness } from '../readiness/masked-readiness.ts';
import { withMaskedStatus } from '../kube/secrets/mask-status.ts';
import type { Assessor, Judge } from './judge.ts';
import { maskerFor, maskerWith, sentenceMaskerFor } from './masker.ts';
import type { Prepared } from './prepare/prepared.ts';
import type { Requests } from './requests.ts';
import { secretsOfPod } from './trouble/pod-secrets.ts';

/** The same judge, with the Secrets' values masked wherever a reason quotes an object's status. */
export function maskingJudge(judge: Judge, requests: Requests, prepared: Prepared): Judge {
  return {
    ...judge,
    async assessorOf(object): Promise<Assessor> {
      const assess = await judge.assessorOf(object);
      if (judge.isInstant(object)) return assess;
      const own =
        object.type === 'Pod' ? await secretsOfPod(requests, object, object.home, object.body.spec) : undefined;
      const mask = own?.secrets.length ? maskerWith(prepared, own.secrets) : maskerFor(prepared);
      // A Secret that is missing now will be there by the time that the pod runs.
      const knowsAllSecrets = !own?.hasUnreadable && !own?.hasMissing;
      return (live, age) => {
        const masked = withMaskedStatus(live, mask, knowsAllSecrets);
        const readiness = maskedReadiness(live, masked, (each) => assess(each, age));
        return { ...readiness, reason: sentenceMaskerFor(prepared)(readiness.reason) };
      };
    },
  };
}
