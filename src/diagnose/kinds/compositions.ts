import { listAt, textAt, valueAt } from '../../model/json.ts';
import { identityIn } from '../../model/object.ts';
import { suspensionCauses, until, type Explainer, type StuckCause } from '../causes/cause.ts';
import { inspect } from '../causes/repairs.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { quoted } from '../live/masking.ts';
import { unmet } from '../live/object-state.ts';
import { isTerminating, type ExistingObject } from '../live/observed-object.ts';
import { ownedBy } from '../live/related-objects.ts';

const imposedBy = 'Tideway';

/** Explains a Composition from the waits that its controller records in the status. */
export const compositionExplainer: Explainer = {
  async unreadyByChildren(subject, reader) {
    const suspended = suspensionCauses(subject);
    if (suspended.length > 0) return suspended;
    const blockers = await blockersOf(subject, reader, 'ready');
    return blockers.length > 0 ? blockers : ownCauses(subject, reader, 'is not ready');
  },

  async terminating(subject, reader) {
    const blockers = await blockersOf(subject, reader, 'gone');
    return blockers.length > 0 ? blockers : ownCauses(subject, reader, 'does not go away');
  },

  leaves: (_subject, finalizer) =>
    Promise.resolve(finalizer.startsWith('tideway.dev/cleanup') ? 'Its objects and its ledger.' : undefined),
};

export const symphonyExplainer: Explainer = {
  async unreadyByChildren(subject, reader) {
    const members = await ownedBy([subject], [`Composition.${subject.group}`], reader);
    const unready = await unmet(members, 'ready', reader);
    return unready.map((next) => until('is not ready', next, { imposedBy }));
  },
};

async function blockersOf(
  subject: ExistingObject,
  reader: CachedReader,
  state: 'ready' | 'gone',
): Promise<StuckCause[]> {
  const entries = listAt(subject.live, 'status', 'dependencyStatus', 'blockedBy');
  const followed = entries.filter((entry) => textAt(entry, 'reason') !== 'DependencyForbidden');
  const objects = await reader.findAll(followed.map((entry) => identityIn(entry, subject)));
  const held = state === 'gone' ? 'is not taken down' : 'is not synthesized';
  const because = state === 'gone' ? 'That one names it in dependsOn.' : 'Its dependsOn names that one.';
  return objects.flatMap((object) => (object ? until(held, { object, state }, { because, imposedBy: 'author' }) : []));
}

async function ownCauses(subject: ExistingObject, reader: CachedReader, held: string): Promise<StuckCause[]> {
  const { live } = subject;
  const [status, error] = ['status', 'error'].map((field) => textAt(live, 'status', 'simplified', field));
  const waits = listAt(live, 'status', 'waitingFor');
  // With `kubeConfig` the objects are in a remote cluster, which this reader cannot see.
  const isAboutObjects = /^(Reconciling|NotReady|Deleting)$/.test(status ?? '') && !valueAt(live, 'spec', 'kubeConfig');
  const objects = isAboutObjects ? await reader.findAll(waits.map((wait) => identityIn(wait, subject))) : [];
  const causes = objects.flatMap((object, index) => {
    if (!object?.live || (error && !isTerminating(object))) return [];
    const because = quoted(textAt(waits[index], 'reason') ?? '');
    return until(held, { object, state: isTerminating(object) ? 'gone' : 'ready' }, { because, imposedBy });
  });
  if (causes.length > 0 || !error) return causes;
  return [{ text: `is ${status}: ${quoted(error)}`, imposedBy, repairs: [inspect(subject)] }];
}
