import { isHook } from '../deployers/tideway/hook-annotations.ts';
import { CRD, typeDefinedBy } from '../kube/crd.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { place } from '../kube/placement.ts';
import { withMaskedStatus } from '../kube/secrets/mask-status.ts';
import { maskerOf, sentenceMaskerOf } from '../kube/secrets/maskers.ts';
import { findConfig } from '../load/config/config.ts';
import { shippedRules } from '../load/config/shipped-rules.ts';
import { LoadMessages } from '../load/result/result.ts';
import { readDocuments, savedManifestsIn } from '../load/yaml/manifests.ts';
import { recordAt } from '../model/json.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import { InputError, throwIfAny } from '../model/problem.ts';
import type { Rule } from '../needs/rules/rule.ts';
import { rulesAbout } from '../needs/rules/selector.ts';
import { assess } from '../readiness/assess.ts';
import { crdHintsOf, type CrdHints } from '../readiness/crd-hints.ts';
import { expressionProblems, expressionsOf } from '../readiness/policy.ts';
import { maskedReadiness, type Readiness } from '../readiness/readiness.ts';
import { suggestedRule } from '../readiness/suggested-rule.ts';

interface ObjectHealth extends Readiness {
  readonly object: KubeObject;
  /** The rule to write if it is unverified. */
  readonly rule: string;
}

/** Judges the live objects that are saved in files, in the order in which they stand there. */
export async function healthOfFiles(paths: readonly string[], ruleFiles?: readonly string[]): Promise<ObjectHealth[]> {
  const messages = new LoadMessages();
  const documents = (await Promise.all(paths.map((path) => readDocuments(path, messages)))).flat();
  const manifests = documents.flatMap((document) => savedManifestsIn(document, messages));
  throwIfAny(messages.problems);
  const { rules } = findConfig({ paths: ['.', ...paths], rules: ruleFiles, namespace: '', follow: false }, messages);
  throwIfAny(messages.problems);
  if (manifests.length === 0) throw new InputError('the input holds no object');
  return healthOf(manifests, [...shippedRules(), ...rules]);
}

export function healthOf(manifests: readonly Manifest[], rules: readonly Rule[]): ObjectHealth[] {
  const objects = manifests.map((manifest) => place(manifest, { namespace: '' }, () => manifest.namespace !== ''));
  throwIfAny(objects.flatMap(expressionProblems));
  const definitions = new Map(objects.filter(({ type }) => type === CRD).map((crd) => [typeDefinedBy(crd), crd.body]));
  const secrets = objects.filter(({ type }) => type === 'Secret').map(({ body }) => body);
  const [mask, maskSentence] = [maskerOf(secrets), sentenceMaskerOf(secrets)];
  return objects.map((object) => {
    const definition = definitions.get(object.type);
    const hints = definition && crdHintsOf(definition, object.version);
    // A file does not show for how long an operator has been silent, so a status that may come is awaited.
    const crd: CrdHints = { ...hints, status: hints?.status === 'none' ? 'none' : 'expected' };
    const policy = { ...expressionsOf(object, rulesAbout(object, rules)), crd, mustFinish: isHook(object) };
    const live = { ...object.body, metadata: recordAt(object.body, 'metadata') } as LiveObject;
    const masked = withMaskedStatus(live, mask);
    const { state, reason } = maskedReadiness(live, masked, (each) => assess(each, policy, Infinity));
    return { object, state, reason: maskSentence(reason), rule: maskSentence(suggestedRule(object, masked)) };
  });
}
