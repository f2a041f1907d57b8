import { KEEP } from '../deployers/tideway/annotations.ts';
import { CRD } from '../kube/crd.ts';
import { adviseFlags, type Advise } from '../model/advice.ts';
import { distinct, groupBy } from '../model/collections.ts';
import { fullNameOf, nameOf } from '../model/object.ts';
import { listed, listedUpTo, namesOf } from '../model/phrases.ts';
import { isContainer, type DeletionCause, type KeepReason, type Refusal, type Unlisted } from './deletion-policy.ts';
import type { Entry } from './entry.ts';

const MOST_NAMED = 5;

/** Returns a clause that says why an object is not deleted. A refusal ends with advice. */
export function describeReason(
  reason: KeepReason | Refusal,
  { object }: Entry,
  cause: DeletionCause,
  advise: Advise = adviseFlags,
): string {
  const doing = DOING[cause];
  const orKeep = cause === 'prune' || cause === 'teardown' ? `, or annotate it with ${KEEP}=true` : '';
  switch (reason.code) {
    case 'annotation':
      return `it is marked ${reason.annotation}`;
    case 'held':
      return reason.why;
    case 'shared':
      return 'it may be shared, and is only ever created';
    case 'source-setting':
      return `${nameOf(reason.owner)} leaves it (${reason.setting})`;
    case 'still-declared':
      return `it is the same object as ${fullNameOf(reason.as)}, which stays`;
    case 'takes-kept': {
      const what = `${nameOf(reason.object)}, which ${reason.annotation ? `is marked ${reason.annotation}` : 'stays'}`;
      return isContainer(object) ? `it holds ${what}` : `${doing} would also delete ${what}`;
    }
    case 'needs-allow-delete': {
      const others = reason.objects.filter((each) => each !== object);
      const losses = [
        ...(others.length < reason.objects.length ? ['loses what it holds'] : []),
        ...(others.length > 0 ? [`also deletes ${namesOf(others, MOST_NAMED)}`] : []),
      ];
      const kinds = distinct(reason.objects.map(({ kind }) => kind));
      return `${doing} ${listed(losses)}. ${advise({ code: 'allow-delete', kinds })}${orKeep}.`;
    }
    case 'needs-force': {
      const names = reason.objects.slice(0, MOST_NAMED).map(object.type === CRD ? fullNameOf : nameOf);
      const more = reason.objects.length > MOST_NAMED ? ` and ${reason.objects.length - MOST_NAMED} more` : '';
      const remedy = `${advise({ code: 'force' })}, or annotate it with ${KEEP}=true.`;
      return `it holds what is not this stack's to delete: ${names.join(', ')}${more}. ${remedy}`;
    }
    case 'unknown':
      return `what would go with it is unknown, since ${describeUnlisted(reason.unlisted)}.`;
  }
}

const DOING: Readonly<Record<DeletionCause, string>> = {
  prune: 'deleting it',
  teardown: 'deleting it',
  recreate: 'making it again',
  hook: 'deleting the hook',
  patch: 'the Patch that deletes it',
  reclaim: 'changing the reclaim policy of a Released volume',
  'scale-down': 'scaling it down',
};

export function describeUnlisted(unlisted: readonly Unlisted[]): string {
  const clauses = [...groupBy(unlisted, ({ why }) => why)].map(([why, members]) => {
    const names = distinct(members.map(({ what }) => what));
    const what = listedUpTo(names, MOST_NAMED);
    if (why === 'not-served') return `no version of ${what} is served`;
    return why === 'forbidden' ? `you may not list ${what}` : `the server cannot list ${what}`;
  });
  return listed(clauses);
}
