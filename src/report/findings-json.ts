import { perPhase } from '../check/findings/both-phases.ts';
import type { Review, ReviewedFinding } from '../check/review.ts';
import type { Note } from '../model/need.ts';
import { identityOf } from '../model/object.ts';
import { reorderingInWords } from './findings-wording.ts';

export function findingsJson(review: Review): object {
  const { verdict, deployers, objects, findings, assumed, unread, warnings, reordered } = review;
  // A consumer that counts `findings` by kind must not count those that are accepted or gone.
  const those = (test: (finding: ReviewedFinding) => boolean): object[] =>
    findings.filter(test).flatMap(perPhase).map(findingJson);
  return {
    verdict,
    complete: unread.length === 0,
    coverage: review.coverage,
    snapshots: review.snapshots.length > 0 ? review.snapshots : undefined,
    deployer: deployers[0],
    objects,
    findings: [...those(({ accepted, change }) => !accepted && change !== 'fixed'), ...review.folded.map(findingJson)],
    accepted: those(({ accepted }) => !!accepted),
    fixed: reordered && those(({ change }) => change === 'fixed'),
    assumed: assumed.map(noteJson),
    unread: unread.map(noteJson),
    warnings: warnings.map(noteJson),
    reordered: reordered?.map((one) => ({
      phase: one.phase,
      message: reorderingInWords(one),
      objects: one.objects.map(identityOf),
      nowWaitsFor: one.nowWaitsFor.map(identityOf),
      noLongerWaitsFor: one.noLongerWaitsFor.map(identityOf),
    })),
  };
}

function findingJson(finding: ReviewedFinding): object {
  const { phase, kind, code, message, help, objects, chain, change, input, accepted, applicationHealth } = finding;
  const condition =
    applicationHealth === undefined ? '' : `, if Application health is ${applicationHealth ? '' : 'not '}enabled`;
  return {
    phase,
    kind,
    code,
    message: `${message}${condition}: ${chain[0]?.text}`,
    severity: finding.severity,
    guess: finding.guess,
    wholeCluster: finding.wholeCluster,
    help,
    diff: finding.patch?.diff.join('\n') || undefined,
    change,
    input,
    applicationHealth,
    reason: accepted?.reason,
    objects: objects.map(identityOf),
    chain: chain.map(({ object = objects[0]!, event, text, because, imposedBy, origin = object.origin }) => ({
      object: identityOf(object),
      event,
      text,
      because: because || `${text}.`,
      imposedBy,
      ...origin,
    })),
  };
}

function noteJson({ code, message, object, origin = object?.origin, change, changedFiles }: Note): object {
  return { code, message, object: object && identityOf(object), ...origin, change, changedFiles };
}
