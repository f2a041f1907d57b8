import { A_GUESS, type Guess } from '../../model/graph.ts';
import { listAt, textAt } from '../../model/json.ts';
import { anyOf, type Need } from '../../model/need.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { namesOf } from '../../model/phrases.ts';
import type { NeedsBuilder } from '../builder/needs-builder.ts';
import { installedBy, SUBSCRIPTION } from '../rules/installers.ts';
import type { Rule } from '../rules/rule.ts';
import { groupsProvidedBy } from '../rules/selector.ts';

type KindSource = Pick<Need, 'targets' | 'count' | 'state' | 'survives' | 'reason'>;

/** Lists the ClusterServiceVersions of the input that own an object's kind, and so run its operator. */
export function serviceVersionsOwning({ index }: NeedsBuilder, object: KubeObject): KubeObject[] {
  return index
    .ofType('ClusterServiceVersion.operators.coreos.com')
    .filter(
      ({ cluster, body }) =>
        cluster === object.cluster &&
        listAt(body, 'spec', 'customresourcedefinitions', 'owned').some(
          (crd) => textAt(crd, 'kind') === object.kind && textAt(crd, 'name')?.replace(/^[^.]*\./, '') === object.group,
        ),
    );
}

/** A ClusterServiceVersion installs no CRD itself, but it shows which ones the Subscription to its package brings. */
export function subscriptionsKnownToBring(builder: NeedsBuilder, object: KubeObject): KindSource | undefined {
  for (const version of serviceVersionsOwning(builder, object)) {
    const targets = subscriptionsBeside(builder, object).filter((subscription) => {
      const [name] = installedBy(subscription);
      return (
        textAt(subscription.body, 'spec', 'startingCSV') === version.name ||
        version.name.startsWith(`${name}.`) ||
        `operators.coreos.com/${name}.${subscription.namespace}` in version.labels
      );
    });
    if (targets.length === 0) continue;
    const because = `OLM installs the CRD of ${object.kind} with that package, as ${nameOf(version)} shows.`;
    return { ...anyOf(targets, 'ready'), survives: true, reason: { kind: 'need', because, imposedBy: 'OLM' } };
  }
  return undefined;
}

function subscriptionsBeside(builder: NeedsBuilder, object: KubeObject): KubeObject[] {
  return builder.index.ofType(SUBSCRIPTION).filter((one) => one.cluster === object.cluster && !builder.isLeaving(one));
}

/** Most groups under these domains come with the cluster, with OLM or with the deployer. */
const PLATFORM_GROUP =
  /(^|\.)(openshift\.io|k8s\.io|coreos\.com|argoproj\.io|fluxcd\.io|metal3\.io|ovn\.org|cncf\.io|tideway\.dev)$/;
const COMMON_WORD = /^(io|com|org|dev|net|k8s|openshift|coreos|operators?|apps|config|cluster|security)$/;

/**
 * OLM installs an operator's CRDs at run time, so no manifest shows which Subscription brings a kind. This guesses that
 * one does: one whose package is named like the kind's group, or else any that no rule describes.
 */
export function subscriptionsBringing(builder: NeedsBuilder, object: KubeObject): KindSource | undefined {
  if (
    object.group === 'operators.coreos.com' ||
    builder.rulesAbout.get(object)?.some(({ operator }) => operator === false)
  )
    return undefined;
  const rulesOf = (one: KubeObject): Rule[] =>
    (builder.rulesAbout.get(one) ?? []).filter((rule) => groupsProvidedBy(one, rule).length > 0);
  // A package may have gained a group since the catalog was read, so only the user's own rule is the last word.
  const open = subscriptionsBeside(builder, object).filter((one) =>
    rulesOf(one).every(({ source }) => source === 'shipped'),
  );
  const undescribed = open.filter((one) => rulesOf(one).length === 0);
  const words = object.group.split(/[.-]/).filter((word) => !COMMON_WORD.test(word));
  const alike = open.filter((one) =>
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
