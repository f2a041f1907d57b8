// Learns from owner references which objects a resource makes, and what they are called.
import { isTerminating, type ExistingObject } from '../../diagnose/live/observed-object.ts';
import { CRD } from '../../kube/crd.ts';
import { isGenerator, isOwner } from '../../kube/gitops-types.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { cached, compareText, distinct, distinctBy, groupBy } from '../../model/collections.ts';
import { fullNameOf } from '../../model/object.ts';
import { pluralOfKind } from '../../model/phrases.ts';
import { exactly, ruleName } from '../learned-rules.ts';
import { isMadeByController } from './field-managers.ts';
import { fieldsOf, namePatternsOf, namespacePatternsOf, OWN_NAME, type NamePattern } from './name-patterns.ts';
import { seenOn, type Observations } from './observations.ts';
import type { ObservedCluster } from './observed-cluster.ts';

interface Making {
  readonly owner: ExistingObject;
  readonly made: ExistingObject;
}

/** A way to name what was made, and all that it names rightly. */
interface Fit extends NamePattern {
  readonly namespaceFrom?: string;
  readonly makings: Making[];
}

interface Choice extends Fit {
  readonly guess?: string;
}

export function learnMadeObjects(cluster: ObservedCluster, seen: Observations): void {
  for (const all of cluster.byType.values()) {
    if (!isCustom(all[0]!) || isOwner(all[0]!) || isGenerator(all[0]!)) continue;
    const owners = all.filter((owner) => !isTerminating(owner));
    // What an operator's own objects make is put down to the resource at the top.
    if (owners.every(isMadeByController)) continue;
    const makings = owners.flatMap((owner) => madeBy(owner, cluster).map((made) => ({ owner, made })));
    const active = new Set(makings.map(({ owner }) => owner));
    // One that is still coming up, or that no operator has touched, cannot refute a pattern.
    const witnesses = owners.filter(
      (owner) => cluster.isSettled(owner) || (active.has(owner) && !isComingUp(owner, cluster)),
    );
    for (const ofType of groupBy(makings, ({ made }) => made.type).values()) {
      learnOfType(ofType, owners, new Set(witnesses), cluster, seen);
    }
  }
}

function isComingUp(owner: ExistingObject, cluster: ObservedCluster): boolean {
  return owner.live.status !== undefined && ['waiting', 'failed'].includes(cluster.stateOf(owner));
}

/** It follows custom resources downwards, as from a database to its Certificate and that one's Secret. */
function madeBy(owner: ExistingObject, cluster: ObservedCluster): ExistingObject[] {
  const found = new Set([owner]);
  for (const parent of found) {
    for (const child of parent === owner || isCustom(parent) ? cluster.dependentsOf(parent) : []) {
      const isOlder = (child.live.metadata.creationTimestamp ?? '') < (parent.live.metadata.creationTimestamp ?? '');
      if (!isOlder && isMadeByController(child)) found.add(child);
    }
  }
  // No manifest can refer to a generated name, and a CRD is learned as a kind.
  return [...found].filter((made) => made !== owner && made.type !== CRD && !made.live.metadata.generateName);
}

function learnOfType(
  makings: readonly Making[],
  owners: readonly ExistingObject[],
  witnesses: ReadonlySet<ExistingObject>,
  cluster: ObservedCluster,
  seen: Observations,
): void {
  const { owner, made } = makings[0]!;
  const isKnown = ({ owner, made }: Making): boolean =>
    cluster.known.provisions.ofObject(made, made.type, made.name, made.namespace).some((one) => one.provider === owner);
  const open = new Set(makings.filter((making) => !isKnown(making)));
  if (open.size === 0) return;

  const fits = fitsOf(makings, witnesses);
  const choices: Choice[] = [];
  const fitsByMaking = groupBy(
    fits.flatMap((fit) => fit.makings.map((making) => ({ making, fit }))),
    ({ making }) => making,
  );
  for (const fit of fits) {
    // A pattern that explains only what a better one does, or a known rule, adds nothing.
    if (!fit.makings.some((making) => open.has(making))) continue;
    for (const making of fit.makings) open.delete(making);
    const hasRival = fitsByMaking
      .get(fit.makings[0]!)!
      .some((other) => other.fit !== fit && other.fit.makings.length >= fit.makings.length);
    const isProven = varies(fit) && !hasRival && cluster.hasAll(owner.type, made.type);
    const guess = `Every ${owner.kind} is taken to name its ${pluralOfKind(made.kind)} as ${fullNameOf(fit.makings[0]!.owner)} does.`;
    choices.push({ ...fit, guess: isProven ? undefined : guess });
  }

  // Names that need no field of the spec can share a list, since none of them can fail.
  const together = ({ field = OWN_NAME, nameFrom, namespaceFrom, guess }: Choice): string =>
    JSON.stringify([field === OWN_NAME || nameFrom, namespaceFrom, !guess]);
  for (const group of groupBy(choices, together).values()) {
    const { namespaceFrom, guess, makings } = group[0]!;
    const names = group.map(({ nameFrom }) => nameFrom).sort(compareText);
    const makers = distinct(group.flatMap((choice) => choice.makings.map((one) => one.owner)));
    const example = `${fullNameOf(makings[0]!.owner)} owns ${made.kind} ${makings[0]!.made.name}`;
    seen.rules.push({
      name: ruleName(owner.kind, 'makes', made.kind),
      match: exactly({ group: owner.group, kind: owner.kind }),
      provides: {
        group: made.group || undefined,
        kind: made.kind,
        nameFrom: names.length > 1 ? `[${names.join(', ')}]` : names[0],
        namespaceFrom,
        owned: true,
      },
      guess,
      because: `On the cluster, ${example}${makers.length > 1 ? `, and the same holds for ${seenOn(makers, owners)}` : ''}.`,
    });
  }
  const [rest] = open;
  if (rest) {
    const what = `${fullNameOf(rest.owner)} makes ${pluralOfKind(made.kind)}`;
    seen.undecided.push(`${what} whose names do not follow from one field on every ${owner.kind}.`);
  }
}

/** Lists the patterns that hold on every witness that has their field, with the best supported first. */
function fitsOf(makings: readonly Making[], witnesses: ReadonlySet<ExistingObject>): Fit[] {
  const fits = new Map<string, Fit>();
  for (const making of makings) {
    const { owner, made } = making;
    for (const namespaceFrom of namespacePatternsOf(owner, made.namespace)) {
      for (const pattern of distinctBy(namePatternsOf(owner, made.name), ({ nameFrom }) => nameFrom)) {
        const key = `${pattern.nameFrom} in ${namespaceFrom ?? ''}`;
        cached(fits, key, () => ({ ...pattern, namespaceFrom, makings: [] })).makings.push(making);
      }
    }
  }
  const counts = new Map<string, number>();
  const expectedOf = (field = OWN_NAME): number =>
    cached(counts, field, () =>
      [...witnesses].reduce((sum, owner) => sum + (fieldsOf(owner).get(field)?.values.length ?? 0), 0),
    );
  const foundOf = ({ makings }: Fit): number => makings.filter(({ owner }) => witnesses.has(owner)).length;
  // A fixed namespace is the last resort, as a fixed name is.
  const rankOf = ({ rank, namespaceFrom }: Fit): number => rank + (namespaceFrom?.startsWith("'") ? 0.5 : 0);
  return [...fits]
    .filter(([, fit]) => foundOf(fit) === expectedOf(fit.field))
    .sort(([a, x], [b, y]) => y.makings.length - x.makings.length || rankOf(x) - rankOf(y) || compareText(a, b))
    .map(([, fit]) => fit);
}

/** One owner, or several with the same value, may fit a pattern by chance. */
function varies({ field = OWN_NAME, makings }: Fit): boolean {
  return distinct(makings.map(({ owner }) => fieldsOf(owner).get(field)!.values.join())).length > 1;
}
