import type { Sought } from '../../kube/snapshot/snapshot.ts';
import { CRD, typeDefinedBy } from '../../kube/crd.ts';
import type { Guess } from '../../model/graph.ts';
import { nameOf, originOf, type KubeObject } from '../../model/object.ts';
import type { Absence } from '../../needs/absences.ts';
import { isDeployerKind } from '../../needs/bootstrap.ts';
import type { Mistake } from './mistake.ts';
import { referenceTo } from '../phases/symptoms.ts';

/** What else may bring an object to the cluster of an entry point. */
export interface Surroundings {
  /** Set if some of its sources were not read. */
  readonly hasUnread: boolean;
  /** The objects of the other entry points that are checked against the same snapshot. */
  readonly neighbours: readonly KubeObject[];
}

/** `earlier` are the absences of the earlier revision, if one was given. */
export function absenceMistakes(
  absences: readonly Absence[],
  earlier: readonly Absence[] = [],
  surroundings?: Surroundings,
): Mistake[] {
  const keyOf = ({ subject, signature }: Absence): string => `${referenceTo(subject)} ${signature}`;
  const old = new Set(earlier.map(keyOf));
  return absences.map((absence) => {
    const { subject: object, outcome, cause, because, imposedBy = 'Kubernetes', help, signature } = absence;
    return {
      code: 'not-on-cluster',
      object,
      outcome,
      cause,
      because,
      imposedBy,
      help,
      signature,
      origin: originOf(absence.at),
      guess: absence.guess ?? (surroundings && guessAbout(absence, surroundings)),
      wasThere: old.has(keyOf(absence)),
    };
  });
}

function guessAbout({ subject, sought }: Absence, { hasUnread, neighbours }: Surroundings): Guess | undefined {
  const isSought = ({ type, name, home }: Sought, other: KubeObject): boolean =>
    other.type === type &&
    (type === CRD
      ? typeDefinedBy(other) === subject.type
      : other.name === name && [home, ''].includes(other.namespace));
  const neighbour = neighbours.find((other) => other.cluster === undefined && isSought(sought, other));
  if (neighbour) {
    return {
      claim: `Another entry point has ${nameOf(neighbour)}, and is taken not to be deployed first.`,
      settle: 'Deploy that one first, and take a new snapshot.',
    };
  }
  if (sought.type === CRD && isDeployerKind(subject.type))
    return {
      claim: 'The deployer is taken to run on the cluster of the snapshot.',
      settle: 'Take the snapshot there.',
    };
  if (!hasUnread) return undefined;
  return { claim: 'The sources that were not read are taken not to bring it.', settle: 'Have them read with --fetch.' };
}
