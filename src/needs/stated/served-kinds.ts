// The needs of an object on kinds other than its own, such as those that an unread chart renders.
import { BUILT_IN_TYPES } from '../../kube/built-in-types.ts';
import { CRD } from '../../kube/crd.ts';
import { APPLICATION } from '../../kube/gitops-types.ts';
import { parseGroupKind } from '../../kube/group-kind.ts';
import { distinct } from '../../model/collections.ts';
import { textAt, textsAt } from '../../model/json.ts';
import { anyOf, type Need } from '../../model/need.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { guessAbout, provided, restingOn, type NeedsBuilder } from '../builder/needs-builder.ts';
import { destinationOf } from '../rules/installers.ts';
import type { Rule } from '../rules/rule.ts';
import { namesFrom } from '../rules/selector.ts';

export function servedKindNeeds(builder: NeedsBuilder, stated: Omit<Need, 'targets' | 'count'>, rule: Rule): void {
  const { subject, reason } = stated;
  if (builder.isRead(subject) || skipsMissingKinds(subject)) return;
  const isAtHand = (object: KubeObject): boolean =>
    object !== subject && !builder.isLeaving(object) && destinationOf(object) === destinationOf(subject);
  const need = { ...stated, role: 'other-kind', survives: true } as const;

  for (const type of kindsNeededBy(rule, subject)) {
    const { group, kind } = parseGroupKind(type);
    if (BUILT_IN_TYPES.some((builtIn) => builtIn.kind === kind && (group === '' || builtIn.group === group))) continue;
    const definitions = builder.index.ofType(CRD).filter((crd) => defines(crd, group, kind) && isAtHand(crd));
    const installers = builder.provisions
      .ofKind({ cluster: subject.cluster, group, kind, type })
      .filter(({ provider }) => group !== '' && isAtHand(provider));
    if (definitions.length > 0) {
      const guess = reason.guess ?? guessAbout([{ provider: subject, rule }]);
      builder.need({ ...need, ...anyOf(definitions, 'ready'), reason: { ...reason, guess } });
    } else if (installers[0]) {
      const { provider } = installers[0];
      const because = `${reason.because} ${nameOf(provider)} installs the CRD of ${kind}.`;
      const guess = guessAbout([{ provider: subject, rule }]) ?? guessAbout(installers);
      const mutual = needsKindOf(builder, provider, subject) ? crdsMayComeFirst(provider, subject) : undefined;
      builder.need({
        ...need,
        ...provided(installers),
        survives: true,
        reason: restingOn(installers[0].rule, { ...reason, because, guess: guess ?? mutual }),
      });
    }
  }
}

function kindsNeededBy({ needs }: Rule, subject: KubeObject): string[] {
  return distinct([...(needs?.served ?? []), ...(needs?.servedFrom ? namesFrom(needs.servedFrom, subject) : [])]);
}

/** A kind that is given without a group may be in any. */
function defines({ body }: KubeObject, group: string, kind: string): boolean {
  return textAt(body, 'spec', 'names', 'kind') === kind && (group === '' || textAt(body, 'spec', 'group') === group);
}

/** Such an Application applies the rest of its chart, and can be Healthy without the objects that it could not write. */
function skipsMissingKinds({ type, body }: KubeObject): boolean {
  const options = textsAt(body, 'spec', 'syncPolicy', 'syncOptions');
  return type === APPLICATION && options.includes('SkipDryRunOnMissingResource=true');
}

function needsKindOf(builder: NeedsBuilder, user: KubeObject, installer: KubeObject): boolean {
  return (builder.rulesAbout.get(user) ?? [])
    .flatMap((rule) => kindsNeededBy(rule, user))
    .flatMap((type) => builder.provisions.ofKind({ cluster: user.cluster, type, ...parseGroupKind(type) }))
    .some(({ provider }) => provider === installer);
}

/** Helm installs a crds/ folder even if it then fails on an unknown kind, which lets two such charts converge. */
function crdsMayComeFirst(provider: KubeObject, subject: KubeObject): Need['reason']['guess'] {
  return {
    claim: `${nameOf(provider)} needs a kind of ${nameOf(subject)} too, and is taken to install no CRD before it has that.`,
    settle: 'Have both charts read with `tideway fetch`.',
  };
}
