import { A_GUESS, type Guess } from '../../model/graph.ts';
import { anyOf, type Need } from '../../model/need.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { namesOf } from '../../model/phrases.ts';
import type { NeedsBuilder } from '../builder/needs-builder.ts';
import { installedBy, SUBSCRIPTION } from '../rules/installers.ts';

/** Most groups under these domains come with the cluster, with OLM or with the deployer. */
const PLATFORM_GROUP =
  /(^|\.)(openshift\.io|k8s\.io|coreos\.com|argoproj\.io|fluxcd\.io|metal3\.io|ovn\.org|cncf\.io|tideway\.dev)$/;
const COMMON_WORD = /^(io|com|org|dev|net|k8s|openshift|coreos|operators?|apps|config|cluster|security)$/;

/**
 * OLM installs an operator's CRDs at run time, so no manifest shows which Subscription brings a kind. This guesses that
 * one does: one whose package is named like the kind's group, or else any that no rule describes.
 */
export function subscriptionsBringing(
  builder: NeedsBuilder,
  object: KubeObject,
): Pick<Need, 'targets' | 'count' | 'state' | 'survives' | 'reason'> | undefined {
  if (
    object.group === 'operators.coreos.com' ||
    builder.rulesAbout.get(object)?.some(({ operator }) => operator === false)
  )
    return undefined;
  const undescribed = builder.index
    .ofType(SUBSCRIPTION)
    .filter((one) => one.cluster === object.cluster && !builder.isLeaving(one))
    .filter((one) => !builder.rulesAbout.get(one)?.some(({ provides }) => provides?.groups));
  const words = object.group.split(/[.-]/).filter((word) => !COMMON_WORD.test(word));
  const alike = undescribed.filter((one) =>
    installedBy(one)[0]
      ?.split('-')
      .some((word) => words.includes(word)),
  );
  const targets = alike.length > 0 || PLATFORM_GROUP.test(object.group) ? alike : undescribed;
  if (!targets[0]) return undefined;

  const which = targets.length === 1 ? nameOf(targets[0]) : `one of ${namesOf(targets, 3)}`;
  const guess: Guess = {
    claim: `Nothing in the input defines ${object.type}, so ${which} is taken to bring it.`,
    settle: `If it does, give it a rule with \`provides: {groups: [${object.group}]}\`. If the kind comes from outside the input, give ${object.kind} a rule with \`operator: false\`.`,
  };
  const because = `OLM may install the CRD of ${object.kind} with that operator.`;
  return { ...anyOf(targets, 'ready'), survives: true, reason: { kind: 'need', because, imposedBy: A_GUESS, guess } };
}
