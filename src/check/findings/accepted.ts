import type { Acceptance } from '../../model/acceptance.ts';
import { CODES, isCode } from '../../model/finding-codes.ts';
import { matchesGlob } from '../../model/glob.ts';
import type { KubeObject } from '../../model/object.ts';
import { problemAt, type Problem } from '../../model/problem.ts';
import { didYouMean } from '../../model/spelling.ts';
import { isFault } from '../phases/symptoms.ts';
import type { Finding } from './finding.ts';

/** The signatures of the faults that an earlier check found. */
export interface KnownFaults {
  readonly deadlock: readonly string[];
  readonly race: readonly string[];
}

export function knownFaultsOf(findings: readonly Finding[]): KnownFaults {
  const of = (kind: Finding['kind']): string[] =>
    [...signaturesIn(findings.filter((finding) => finding.kind === kind))].sort();
  return { deadlock: of('deadlock'), race: of('race') };
}

/** Returns a test for faults in which every object was already stuck on the same need, at least as badly. */
export function knownFaultTest({ deadlock, race }: KnownFaults): (finding: Finding) => boolean {
  const [deadlocks, faults] = [new Set(deadlock), new Set([...deadlock, ...race])];
  return (finding) =>
    isFault(finding) && finding.signatures.every((one) => (finding.kind === 'deadlock' ? deadlocks : faults).has(one));
}

export function accepts({ code, phase, object: glob, renamed = [] }: Acceptance, finding: Finding): boolean {
  const names = (object: KubeObject): boolean => namesObject(glob, object) || renamed.includes(object.key);
  return code === finding.code && (phase ?? finding.phase) === finding.phase && finding.objects.some(names);
}

/** Whether the `object` of an acceptance stands for this object. */
export function namesObject(glob: string, { kind, namespace, name }: KubeObject): boolean {
  return matchesGlob(glob, glob.split('/').length === 3 ? `${kind}/${namespace}/${name}` : `${kind}/${name}`);
}

export function acceptanceProblems(accept: readonly Acceptance[]): Problem[] {
  return accept
    .filter(({ code }) => !isCode(code))
    .map(({ code, origin }) =>
      problemAt(origin, `accept: unknown code "${code}"${didYouMean(code, Object.keys(CODES))}`),
    );
}

export function signaturesIn(findings: readonly Finding[]): Set<string> {
  return new Set(findings.flatMap(({ signatures }) => signatures));
}
