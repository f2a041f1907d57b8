// The order that a helmfile states, as Tideway's own deployer follows it.
import type { Plan } from '../../graph/plan.ts';
import { isHelmfileRelease, releaseSpecOf } from '../../kube/helmfile-release.ts';
import { groupBy } from '../../model/collections.ts';
import { DropOrder, orderReason, type EventId, type Reason } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';

export const IN_TURN = "helmfile takes the entries of `helmfiles` in turn, and then the file's own releases.";

export function releasesById(releases: readonly KubeObject[]): Map<string, KubeObject> {
  return new Map(releases.map((release) => [releaseSpecOf(release).id, release]));
}

/** Each release that the given one needs, with the reason. */
export function needsOf(release: KubeObject, byId: ReadonlyMap<string, KubeObject>): [KubeObject, Reason][] {
  return releaseSpecOf(release).needs.flatMap((need, index): [KubeObject, Reason][] => {
    const needed = byId.get(need) ?? byId.get(`/${need}`);
    const at = { object: release, path: ['spec', 'needs', index] };
    return needed ? [[needed, { ...orderReason('author', `It needs ${needed.name}.`), at, objects: [release] }]] : [];
  });
}

interface Span {
  readonly start: EventId;
  readonly end: EventId;
}

/** Starts each release when those that it needs, and the files before its own, have ended. */
export function linkReleases(
  plan: Plan,
  starts: ReadonlyMap<KubeObject, EventId>,
  ends: ReadonlyMap<KubeObject, EventId>,
): void {
  const spans = new Map([...starts].map(([owner, start]) => [owner, { start, end: ends.get(owner)! }]));
  link(plan, spans, (later, earlier, reason) => plan.wait(later.start, [earlier.end], reason));
}

/** Deletes releases in the reverse order, unless a need says otherwise. `code` marks the gates for that warning. */
export function linkReleaseDeletions(plan: Plan, code: string): void {
  const spans = new Map(
    plan.lifecycles.flatMap(({ object, removal }) =>
      removal && isHelmfileRelease(object) ? [[object, { start: removal.deleting, end: removal.gone }] as const] : [],
    ),
  );
  link(plan, spans, (later, earlier, reason) =>
    plan.wait(earlier.start, [later.end], { ...reason, code }, { dropOrder: DropOrder.impliedOrder }),
  );
}

function link(
  plan: Plan,
  spans: ReadonlyMap<KubeObject, Span>,
  order: (later: Span, earlier: Span, reason: Reason) => void,
): void {
  const releases = [...spans.keys()].filter(isHelmfileRelease);
  const byId = releasesById(releases);
  for (const release of releases) {
    for (const [needed, reason] of needsOf(release, byId)) order(spans.get(release)!, spans.get(needed)!, reason);
  }
  const files = groupBy(releases, (release) => releaseSpecOf(release).file);
  if (files.size < 2) return;
  const reason = orderReason('helmfile', IN_TURN);
  // Two barriers for each file keep the gates from growing with the square of the releases.
  const wholes = new Map(
    [...files].map(([file, members]) => {
      const whole = { start: plan.barrier(`the start of ${file}`), end: plan.barrier(`the end of ${file}`) };
      for (const member of members) plan.wait(spans.get(member)!.start, [whole.start], reason);
      plan.wait(
        whole.end,
        members.map((member) => spans.get(member)!.end),
        reason,
      );
      return [file, whole];
    }),
  );
  for (const [file, [first]] of files) {
    for (const earlier of releaseSpecOf(first!).after.flatMap((name) => wholes.get(name) ?? []))
      order(wholes.get(file)!, earlier, reason);
  }
}
