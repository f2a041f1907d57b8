import { ascending, Sequence } from '../../graph/sequence.ts';
import type { Plan } from '../../graph/plan.ts';
import { isHelmfileRelease, releaseSpecOf } from '../../kube/helmfile-release.ts';
import { cached, groupBy, reachableFrom } from '../../model/collections.ts';
import { orderReason, type EventId } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Deployer, RemedyInput, StackOrder } from '../contract/deployer.ts';
import { describeSetting, setting, type Edit } from '../contract/edit.ts';
import { IN_TURN, needsOf, releasesById } from './needs.ts';

const IN_GROUPS = 'helmfile groups releases by their needs, and begins a group when Helm has finished the one before.';
const IN_REVERSE = 'helmfile destroys its groups in reverse, and begins one when Helm has finished the one before.';

/** `helmfile sync` and `helmfile destroy`, with no limit on `--concurrency`. */
const helmfileOrder: StackOrder = {
  apply(plan, { objects, removed }, start) {
    const groupOf = grouping(objects);
    addFiles(plan, objects, start, 'sync', (sequence, releases, ofFile) => {
      // A release that is only taken off the list stays on the cluster.
      const { uninstalls } = releaseSpecOf(releases[0]!);
      const leaving = removed?.objects.filter(
        (one) => isHelmfileRelease(one) && uninstalls?.includes(releaseSpecOf(one).id),
      );
      uninstall(sequence, leaving ?? [], ` to be uninstalled${ofFile}`);
      for (const [index, [, group]] of ascending(releases, groupOf).entries()) {
        sequence.step({ label: `group ${index + 1}${ofFile}`, because: IN_GROUPS });
        sequence.await(group.map((release) => plan.ready(sequence.write(release))));
      }
    });
    return undefined;
  },
  delete: (plan, { objects }, start) => addFiles(plan, objects, start, 'destroy', uninstall),
  startsChildren: true,
};

/** Adds the steps for the releases of one file. `suffix` tells them from those of another. */
type AddReleases = (sequence: Sequence, releases: readonly KubeObject[], suffix: string) => void;

function uninstall(sequence: Sequence, releases: readonly KubeObject[], suffix: string): void {
  for (const [index, [, group]] of [...ascending(releases, grouping(releases)).entries()].reverse()) {
    sequence.step({ label: `group ${index + 1}${suffix}`, because: IN_REVERSE });
    sequence.await(group.map((release) => sequence.remove(sequence.plan.addExisting(release)).gone));
  }
}

/** Returns the event at which every file is done. */
function addFiles(
  plan: Plan,
  releases: readonly KubeObject[],
  start: EventId,
  command: 'sync' | 'destroy',
  add: AddReleases,
): EventId {
  const isSync = command === 'sync';
  const files = groupBy(releases, (release) => releaseSpecOf(release).file);
  const spans = new Map(
    [...files].map(([file, members]) => {
      const begins = files.size > 1 ? plan.barrier(`the start of ${file}`) : start;
      const sequence = new Sequence(plan, 'helmfile', begins);
      add(sequence, members, files.size > 1 ? ` of ${file}` : '');
      return [file, { begins, ends: sequence.finish(`the end of ${file}`) }];
    }),
  );
  const reason = orderReason('helmfile', isSync ? IN_TURN : 'helmfile destroys nested files in reverse.');
  for (const [file, [first]] of files) {
    const own = spans.get(file)!;
    if (own.begins !== start) plan.wait(own.begins, [start], reason);
    for (const earlier of releaseSpecOf(first!).after.flatMap((name) => spans.get(name) ?? [])) {
      if (isSync) plan.wait(own.begins, [earlier.ends], reason);
      else plan.wait(earlier.begins, [own.ends], reason);
    }
  }
  const whole = new Sequence(plan, 'helmfile', start);
  whole.await([...spans.values()].map(({ ends }) => ends));
  return whole.finish(`the end of the ${command}`);
}

/** A release is in the first group after all that it needs. A fix may have added to those since it was loaded. */
function grouping(releases: readonly KubeObject[]): (release: KubeObject) => number {
  const byId = releasesById(releases);
  const groups = new Map<KubeObject, number>();
  const groupOf = (release: KubeObject): number =>
    cached(groups, release, () =>
      Math.max(releaseSpecOf(release).group, ...needsOf(release, byId).map(([needed]) => groupOf(needed) + 1)),
    );
  return groupOf;
}

export const helmfile: Deployer = {
  name: 'helmfile',
  title: 'helmfile',
  readyWord: 'done',
  detect: {},
  validation: { annotations: [], refusesBadAnnotations: false, refusesDuplicates: true },
  order: helmfileOrder,
  keep: () => undefined,
  avoidsPatch: () => false,
  recreateAnnotation: undefined,
  remedies: { addOrder: [orderReleases] },
};

/** One edit a round: the entry of `needs`, and then each thing that Helm can be told to wait for. */
function orderReleases({ common, phase, needer, needed, stackOf }: RemedyInput): Edit[] {
  const [own, other] = [stackOf(needer).owner, stackOf(needed).owner];
  if (common?.stack.deployer !== 'helmfile')
    return own && own === other && isHelmfileRelease(own) ? waitFor(own, phase) : [];
  const { needer: later, needed: earlier, stack } = common;
  const byId = releasesById(stack.objects);
  const groupOf = grouping(stack.objects);
  const isOfOneFile = releaseSpecOf(later).file === releaseSpecOf(earlier).file;
  if (!isOfOneFile || groupOf(later) > groupOf(earlier)) return waitFor(phase === 'teardown' ? later : earlier, phase);
  const above = reachableFrom([earlier], (release) => needsOf(release, byId).map(([next]) => next));
  return above.has(later) ? [] : [addNeed(later, earlier)];
}

function addNeed(object: KubeObject, needed: KubeObject): Edit {
  // Where neither release has a namespace, the name is enough.
  const id = releaseSpecOf(needed).id.replace(releaseSpecOf(object).id.startsWith('/') ? /^\// : '', '');
  const change = (release: KubeObject): KubeObject =>
    setting(['spec', 'needs'], [...releaseSpecOf(release).needs, id])(release);
  return { object, field: `needs ${id}`, says: `add ${id} to the needs of %`, change };
}

function waitFor(object: KubeObject, phase: RemedyInput['phase']): Edit[] {
  const spec = releaseSpecOf(object);
  const field = (phase === 'teardown' ? (['deleteWait'] as const) : (['wait', 'waitForJobs'] as const)).find(
    (key) => !spec[key],
  );
  return field ? [{ object, field, ...describeSetting(`${field}: true`), change: setting(['spec', field], true) }] : [];
}
